"""What a table's columns hold, and how that has changed. Validation, the gate and `predict` share it."""
