"""Starting an experiment from plain Python. Whatever the user can mend fails before any server starts."""

import os
from typing import TYPE_CHECKING

from ..errors import InputError
from ..experiments.settings import BenchmarkConfig
from ..experiments.sources import locate_tables
from ..experiments.tables import real_tables
from ..services.progress import progress
from ..services.servers.session import session
from ..services.workspace.paths import Workspace

if TYPE_CHECKING:
    from ..tasks.experiments import BenchmarkSummary


def run_benchmark(config: BenchmarkConfig) -> "BenchmarkSummary":
    home = Workspace.current().home
    output = config.output or home / "benchmarks" / config.experiment
    nearest = next(folder for folder in (output, *output.parents) if folder.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"Cannot write to the folder {output}. Give another as --output.")
    files = locate_tables(config, home / "datasets", progress.say) if config.experiment == "real" else {}
    for table in real_tables(config, files):
        shape = f"{len(table.dataset):,} rows, {len(table.dataset.names):,} columns."
        progress.say(" ".join([f"{table.name}: {shape}", *table.dataset.notes]))
    with session():
        from .benchmark import benchmark_flow

        return benchmark_flow(config.model_copy(update={"output": output}), files)
