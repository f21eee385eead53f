"""From settings to a labelled table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..config.data import DataSettings, ReadSettings, is_bundled
from ..dataset import Dataset
from ..target import Target
from .kinds import kind_of_dtype
from .names import resolve_column


@dataclass(frozen=True)
class SelectionInput:
    X: Any
    names: list[str]
    target: Target
    weights: np.ndarray | None
    notes: list[str]


def read_frame(settings: ReadSettings) -> pd.DataFrame:
    if is_bundled(settings.data):
        from sklearn import datasets

        return getattr(datasets, f"load_{settings.data.removeprefix('sklearn:')}")(as_frame=True).frame
    if settings.data.endswith(".parquet"):
        frame = pd.read_parquet(settings.data)
    else:
        frame = pd.read_csv(settings.data, sep="\t" if settings.data.endswith(".tsv") else ",")
    text = [name for name, dtype in frame.dtypes.items() if kind_of_dtype(dtype) == "category"]
    return frame.astype(dict.fromkeys(text, "str")).astype(dict.fromkeys(text, "category"))


def read_dataset(settings: DataSettings) -> Dataset:
    from ..target import parse_target

    frame = read_frame(settings)

    def take(name: str | None, role: str) -> Any:
        return None if name is None else frame.pop(resolve_column(name, frame.columns, role))

    if settings.task == "survival" or settings.event or (not settings.target and "event" in frame):
        named = take(settings.time or "time", "time")
        labels = pd.DataFrame({"time": named, "event": take(settings.event or "event", "event")})
        target = parse_target(labels, "survival")
    else:
        named = take(settings.target or "target", "target")
        target = parse_target(named, settings.task)
    for name in settings.drop:
        take(name, "drop")
    group, order = take(settings.group, "group"), take(settings.order_by, "order_by")
    ids, weights = take(settings.id, "id"), take(settings.weight, "weight")
    return Dataset(
        frame,
        target,
        named.name,
        groups=None if group is None else group.to_numpy(str),
        order=None if order is None else order.to_numpy(float),
        ids=None if ids is None else ids.to_numpy(str),
        weights=None if weights is None else weights.to_numpy(float),
        notes=[target.note] if target.note else [],
    )


def read_for_selection(settings: DataSettings) -> SelectionInput:
    dataset = read_dataset(settings)
    return SelectionInput(dataset.features, dataset.names, dataset.target, dataset.weights, dataset.notes)
