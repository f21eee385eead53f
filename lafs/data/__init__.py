"""What every layer shares: the table, the target, the selection problem and column types."""
