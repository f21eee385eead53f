"""The version that is monitored, and a bounded sample of the rows that it is monitored on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from ..config.data import DataSettings, ReadSettings
from ..data.column_types import ColumnType
from ..data.dataset import Dataset
from ..data.schema import TableSchema
from ..data.spans import parse_span
from ..data.target import Target, Task
from ..data.time_order import latest_time
from ..errors import InputError
from ..io.notes import Notes
from ..io.outcomes import UNKNOWN_CLASS, OutcomeReader, TrainedTable
from ..monitoring.sample import RowSample
from ..promotion.champion import Champion
from ..promotion.version import row_roles

MAX_ROWS = 50_000  # of each kind: trained on, new with a label, and new without one
MAX_CELLS = 10_000_000
_MIN_DISTINCT_SHARE = 0.5  # With fewer different rows, equal values do not mean the same row.
_MIN_KNOWN_SHARE = 0.2  # Fewer rows may match training rows by chance, or as honest duplicates.
_MIN_EPOCH_SECONDS = 5e8  # Dates since 1985 are larger.
_ROLE_KEYS = ("target", "time", "event", "id", "group", "order_by", "weight", "types")


@dataclass(frozen=True, eq=False, repr=False)
class MonitoredVersion:
    """A version, with what it stored of its training table."""

    name: str
    is_champion: bool
    model: Champion  # as the gate knows it, whether or not it is in production
    schema: TableSchema
    other_columns: Mapping[str, ColumnType]  # no features of the model, but needed to recognise its rows


@dataclass(frozen=True, eq=False, repr=False)
class MonitoredRows:
    """A sample of n rows. In `dataset`, a row without a usable label has the label 0."""

    dataset: Dataset
    n_rows: int  # of the whole table
    stands_for: np.ndarray  # (n,) how many of the table's rows each one represents
    is_new: np.ndarray  # (n,) whether the row is no copy of a training row, though its subject may be known
    is_unseen: np.ndarray  # (n,) whether the model cannot have learnt its label
    partners: np.ndarray  # (n,) each row's position in the version's summary of its table, or -1
    has_label: np.ndarray  # (n,) a final one that the model knows
    has_unknown_label: np.ndarray  # (n,)
    notes: list[str]

    def evenly(self, is_chosen: np.ndarray) -> np.ndarray:
        """The positions of a part of these rows in which each represents as many as any other."""
        largest = self.stands_for[is_chosen].max(initial=1)
        chances = np.random.default_rng(0).random(len(is_chosen))
        return np.flatnonzero(is_chosen & (chances * largest < self.stands_for))

    def count(self, is_chosen: np.ndarray) -> int:
        """How many of the table's rows these represent."""
        return round(self.stands_for[is_chosen].sum())


def collect_rows(version: MonitoredVersion, settings: ReadSettings, frame: Any = None) -> MonitoredRows:
    """Read a table once. New and labelled rows are sampled apart, so that a few among millions are kept."""
    notes = Notes()
    predictor, config = version.model.predictor, version.model.record.config
    trained = TrainedTable(
        DataSettings(data=settings.data, **{key: config[key] for key in _ROLE_KEYS if config.get(key)}),
        version.schema,
        predictor.encoding.categories,
        cast(Task, predictor.task),
        predictor.classes,
        version.other_columns,
    )
    reader = OutcomeReader(settings, trained, notes)
    samples = [RowSample(MAX_ROWS, MAX_CELLS) for _ in range(3)]
    n_rows = 0
    for columns, roles in reader.batches(frame):
        if not len(columns):
            continue
        is_new = _is_new(version, _as_dataset(version, columns, roles, reader))
        kinds = is_new * (1 + _role(roles, "values").notna().to_numpy())
        roles["position"] = np.arange(len(roles)) + n_rows
        batch = pd.concat({"columns": columns, "roles": roles}, axis=1)
        for kind, sample in enumerate(samples):
            sample.add(batch[kinds == kind])
        n_rows += len(batch)
    if not n_rows:
        raise InputError("The table has no rows to monitor. Check that the export ran.")
    samples = [sample for sample in samples if sample.n_rows]
    rows = pd.concat([sample.rows for sample in samples], ignore_index=True)
    stands_for = np.concatenate([np.full(len(each.rows), each.n_rows / len(each.rows)) for each in samples])
    in_order = np.argsort(rows["roles", "position"].to_numpy())
    rows = rows.iloc[in_order].reset_index(drop=True)
    dataset = _as_dataset(version, rows["columns"], rows["roles"], reader)
    _refuse_other_time_scale(version, dataset)
    labels = _role(rows["roles"], "values").to_numpy()
    is_unknown = (labels == UNKNOWN_CLASS) & bool(predictor.classes)
    has_label = ~np.isnan(labels) & ~is_unknown
    has_label &= _is_final(config.get("label_delay"), dataset, has_label, notes)
    if not reader.targets:
        notes.add("The table has no labels, so there is no score.")
    if config.get("order_by") and dataset.order is None:
        notes.add("The table has no times in {}, so its rows are one period.", config["order_by"])
    if len(rows) < n_rows:
        notes.add(f"The figures come from a sample of {len(rows):,} of the {n_rows:,} rows.")
    if dataset.order is not None and _role(rows["roles"], "order").isna().any():
        notes.add("A row with no time in {} is given that of its neighbour in the file.", config["order_by"])
    if dataset.weights is not None and not rows["roles", "weights"].ge(0).all():
        notes.add("Rows with a missing or negative weight in {} are given the weight 0.", config["weight"])
    is_unseen, partners, doubt = _find_training_rows(version, dataset)
    if doubt and has_label.any():
        notes.add(doubt)
    return MonitoredRows(
        dataset,
        n_rows,
        stands_for[in_order],
        _is_new(version, dataset),
        is_unseen,
        partners,
        has_label,
        is_unknown,
        notes.to_list(),
    )


def _role(roles: pd.DataFrame, name: str) -> pd.Series:
    return roles[name] if name in roles else pd.Series(np.nan, roles.index)


def _as_dataset(
    version: MonitoredVersion, columns: pd.DataFrame, roles: pd.DataFrame, reader: OutcomeReader
) -> Dataset:
    predictor = version.model.predictor
    types = {**version.other_columns, **predictor.column_types}
    dtypes = {"category": "category", "boolean": float}
    features = columns.astype({name: dtypes[types[name]] for name in columns if types[name] in dtypes})
    target = Target(cast(Task, predictor.task), _role(roles, "values").fillna(0).to_numpy(float))
    if predictor.classes:
        target = replace(
            target, values=target.values.astype(int).clip(0), classes=np.array(predictor.classes)
        )
    elif predictor.task == "survival":
        target = replace(target, event=_role(roles, "event").to_numpy() == 1)

    def keys(role: str) -> np.ndarray | None:
        """A row without a key gets one of its own."""
        own = pd.Series(np.arange(len(roles)), roles.index).astype(str).radd("no key ")
        return roles[role].fillna(own).to_numpy(str) if role in roles else None

    order = _role(roles, "order").ffill().bfill()
    return Dataset(
        features.reset_index(drop=True),
        target,
        reader.targets[0] if reader.targets else "",
        groups=keys("groups"),
        order=order.to_numpy(float) if order.notna().any() else None,
        ids=keys("ids"),
        weights=roles["weights"].fillna(0).clip(0).to_numpy(float) if "weights" in roles else None,
        order_is_duration=reader.is_dated,
        is_panel=order.notna().any(),  # A known subject's later rows are what production scores.
    )


def _refuse_other_time_scale(version: MonitoredVersion, dataset: Dataset) -> None:
    """Dates that have turned into numbers, or the reverse, would all pass for old or all for new."""
    trained = version.model.past.rows.latest
    if dataset.order is None or trained is None:
        return
    smaller, larger = sorted([abs(trained), abs(latest_time(dataset.order))])
    if larger > max(_MIN_EPOCH_SECONDS, 20 * smaller):
        raise InputError(
            f"The time column {version.model.record.config['order_by']!r} is not written as in training. "
            "Give it dates if it had dates, and else numbers in the same unit."
        )


def _find_training_rows(version: MonitoredVersion, dataset: Dataset) -> tuple[np.ndarray, np.ndarray, str]:
    """`MonitoredRows.is_unseen` and `partners`, and any doubt about them."""
    past, none = version.model.past, np.full(len(dataset), -1)
    is_unseen = _unseen(version, dataset)
    if is_unseen is None:
        doubt = "Nothing tells the training rows from new ones. If the table has any, they flatter the score."
        return none < 0, none, doubt
    if past.summary is None or not (
        past.rows.distinctive or dataset.ids is not None or dataset.order is not None
    ):
        return is_unseen, none, ""
    # A known customer with other values throughout is new input, and no changed past.
    keyed = replace(dataset, ids=None) if past.rows.distinctive and dataset.order is None else dataset
    known = past.find_rows(keyed, row_roles(past.record.config))
    if np.mean(known.partners >= 0) * past.summary.rows / len(past.summary) < _MIN_KNOWN_SHARE:
        return is_unseen, none, ""
    if dataset.ids is None and known.is_new.any() and not known.is_unseen.any():
        doubt = (
            "Many training rows have other values now and pass for new, so there is no score. Name an `id`."
        )
        return known.is_unseen, known.partners, doubt
    return is_unseen & (known.partners < 0), known.partners, ""


def _unseen(version: MonitoredVersion, dataset: Dataset) -> np.ndarray | None:
    """`TrainingRows.unseen`, or None if the table has nothing to tell by."""
    known = version.model.past.rows
    if known.reach is not None:  # Its hashes are those of a sample, so only the time tells.
        return None if dataset.order is None or known.latest is None else dataset.order > known.latest
    has_values = set(known.columns) <= set(dataset.names)
    is_distinct = len(known.values) >= _MIN_DISTINCT_SHARE * version.model.record.rows
    if dataset.order is not None and known.latest is not None and not (has_values and known.distinctive):
        return dataset.order > known.latest
    if (
        dataset.order is None
        and dataset.ids is None
        and dataset.groups is None
        and not (has_values and is_distinct)
    ):
        return None
    return known.unseen(dataset, row_roles(version.model.record.config))


def _is_new(version: MonitoredVersion, dataset: Dataset) -> np.ndarray:
    """A known customer with other values is new input, so ids count only where the values do not tell."""
    is_new = _unseen(version, replace(dataset, ids=None, groups=None))
    return np.ones(len(dataset), bool) if is_new is None else is_new


def _is_final(delay: str | None, dataset: Dataset, has_label: np.ndarray, notes: Notes) -> np.ndarray:
    length = parse_span(delay)[0] if delay else 0
    if not length or not has_label.any():
        return has_label
    if dataset.order is None:
        notes.add(f"Without times, every label is taken to be final, though label_delay is {delay}.")
        return has_label
    is_final = dataset.order <= latest_time(dataset.order) - length
    if (has_label & ~is_final).any():
        notes.add(f"The labels of the last {delay} are not final (label_delay), so they are not scored.")
    return is_final
