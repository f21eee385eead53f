"""All contact with MLflow, Great Expectations, processes and the disk."""
