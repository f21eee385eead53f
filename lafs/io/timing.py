"""What `label_delay` and `gap` do to a time-ordered table."""

from dataclasses import replace

import numpy as np

from ..config.data import DataSettings
from ..data.dataset import Dataset
from ..data.panels import groups_recur, measure_persistence
from ..data.spans import format_span, parse_span
from ..data.target import check_varies
from ..data.time_order import latest_time
from ..errors import InputError
from .notes import Notes


def last_final_time(dataset: Dataset, settings: DataSettings) -> float:
    """The latest time whose labels can no longer change."""
    delay = span_length(settings.label_delay, "--label-delay", dataset)
    return latest_time(dataset.order) - delay if delay and dataset.order is not None else np.inf


def without_immature_rows(dataset: Dataset, until: float, settings: DataSettings, notes: Notes) -> Dataset:
    """Leave out the rows after this time, whose labels may yet change."""
    if dataset.order is None or np.isinf(until):
        return dataset
    is_mature = dataset.order <= until
    if not is_mature.any():
        raise InputError(
            f"--label-delay is {settings.label_delay}, but the table covers only "
            f"{format_span(np.ptp(dataset.order), dataset.order_is_duration)}, so no label is final. "
            "Add earlier rows."
        )
    count = "" if dataset.sample else f"{(~is_mature).sum():,} "
    notes.add(
        f"Left out the {count}rows of the last {settings.label_delay}, whose labels are not "
        "final (--label-delay)."
    )
    mature = dataset.take(np.flatnonzero(is_mature))
    check_varies(mature.target)
    return mature


def with_gap(dataset: Dataset, settings: DataSettings, notes: Notes) -> Dataset:
    """Settle what separates training rows from test rows: a span of time, and for some tables the groups."""
    gap = max(
        span_length(settings.gap, "--gap", dataset),
        span_length(settings.label_delay, "--label-delay", dataset),
    )
    rows = dataset if dataset.order is None or dataset.groups is None else dataset.uniform()
    if rows.order is None or rows.groups is None or not groups_recur(rows.groups, rows.order):
        return replace(dataset, gap=gap)
    persistence = measure_persistence(rows.groups, rows.order, rows.target)
    if np.isinf(persistence):
        notes.add(
            "The same subjects recur through time and mostly keep their label, which a model could recall. "
            "So each fold tests later rows of subjects that it did not train on."
        )
        return replace(dataset, gap=gap)
    if settings.gap is None and persistence > gap:
        gap = persistence
        notes.add(
            "The same subjects recur through time, and a subject's label persists for about "
            f"{format_span(gap, dataset.order_is_duration)}. So that span is left out between each fold's "
            "training rows and its test rows (--gap overrides this)."
        )
    else:
        notes.add("The same subjects recur through time, so each fold trains on its subjects' earlier rows.")
    return replace(dataset, gap=gap, is_panel=True)


def span_length(span: str | None, flag: str, dataset: Dataset) -> float:
    """The span in the units of the table's order."""
    if span is None:
        return 0.0
    if dataset.order is None:
        raise InputError(f"{flag} needs a time order. Name the column of dates or times with --order-by.")
    length, is_duration = parse_span(span)
    if length and is_duration and not dataset.order_is_duration:
        raise InputError(f"{flag} is {span}, but --order-by holds numbers. Give a number in their unit.")
    if length and not is_duration and dataset.order_is_duration:
        raise InputError(
            f"{flag} is {span}, but --order-by holds dates. Add a unit, as in {span}d or {span}w."
        )
    return length
