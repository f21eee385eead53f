"""The error that a fitted model raises. A registered model carries a copy of this file."""


class ModelInputError(ValueError):
    """Rows or a format that a model cannot use. The message names the cause and the remedy."""
