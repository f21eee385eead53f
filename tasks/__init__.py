"""Prefect tasks, and all contact with MLflow and Great Expectations."""
