"""Registered models: versions, aliases, locks and the served model."""
