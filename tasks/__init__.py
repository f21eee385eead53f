"""Prefect tasks, one file for each stage of the pipeline."""
