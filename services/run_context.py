"""What the tasks of one run share: its config, its table and folds, and its MLflow run."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property

from ..config.run import RunConfig
from ..data.dataset import Dataset
from ..evaluation.results import Fold
from .environment import return_unused_memory
from .mlflow.client import mlflow_client
from .mlflow.lineage import training_input
from .mlflow.runs import Run, parent_run
from .workers.jobs import MAX_KEPT_CELLS
from .workspace.snapshots import Snapshot, count_cells, load_folds, load_snapshot


# Not a dataclass: Prefect would walk through every field of one that is passed to a task.
class RunContext:
    def __init__(self, config: RunConfig, snapshot: Snapshot, folds_file: str, run: Run) -> None:
        self.config = config
        self.snapshot = snapshot
        self.folds_file = folds_file
        self.run = run
        self.is_large = count_cells(snapshot) > MAX_KEPT_CELLS
        self._load_dataset = cache(load_snapshot)  # shared with any copy of this context

    @property
    def dataset(self) -> Dataset:
        return self._load_dataset(self.snapshot)

    def release_large_dataset(self) -> None:
        """Leave a large table's memory to the workers. It is read again when it is next needed."""
        if self.is_large:
            self._load_dataset.cache_clear()
            return_unused_memory()

    @cached_property
    def folds(self) -> list[Fold]:
        return load_folds(self.folds_file)


@contextmanager
def open_run_context(config: RunConfig, snapshot: Snapshot, folds_file: str) -> Iterator[RunContext]:
    """Start the MLflow run. It ends as finished, failed or killed when this is left."""
    with parent_run(mlflow_client(), config.model_name, config.redacted()) as run:
        context = RunContext(config, snapshot, folds_file, run)
        rows, columns = context.dataset.features.shape
        task = context.dataset.target.task
        run.log(params={"data_digest": snapshot.digest, "rows": rows, "columns": columns, "task": task})
        run.log_dataset(training_input(config.model_name, context.dataset, snapshot))
        yield context
