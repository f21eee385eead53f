"""The stages of a run, as plain functions. `lafs.compare` and the Prefect flows both call them."""
