"""Inferring each column's type from its values."""
