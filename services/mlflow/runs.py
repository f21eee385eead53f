"""What a run leaves in MLflow: one parent, and a child for each method and k."""

import io
import json
import math
import platform
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow import MlflowClient
from mlflow.entities import DatasetInput, Metric, Param, RunTag

from ...evaluation.candidates import Candidate
from ...evaluation.results import FoldResult, name_size
from ...io.writing import write_csv
from ..code_version import library_versions
from ..workspace.leases import MLFLOW_TAG, current_lease
from .client import experiment_id

FORMAT_VERSION = 1
MAX_PARAM_LENGTH = 6000
DESCRIPTION_TAG = "mlflow.note.content"


class Run:
    """An MLflow run that is open for logging."""

    def __init__(self, client: MlflowClient, run_id: str, experiment_id: str) -> None:
        self.client = client
        self.id = run_id
        self.experiment_id = experiment_id

    def log(
        self,
        params: Mapping[str, Any] | None = None,
        metrics: Mapping[str, Any] | None = None,
        steps: Mapping[str, Any] | None = None,
    ) -> None:
        """`steps` holds a sequence for each metric. Undefined values are left out."""
        now = int(time.time() * 1000)
        series = {name: [value] for name, value in (metrics or {}).items()} | dict(steps or {})
        points = [
            Metric(name, float(value), now, step)
            for name, values in series.items()
            for step, value in enumerate(values)
            if value is not None and math.isfinite(value)
        ]
        texts = {key: x if isinstance(x, str) else json.dumps(x) for key, x in (params or {}).items()}
        self.client.log_batch(self.id, points, [Param(key, x[:MAX_PARAM_LENGTH]) for key, x in texts.items()])

    def log_text(self, file: str, text: str) -> None:
        self.client.log_text(self.id, text, file)

    def log_file(self, path: Path) -> None:
        self.client.log_artifact(self.id, str(path))

    def log_json(self, file: str, content: Mapping[str, Any]) -> None:
        self.log_text(file, json.dumps({"format_version": FORMAT_VERSION, **content}, indent=1))

    def log_csv(self, file: str, table: pd.DataFrame) -> None:
        text = io.StringIO()
        write_csv(table, text)
        self.log_text(file, text.getvalue())

    def log_dataset(self, dataset: DatasetInput) -> None:
        self.client.log_inputs(self.id, [dataset])

    def child(self, name: str, **tags: str) -> "AbstractContextManager[Run]":
        return _open_run(self.client, self.experiment_id, name, {"mlflow.parentRunId": self.id, **tags})


@contextmanager
def parent_run(
    client: MlflowClient, experiment: str, config: Mapping[str, Any], flow_run_id: str
) -> Iterator[Run]:
    """A run with the config, which must hold no credentials, and the libraries' versions."""
    tags = {f"version.{name}": version for name, version in library_versions().items()}
    tags |= {"version.python": platform.python_version(), "prefect.flow_run_id": flow_run_id}
    name = _start_text(time.time())  # `label_run` adds the version, if the run gets that far.
    with _open_run(client, experiment_id(client, experiment), name, tags) as run:
        run.log(params={f"config.{key}": x for key, x in config.items() if x not in (None, [], {})})
        run.log_json("config.json", config)
        yield run


def label_run(client: MlflowClient, run_id: str, version: int, features: list[str], description: str) -> None:
    """Name a run by the version that it registered, and give it that version's features and description."""
    run = client.get_run(run_id)
    client.update_run(run_id, name=f"v{version} {_start_text(run.info.start_time / 1000)}")
    own_description = run.data.tags.get(DESCRIPTION_TAG)  # Someone may have written one while it ran.
    description = "\n\n".join(filter(None, [own_description, description]))
    params = [Param(key, text) for key, text in name_params("features", features).items()]
    client.log_batch(run_id, params=params, tags=[RunTag(DESCRIPTION_TAG, description)])


def name_params(key: str, names: list[str]) -> dict[str, str]:
    """Names as a JSON list, sorted so that two runs differ only if their sets do.

    What one parameter cannot hold continues in `KEY_2`, `KEY_3` and so on.

    >>> name_params("features", ["größe", "age"])
    {'features': '["age", "größe"]'}
    """
    parts: list[list[str]] = [[]]
    length = 0
    for name in sorted(names):
        quoted = json.dumps(name, ensure_ascii=False)
        size = len(quoted) + len(", ")
        if parts[-1] and length + size > MAX_PARAM_LENGTH:
            parts.append([])
            length = 0
        parts[-1].append(quoted)
        length += size
    keys = [key, *(f"{key}_{number}" for number in range(2, len(parts) + 1))]
    return {key: f"[{', '.join(part)}]"[:MAX_PARAM_LENGTH] for key, part in zip(keys, parts, strict=True)}


def log_candidate(
    parent: Run, candidate: Candidate, results: list[FoldResult], names: list[str], chosen: bool
) -> None:
    """Every child has the same parameter and metric names, so that MLflow can compare them."""
    k = candidate.k
    budget = {} if candidate.budget is None else {"budget": candidate.budget}
    with parent.child(
        f"{candidate.method} {name_size(candidate.size)}", **{"lafs.chosen": str(chosen).lower()}
    ) as run:
        times = {"select_seconds": candidate.select_seconds, "train_seconds": candidate.train_seconds}
        run.log(
            params={"method": candidate.method, "k": k, **budget},
            metrics={**candidate.means, **times, "stability": candidate.stability, "cost": candidate.cost},
            steps={f"fold_{metric}": scores for metric, scores in candidate.fold_scores.items()},
        )
        by_fold = {f"fold_{index}": result.importances for index, result in enumerate(results, 1)}
        table = pd.DataFrame({"column": names, "selected_share": candidate.frequency, **by_fold})
        best_first = np.argsort(-np.mean(list(by_fold.values()), axis=0), kind="stable")
        run.log_csv("importances.csv", table.iloc[best_first].astype(dict.fromkeys(by_fold, np.float32)))
        subsets = [[names[j] for j in result.subsets[candidate.size]] for result in results]
        run.log_json("subsets.json", {"method": candidate.method, "k": k, **budget, "folds": subsets})


def log_failure(parent: Run, method: str, reason: str) -> None:
    tags = {"mlflow.parentRunId": parent.id, "lafs.failure": reason}
    with _open_run(parent.client, parent.experiment_id, method, tags, outcome="FAILED") as run:
        run.log(params={"method": method})


def _start_text(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).strftime("%Y-%m-%d %H:%M")


@contextmanager
def _open_run(
    client: MlflowClient, experiment_id: str, name: str, tags: dict[str, str], outcome: str = "FINISHED"
) -> Iterator[Run]:
    # Through the client, since MLflow's "active run" is lost between threads.
    run_id = client.create_run(
        experiment_id, run_name=name, tags={MLFLOW_TAG: str(current_lease()), **tags}
    ).info.run_id
    try:
        yield Run(client, run_id, experiment_id)
    except BaseException as error:
        with suppress(Exception):  # If MLflow is what failed, the next command closes the run.
            client.set_terminated(run_id, "FAILED" if isinstance(error, Exception) else "KILLED")
        raise
    client.set_terminated(run_id, outcome)
