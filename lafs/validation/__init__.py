"""Column profiles, and what they can show to be wrong with a table."""
