"""Child processes, the Prefect and MLflow servers, and the scheduler."""
