"""Inferring the types of columns of text, and converting them. The reader and the selectors share it."""
