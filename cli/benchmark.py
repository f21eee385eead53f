"""`lafs benchmark`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..errors import RunError
from .options import AsJson
from .output import show, show_json, stdout_reserved


def benchmark(
    experiment: Annotated[
        str, Argument(metavar="xor|synth|real", help="The experiment.", show_default=False)
    ],
    quick: Annotated[bool, Option("--quick", help="Fewer repetitions and tables: a few minutes.")] = False,
    methods: Annotated[
        str | None, Option(help="The methods to run, such as lafs,mi; by default all.")
    ] = None,
    repetitions: Annotated[int | None, Option(help="Simulations of each size, or folds of a table.")] = None,
    data_dir: Annotated[Path | None, Option(help="For real: a folder of tables, so none is fetched.")] = None,
    tables: Annotated[str | None, Option(help="For real: the tables to run, such as sonar,dna.")] = None,
    config: Annotated[Path | None, Option(help="A YAML file whose keys override the protocol.")] = None,
    output: Annotated[Path | None, Option(help="The results' folder; by default in the workspace.")] = None,
    n_jobs: Annotated[int | None, Option(help="How many cores to use; by default all.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run one of the paper's experiments. If it is stopped, the same command carries on."""
    from ..experiments.settings import load_benchmark

    flags = {
        "methods": methods,
        "repetitions": repetitions,
        "data_dir": data_dir,
        "tables": tables,
        "output": output,
        "n_jobs": n_jobs,
    }
    given = {key: value for key, value in flags.items() if value is not None}
    settings = load_benchmark(experiment, quick, config, given)
    with stdout_reserved():
        from ..flows.launch import launch_benchmark

        summary = launch_benchmark(settings)
    if all(row["failure"] for row in summary.results):
        raise RunError(f"Every method failed. The reasons are above, and in {summary.output}.")
    if as_json:
        show_json(asdict(summary))
    else:
        show(Path(summary.output, "summary.md").read_text(encoding="utf-8"))
        show(f"Tables and plot: {summary.output}")
