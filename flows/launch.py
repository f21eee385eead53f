"""Starting a flow from plain Python.

Prefect's server and the workers start while this process reads the table and imports, so imports come late.
A mistake in the config or the table creates no workspace.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..config.data import ReadSettings
from ..config.run import RunConfig
from ..errors import InputError
from ..progress import progress
from ..services.environment import process_state_restored
from ..services.prefect.session import early_server, session
from ..services.webhook import notify_failure
from ..services.workspace.paths import Workspace

if TYPE_CHECKING:
    from ..experiments.settings import BenchmarkConfig
    from ..pipeline.table import Snapshot
    from ..tasks.benchmark import BenchmarkSummary


class FlowInputs(NamedTuple):
    """The parameters of `run_flow` and `retrain_flow`. Prefect stores them, so they hold no rows."""

    config: RunConfig
    snapshot: "Snapshot"


@contextmanager
def launch(
    data: Any, overrides: Mapping[str, Any], *, notify: bool = False, owns_caller: bool = False
) -> Iterator[FlowInputs]:
    """Read and store the table, and open a session in which to call a flow.

    With `notify`, any failure reaches the webhook, a broken config too. `owns_caller` is True when the
    calling flow is `scheduled_retrain`, which is LAFS's own.
    """
    name = "LAFS"
    try:
        with early_server() as server:
            from ..pipeline.intake import load_run_config, read_and_plan
            from ..services.workers.dispatch import warm_up_workers
            from ..services.workspace.snapshots import sampled_from, store_table

            config = load_run_config(data, overrides)
            name = config.model_name
            plan = read_and_plan(config, data)
            with session(owns_caller=owns_caller, started=server), sampled_from(plan.whole):
                _check_model_writable(name)
                config, table, first_fold = plan.config, store_table(plan.dataset), plan.folds[0]
                del plan  # From here on the table is read from its snapshot.
                warm_up_workers(config, table, first_fold)
                yield FlowInputs(config, table.snapshot)
    except Exception as error:
        if notify:
            notify_failure(name, error)
        raise


@contextmanager
def launch_monitor(
    name: str | None, data: Any, version: int | None, reading: Mapping[str, Any], *, owns_caller: bool = False
) -> Iterator[tuple[str, int, ReadSettings, Any]]:
    """Open a session in which to call `monitor_flow` with these inputs. Any failure reaches the webhook.

    Without a `name`, `data` is a config that gives it.
    """
    try:
        with early_server() as server:
            from ..io.formats.frames import is_frame
            from ..pipeline.intake import load_read_settings, load_run_config
            from ..services.mlflow.registry.production import open_registry

            name = load_run_config(data, {}).model_name if name is None else name
            source = load_read_settings(data, reading)
            version = open_registry(name).resolve(version)  # Once, so that a promotion cannot mix two.
            with session(owns_caller=owns_caller, started=server):
                yield name, version, source, data if is_frame(data) else None
    except Exception as error:
        notify_failure(name or "LAFS", error, "monitoring")
        raise


@contextmanager
def scheduled_workspace(config: str) -> Iterator[None]:
    """Use `LAFS_HOME`, or else `.lafs` beside the config, since a worker starts in a temporary folder."""
    with process_state_restored():
        os.environ["LAFS_HOME"] = os.environ.get("LAFS_HOME") or str(Path(config).parent / ".lafs")
        yield


def _check_model_writable(name: str) -> None:
    from ..services.mlflow.client import mlflow_client
    from ..services.mlflow.registry.versions import Registry

    Registry(mlflow_client(), name).check_writable()


def launch_benchmark(config: "BenchmarkConfig") -> "BenchmarkSummary":
    """Find an experiment's tables, and run it."""
    from ..experiments.sources import locate_tables
    from ..experiments.tables import real_tables

    workspace = Workspace.current()
    home = workspace.home
    output = config.output or home / "benchmarks" / config.experiment
    nearest = next(folder for folder in (output, *output.parents) if folder.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"Cannot write to the folder {output}. Give another as --output.")
    if config.data_dir is None:
        workspace.prepare()  # Tables may be fetched into it.
    files = locate_tables(config, home / "datasets", progress.say) if config.experiment == "real" else {}
    for table in real_tables(config, files):
        shape = f"{len(table.dataset):,} rows, {len(table.dataset.names):,} columns."
        progress.say(" ".join([f"{table.name}: {shape}", *table.dataset.notes]))
    with session():
        from .benchmark import benchmark_flow

        return benchmark_flow(config.model_copy(update={"output": output}), files)
