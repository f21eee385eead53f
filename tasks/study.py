"""The handle that a run's steps share."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..config.run import RunConfig
from ..data.dataset import Dataset
from ..evaluation.comparison import Comparison
from ..evaluation.recipe import Recipe
from ..evaluation.results import Fold, FoldResult
from ..services.execution.jobs import Job
from ..services.tracking.client import mlflow_client
from ..services.tracking.runs import Run, parent_run
from ..services.workspace.snapshots import Snapshot, load_folds, load_snapshot


# Neither class is a dataclass: Prefect would walk through every field of such an argument.
class Study:
    """A planned config, a reference to its table, and its MLflow run."""

    def __init__(self, config: RunConfig, snapshot: Snapshot, run: Run) -> None:
        self.config, self.snapshot, self.run = config, snapshot, run

    @property
    def dataset(self) -> Dataset:
        return load_snapshot(self.snapshot)

    def fold_jobs(self, recipe: Recipe, folds_file: str) -> list[Job]:
        return [Job(self.snapshot, recipe, folds_file, index) for index in range(len(load_folds(folds_file)))]


class Evidence:
    """What cross-validation showed. `results` holds only the methods that finished every fold."""

    def __init__(self, folds_file: str, results: dict[str, list[FoldResult]], comparison: Comparison) -> None:
        self.folds_file, self.results, self.comparison = folds_file, results, comparison

    @property
    def folds(self) -> list[Fold]:
        return load_folds(self.folds_file)


@contextmanager
def open_study(config: RunConfig, snapshot: Snapshot) -> Iterator[Study]:
    """The MLflow run ends as finished, failed or killed when this is left."""
    with parent_run(mlflow_client(), config.model_name, config.redacted()) as run:
        study = Study(config, snapshot, run)
        rows, columns = study.dataset.features.shape
        task = study.dataset.target.task
        run.log(params={"data_digest": snapshot.digest, "rows": rows, "columns": columns, "task": task})
        run.log_dataset(config.model_name, snapshot.digest, config.redacted()["data"])
        yield study
