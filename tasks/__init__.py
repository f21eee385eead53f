"""Prefect tasks, one file for each stage of the pipeline. A task fetches, calls the library, and stores."""
