"""The decorator of every task."""

from prefect import task
from prefect.cache_policies import NO_CACHE

# Prefect's cache would hash each argument and pickle each result. The workspace has a cache of its own.
lafs_task = task(cache_policy=NO_CACHE, persist_result=False)
