"""Child processes, and the workers that run the jobs of the pipeline."""
