"""Prefect: its server, sessions, schedules, and running jobs as tasks."""
