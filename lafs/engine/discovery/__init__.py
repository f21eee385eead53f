"""Tests of whether each column is related to the target, at a stated false discovery rate."""
