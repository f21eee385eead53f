"""An interaction as a table: the observed target for each combination of its columns' bins."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ..data.column_types import column_type_of
from ..data.dataset import Dataset
from ..data.responses import Cox
from .bins import Bins, bin_column
from .outcome import Outcome

MIN_ROWS_PER_CELL = 20  # on average
MAX_BINS = {2: 5, 3: 2, 4: 2}  # by the number of columns
MAX_UNBINNED_VALUES = 3
MAX_PAIR_CATEGORIES = 8


@dataclass(frozen=True)
class InteractionTable:
    """The first and third columns make the rows, and the second and fourth the table's columns."""

    columns: list[str]
    outcome: Outcome
    row_labels: list[tuple[str, ...]]
    column_labels: list[tuple[str, ...]]
    values: np.ndarray  # (rows, columns), NaN in an empty cell
    counts: np.ndarray  # (rows, columns) the table's rows in each cell
    average: float


def tabulate_interaction(dataset: Dataset, columns: list[str], positive: int) -> InteractionTable:
    """`positive` is the code of the class to show, if there are two."""
    bins = bin_factors(dataset, columns)
    if len(bins) == 2 and len(bins[1].labels) > MAX_BINS[2]:  # Many labels need rows to be legible.
        columns, bins = columns[::-1], bins[::-1]
    down = bins[0::2]
    across = bins[1::2]
    row_labels = list(product(*(each.labels for each in down)))
    column_labels = list(product(*(each.labels for each in across)))
    shape = (len(row_labels), len(column_labels))
    cells = combine_bins([*down, *across])
    weights = np.ones(len(dataset)) if dataset.weights is None else dataset.weights

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(cells, weights * values, minlength=shape[0] * shape[1])

    target = dataset.target
    class_name = ""
    exposure = total(np.ones(len(dataset)))
    if target.event is not None:
        observed = total(target.event)
        exposure = total(Cox(target, weights).expected_events(np.zeros(len(weights))))
    elif target.classes is not None:
        by_class = np.array([total(target.values == code) for code in range(target.n_classes)])
        shown = positive if target.n_classes == 2 else _most_uneven(by_class, exposure)
        observed = by_class[shown]
        class_name = str(target.classes[shown])
    else:
        observed = total(target.values)
    values = np.divide(observed, exposure, out=np.full(len(observed), np.nan), where=exposure > 0)
    return InteractionTable(
        columns=columns,
        outcome=Outcome(target.task, dataset.target_name, class_name).resolving(
            np.nanmin(values), np.nanmax(values)
        ),
        row_labels=row_labels,
        column_labels=column_labels,
        values=values.reshape(shape),
        counts=np.bincount(cells, minlength=len(values)).reshape(shape),
        average=float(observed.sum() / exposure.sum()),
    )


def bin_factors(dataset: Dataset, columns: list[str]) -> list[Bins]:
    """Bin an interaction's columns so coarsely that its cells hold enough rows."""
    affordable = int((len(dataset) / MIN_ROWS_PER_CELL) ** (1 / len(columns)))
    n_bins = int(np.clip(affordable, 2, MAX_BINS.get(len(columns), 2)))
    bins = []
    for name in columns:
        column = dataset.features[name]
        if column_type_of(column) == "category":
            bins.append(bin_column(column, MAX_PAIR_CATEGORIES if len(columns) == 2 else MAX_UNBINNED_VALUES))
        elif column.nunique() <= MAX_UNBINNED_VALUES:
            bins.append(bin_column(column, MAX_UNBINNED_VALUES))
        else:
            bins.append(bin_column(column, n_bins))
    return bins


def combine_bins(bins: list[Bins]) -> np.ndarray:
    """(n,) each row's cell, counted as `itertools.product` counts the labels."""
    return np.asarray(
        np.ravel_multi_index([each.codes for each in bins], [len(each.labels) for each in bins])
    )


def _most_uneven(by_class: np.ndarray, sizes: np.ndarray) -> int:
    """The class whose counts are furthest from being the same share of every cell."""
    expected = np.outer(by_class.sum(axis=1), sizes) / sizes.sum()
    return int(np.abs(by_class - expected).sum(axis=1).argmax())
