"""From a config to a table that is ready to run. Nothing here needs a server, so mistakes show at once."""

from dataclasses import replace

from ..config.run import RunConfig
from ..data.dataset import Dataset
from ..evaluation.planning import plan_run
from ..io.dataset import read_dataset
from ..services.progress import progress


def read_and_plan(config: RunConfig) -> tuple[RunConfig, Dataset]:
    """The table, and the config fitted to it and cleared of the data's credentials, as Prefect stores it."""
    dataset = read_dataset(config)
    config, notes = plan_run(config, dataset)
    dataset = replace(dataset, notes=[*dataset.notes, *notes])
    rows, columns = dataset.features.shape
    progress.say(
        f"Read {rows:,} rows and {columns:,} features; {dataset.target.task} of {dataset.target_name!r}."
    )
    for note in dataset.notes:
        progress.say(note)
    shown = config.redacted()
    return config.model_copy(update={key: shown[key] for key in ("data", "labels")}), dataset
