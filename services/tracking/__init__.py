"""The MLflow client, and what a run logs."""
