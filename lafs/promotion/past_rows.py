"""A version's training rows twice: as they were then, and as a later table has them.

What changes honestly is taken out: rows that left a sliding window, labels that matured, and ages that grew.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..data.target import Target
from ..evaluation.probe import ProbeRows, with_exposures
from .distributions import OTHER_CODE, Distribution, as_numbers
from .known_rows import KnownRows
from .table_summary import TableSummary, target_column

MIN_ROWS = 50
_MATURING_SHARE = 0.25  # of the rows, the latest
_MAX_REVERSED_SHARE = 0.2  # Labels that mature move one way.
_MIN_AGED_SHARE = 0.9


@dataclass(frozen=True, eq=False)
class PastRows:
    """The same m and n rows of the past, with the same columns."""

    names: list[str]
    then: ProbeRows
    now: ProbeRows
    partners: np.ndarray  # (n,) each row's position in `then`, or -1


def pair_past(
    summary: TableSummary, known: KnownRows, dataset: Dataset, names: list[str], nights: int, is_whole: bool
) -> PastRows | None:
    """The rows in these columns, or None if the table has too few of them.

    `nights` counts the retrainings since. Unless the table `is_whole`, rows that it lacks are not missed.
    """
    partners = known.partners
    kept = _still_in_window(summary, known, dataset) if is_whole else np.unique(partners[partners >= 0])
    if len(summary.draws):  # Rows that a thinner sample leaves out have not left the table.
        kept = kept[summary.draws[kept] < dataset.rate]
    rows = np.flatnonzero(np.isin(partners, kept))
    if is_whole:  # Old rows that no key recognises stand in, up to the summary's share of the table.
        n_expected = int(np.count_nonzero(~known.is_new) * len(summary) / summary.rows_as_in(dataset))
        others = np.random.default_rng(0).permutation(np.flatnonzero(~known.is_new & (partners < 0)))
        rows = np.append(rows, others[: max(0, n_expected - len(rows))])
    names = [
        name
        for name in names
        if name in summary.columns and summary.columns[name].fits(dataset.features[name])
    ]
    if min(len(kept), len(rows)) < MIN_ROWS or not names:
        return None
    partners = np.where(partners[rows] < 0, -1, kept.searchsorted(partners[rows]))
    current = replace(dataset, features=dataset.features[names]).take(rows)

    columns, categorical = [], []
    for position, name in enumerate(names):
        distribution, codes = summary.columns[name], summary.codes_of(name)[kept]
        column = _without_ageing(distribution, codes, current.features[name], partners, nights)
        columns.append((distribution.decode(codes), _as_then(distribution, codes, column, partners)))
        if column.dtype == "category":
            categorical.append(position)
    matrices = [np.column_stack(each) for each in zip(*columns, strict=True)]
    then, now = _targets(summary, kept, current.target, partners)
    weights = np.ones(len(kept)), np.ones(len(rows))
    if len(summary.weights) and dataset.weights is not None:
        weights = summary.weights[kept], dataset.weights[rows] / dataset.weights.mean()
    return PastRows(
        names,
        ProbeRows(matrices[0], categorical, with_exposures(then, then), weights[0]),
        ProbeRows(matrices[1], categorical, with_exposures(now, then), weights[1]),
        partners,
    )


def remembered_target(summary: TableSummary, like: Target) -> Target:
    """The summary's labels. Classes keep its order, and one more at the end stands for any other label."""
    if like.classes is None:
        return replace(
            like,
            values=summary.target.decode(summary.labels),
            event=None if like.event is None else summary.events,
        )
    classes = np.array([*summary.target.categories, "another label"])
    return Target(like.task, np.minimum(summary.labels, len(classes) - 1).astype(int), classes)


def _still_in_window(summary: TableSummary, known: KnownRows, dataset: Dataset) -> np.ndarray:
    """The positions in the summary, without the oldest rows if those have left the table."""
    positions = np.arange(len(summary))
    is_found = np.isin(positions, known.partners)
    if is_found.sum() < MIN_ROWS:
        n_old = int(np.count_nonzero(~known.is_new) * len(summary) / summary.rows_as_in(dataset))
        return positions[max(0, len(summary) - n_old) :]
    if dataset.order is None:
        steps = np.diff(summary.labels.astype(int))
        if np.count_nonzero(steps) < len(np.unique(summary.labels)):  # It was sorted by label, not by age.
            return positions
        if known.is_new.any() and np.median(np.flatnonzero(known.is_new)) < np.median(
            np.flatnonzero(~known.is_new)
        ):
            positions, is_found = positions[::-1], is_found[::-1]  # The newest rows come first.
    start = np.argmin(np.append(0, np.cumsum(is_found - is_found.mean() / 2)))
    return np.sort(positions[start:])


def _as_then(
    distribution: Distribution, codes: np.ndarray, column: pd.Series, partners: np.ndarray
) -> np.ndarray:
    """(n,) today's values. One with its old code is rounded as the old one is, so that it equals it."""
    new_codes = distribution.encode(column)
    decoded = distribution.decode(new_codes)
    if distribution.kind == "category":
        return decoded
    return np.where((partners >= 0) & (new_codes == codes[partners]), decoded, as_numbers(column))


def _without_ageing(
    distribution: Distribution, codes: np.ndarray, column: pd.Series, partners: np.ndarray, nights: int
) -> pd.Series:
    """A count that has grown alike in every row, and by less than its spread a night, is set back."""
    quantiles = np.array(distribution.quantiles)
    if distribution.kind != "number" or not len(quantiles) or quantiles[0] < 0 or (quantiles % 1).any():
        return column
    is_paired = partners >= 0
    values, old_codes = as_numbers(column), codes[partners[is_paired]]
    growths = pd.Series(values[is_paired] - distribution.decode(old_codes))
    growth = np.round(growths.median())
    if not 0 < growth <= nights * max(1, quantiles.std()):
        return column
    younger = pd.Series(values - growth)
    is_same = np.abs(distribution.encode(younger)[is_paired].astype(int) - old_codes) <= 2
    return younger if is_same.mean() >= _MIN_AGED_SHARE else column


def _targets(
    summary: TableSummary, kept: np.ndarray, target: Target, partners: np.ndarray
) -> tuple[Target, Target]:
    """The labels then and now. One that has matured since is given its old value."""
    then = remembered_target(summary, target).take(kept)
    before = then.take(partners)
    column = target_column(target)
    if then.classes is not None:
        codes = summary.target.encode(column)
        now = replace(then, values=np.where(codes == OTHER_CODE, then.n_classes - 1, codes))
        has_grown = before.values == 0  # The commonest class is the one that waits for an outcome.
    else:
        now = replace(target, values=_as_then(summary.target, summary.labels[kept], column, partners))
        has_grown = now.values > before.values
    has_changed = (partners >= 0) & (now.values != before.values)
    if now.event is not None and before.event is not None:  # A censored row may be followed for longer.
        has_matured = has_changed & has_grown & ~before.event
        now = replace(now, event=np.where(has_matured, False, now.event))
    else:
        is_late = has_changed & (kept[partners] >= (1 - _MATURING_SHARE) * len(summary))
        has_matured = is_late & has_grown
        has_matured &= np.sum(is_late & ~has_grown) <= _MAX_REVERSED_SHARE * has_matured.sum()
    now = replace(now, values=np.where(has_matured, before.values, now.values))
    if then.classes is not None and max(then.values.max(), now.values.max()) < then.n_classes - 1:
        classes = then.classes[:-1]
        then, now = replace(then, classes=classes), replace(now, classes=classes)
    return then, now
