"""The statistics behind the comparison."""
