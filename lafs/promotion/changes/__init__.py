"""Signs that a table no longer means what the champion's training table meant."""
