"""Why each column of a table is in the feature set, or out of it."""
