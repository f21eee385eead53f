"""Finds the best set of columns within a budget. `selection.py` runs the stages."""
