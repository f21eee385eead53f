"""From what the user gave to a table that is ready to run. Nothing here needs a server."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import pyarrow as pa

from ..config.data import DEFAULT_NAME, ReadSettings, as_model_name
from ..config.loading import check_settings, load_config
from ..config.run import RunConfig
from ..data.dataset import Dataset
from ..data.time_columns import find_time_columns, is_named_as_time
from ..errors import InputError
from ..evaluation.planning import plan_run
from ..evaluation.recency import choose_half_life, describe_half_life, with_recency
from ..evaluation.results import Fold
from ..evaluation.splits import make_folds
from ..io.dataset import read_dataset, read_labelled
from ..io.formats.frames import is_frame
from ..io.roles import ROW_ID_REASON
from ..io.tall.whole import WholeTable
from ..models.spec import ModelSpec, takes_weights
from ..progress import progress

FRAME_LABEL = "data frame"  # stands for `data` in the logged config
MAX_TRIED_TIMES = 3


@dataclass(frozen=True)
class PlannedRun:
    config: RunConfig  # fitted to the table, and cleared of the data's credentials, as Prefect stores it
    dataset: Dataset
    folds: list[Fold]
    whole: WholeTable | None  # if the dataset is a sample


def load_run_config(data: Any, overrides: Mapping[str, Any]) -> RunConfig:
    """The config for a frame, a table's location or a YAML file. `overrides` win over the file."""
    overrides = {key: value for key, value in overrides.items() if value is not None}  # None is the default.
    for key, value in overrides.items():
        if isinstance(value, os.PathLike):
            overrides[key] = os.fspath(value)
    if isinstance(data, str | os.PathLike):
        return load_config(os.fspath(data), overrides)
    if not is_frame(data):
        raise InputError(
            f"Cannot read a table from a {type(data).__name__}. Give a pandas, Polars or Spark frame, "
            "an Arrow or Ibis table, a path or URL, or a YAML config."
        )
    return load_config(FRAME_LABEL, overrides).model_copy(update={"data": FRAME_LABEL})


def load_read_settings(data: Any, overrides: Mapping[str, Any]) -> ReadSettings:
    """How to read a table that is to be scored. `data` is as for `load_run_config`."""
    check_settings(ReadSettings, {"data": FRAME_LABEL, **overrides})  # No other key has a meaning here.
    config = load_run_config(data, overrides)
    given = config.model_fields_set & ReadSettings.model_fields.keys()
    return ReadSettings(**{key: getattr(config, key) for key in given})


def propose_roles(config: RunConfig, dataset: Dataset) -> dict[str, str]:
    """Columns for an unset `order_by`, `group` or `id`, if the table can be split with them."""
    proposals = [(key, name) for key, name in dataset.proposed.items() if name not in dataset.names]
    if config.order_by is None:
        counters = [name for name, why in dataset.left_out.items() if why == ROW_ID_REASON]
        times = [*find_time_columns(dataset), *filter(is_named_as_time, counters)]
        proposals += [("order_by", name) for name in times[:MAX_TRIED_TIMES] if name not in config.keep]
    roles: dict[str, str] = {}
    for key, name in proposals:
        with suppress(InputError):
            if key not in roles:
                tried = read_dataset(config.model_copy(update={**roles, key: name}))
                make_folds(tried, config.folds, 1, config.seed)
                # A named group is taken as it is, with no copies joined and no placeholder set apart.
                if key != "group" or pd.Series(tried.groups).nunique() == pd.Series(dataset.groups).nunique():
                    roles[key] = name
    return roles


def read_and_plan(config: RunConfig, data: Any = None) -> PlannedRun:
    """Read the table, or take it from `data` if that is a frame, and settle the sizes, methods and folds."""
    read = read_labelled(config, data if is_frame(data) else None)
    dataset, whole = read.dataset, read.whole
    del read
    if (
        whole
        and whole.rates.rare
        and not takes_weights(ModelSpec(config.model, config.model_params), dataset)
    ):
        dataset = dataset.uniform()
        note = f"The model takes no weights, so the extra rows of rare classes go, and {len(dataset):,} stay."
        dataset = replace(dataset, notes=[*dataset.notes, note])
    pa.default_memory_pool().release_unused()  # Arrow would keep the memory of the table as it was read.
    if is_frame(data) and config.name is None:
        config = config.model_copy(update={"name": as_model_name(dataset.target_name) or DEFAULT_NAME})
    # Recorded, since scores from folds that were grouped differently do not compare.
    config = config.model_copy(update={"group": dataset.proposed.get("group", config.group)})
    config, notes = plan_run(config, dataset)
    half_life = choose_half_life(config, dataset)
    with_recency(dataset, half_life)  # It refuses one that is too short.
    notes += describe_half_life(config, dataset, half_life)
    dataset = replace(dataset, notes=[*dataset.notes, *notes], half_life=half_life)
    rows, columns = dataset.table_rows, len(dataset.names)
    progress.say(
        f"Read {rows:,} rows and {columns:,} features; {dataset.target.task} of {dataset.target_name!r}."
    )
    for note in dataset.notes:
        progress.say(note)
    folds = make_folds(dataset, config.folds, config.repeats, config.seed)
    redacted = config.redacted()
    config = config.model_copy(update={"data": redacted["data"], "labels": redacted["labels"]})
    return PlannedRun(config, dataset, folds, whole)
