"""An MLflow client that outlasts a short outage.

MLflow retries most requests itself, but not one that creates something, since it may have taken effect
although it failed. This client looks whether it did.
"""

from functools import partial
from typing import Any
from uuid import uuid4

from mlflow import MlflowClient

from .outages import retry_during_outage

_REQUEST_TAG = "lafs.request"
_PATIENCE_SECONDS = 60


class RetryingClient(MlflowClient):
    def create_run(
        self, experiment_id: str, start_time: Any = None, tags: Any = None, run_name: Any = None
    ) -> Any:
        request = uuid4().hex
        tags = {**(tags or {}), _REQUEST_TAG: request}
        find = partial(self.search_runs, [experiment_id], f"tags.`{_REQUEST_TAG}` = '{request}'")
        create = partial(super().create_run, experiment_id, start_time, tags, run_name)
        return retry_during_outage(create, _PATIENCE_SECONDS, find)

    def create_model_version(
        self, name: str, source: str, run_id: Any = None, *args: Any, **kwargs: Any
    ) -> Any:
        find = partial(self.search_model_versions, f"run_id = '{run_id}'")
        create = partial(super().create_model_version, name, source, run_id, *args, **kwargs)
        return retry_during_outage(create, _PATIENCE_SECONDS, find)

    # Repeating these does no harm: at worst the server says that it is done already.
    def create_experiment(self, *args: Any, **kwargs: Any) -> Any:
        return retry_during_outage(partial(super().create_experiment, *args, **kwargs), _PATIENCE_SECONDS)

    def restore_experiment(self, *args: Any, **kwargs: Any) -> Any:
        return retry_during_outage(partial(super().restore_experiment, *args, **kwargs), _PATIENCE_SECONDS)

    def create_registered_model(self, *args: Any, **kwargs: Any) -> Any:
        return retry_during_outage(
            partial(super().create_registered_model, *args, **kwargs), _PATIENCE_SECONDS
        )

    def log_inputs(self, *args: Any, **kwargs: Any) -> Any:
        return retry_during_outage(partial(super().log_inputs, *args, **kwargs), _PATIENCE_SECONDS)
