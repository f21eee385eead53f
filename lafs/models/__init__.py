"""The models that score feature subsets and are registered."""
