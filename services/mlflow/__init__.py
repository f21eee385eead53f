"""MLflow: reaching its store, logging runs, and in `registry/` the models."""
