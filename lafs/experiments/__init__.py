"""The experiments of the paper, which `lafs benchmark` runs."""
