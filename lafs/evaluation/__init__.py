"""Folds, scores and the comparison of methods."""
