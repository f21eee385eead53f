"""An MLflow client that outlasts a short outage.

MLflow retries most requests itself, but not one that creates something and whose answer was lost,
since it may have taken effect. This client looks whether it did.
"""

import re
import time
from collections.abc import Callable
from functools import partial
from typing import Any
from uuid import uuid4

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

_REQUEST_TAG = "lafs.request"
_PAUSES = (1, 2, 4, 8, 16, 32)
_ANSWER_LOST = re.compile(r"Connection (aborted|broken)|timeout exception|error code 50[234]")


class RetryingClient(MlflowClient):
    def create_run(
        self, experiment_id: str, start_time: Any = None, tags: Any = None, run_name: Any = None
    ) -> Any:
        request = uuid4().hex
        tags = {**(tags or {}), _REQUEST_TAG: request}
        find = partial(self.search_runs, [experiment_id], f"tags.`{_REQUEST_TAG}` = '{request}'")
        return _retry_without_duplicate(
            partial(super().create_run, experiment_id, start_time, tags, run_name), find
        )

    def create_model_version(
        self, name: str, source: str, run_id: Any = None, *args: Any, **kwargs: Any
    ) -> Any:
        find = partial(self.search_model_versions, f"run_id = '{run_id}'")
        return _retry_without_duplicate(
            partial(super().create_model_version, name, source, run_id, *args, **kwargs), find
        )

    # Repeating these does no harm: at worst the server says that the name exists.
    def create_experiment(self, *args: Any, **kwargs: Any) -> Any:
        return _retry_without_duplicate(partial(super().create_experiment, *args, **kwargs))

    def create_registered_model(self, *args: Any, **kwargs: Any) -> Any:
        return _retry_without_duplicate(partial(super().create_registered_model, *args, **kwargs))

    def log_inputs(self, *args: Any, **kwargs: Any) -> Any:
        return _retry_without_duplicate(partial(super().log_inputs, *args, **kwargs))


def _retry_without_duplicate(create: Callable[[], Any], find: Callable[[], list[Any]] = list) -> Any:
    for pause in _PAUSES:
        try:
            return create()
        except MlflowException as error:
            if not _ANSWER_LOST.search(str(error)):
                raise
        time.sleep(pause)
        if found := find():
            return found[0]
    return create()
