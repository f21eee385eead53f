"""Which columns decide a row's place in the sample, and what every way of sampling returns."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...config.data import DataSettings
from ...data.dataset import Dataset
from ...data.numbers import parse_number
from ...data.sampling import Rates, Sample, weights_of
from ...data.subjects import named_subjects
from ...data.target import MAX_GUESSED_CLASSES
from ...errors import InputError, format_names
from ..labels import note_unlabelled, target_columns
from ..names import find_column
from ..notes import Notes
from ..request import Batch, SourceInfo
from ..roles import resolve_roles

# Columns that sampling adds to a batch. No reader lets their first character into a name.
DRAW, LABEL, POSITION = ADDED_COLUMNS = "\0draw", "\0label", "\0position"
ANY_LABEL = ""  # counts the rows where the labels are no classes
MAX_CLASSES = 1000
MIN_ROWS_PER_CLASS = 20


@dataclass(frozen=True)
class Design:
    settings: DataSettings
    size: int
    targets: list[str]  # The last one is the label: the class, the response or the event.
    subject: str | None
    by_prefix: bool
    dropped: set[str]  # These may change with each export, so the digest leaves them out.

    @classmethod
    def of(cls, settings: DataSettings, size: int, names: list[str], source: SourceInfo) -> "Design":
        targets = target_columns(names, settings, source, Notes())
        # Later files, or a sparse matrix, may have more columns. All names are checked once they are known.
        found = {
            key: [name for name in getattr(settings, key) if find_column(name, names)]
            for key in ("keep", "drop")
        }
        roles = resolve_roles(names, targets, settings.model_copy(update=found))
        # The values that tell a subject are not read yet. Taking another key for one does no harm.
        keys = [roles.group, roles.id, *named_subjects(name for name in names if name not in targets)]
        dropped = roles.dropped - {*keys, roles.order_by, roles.weight}
        return cls(settings, size, targets, next(filter(None, keys), None), roles.groups_by_prefix, dropped)

    @property
    def max_classes(self) -> int:
        return int(np.clip(self.size // MIN_ROWS_PER_CLASS, MAX_GUESSED_CLASSES, MAX_CLASSES))

    def plan(self, counts: Mapping[str, int]) -> Rates:
        if not sum(counts.values()):
            raise InputError(f"No row has a value in {format_names(self.targets)}. Check the target.")
        return Rates.plan(counts, self.size)

    def are_classes(self, labels: Collection[str]) -> bool:
        """Whether a target with these labels is one whose rare ones are worth topping up."""
        if self.settings.task == "regression" or len(labels) > self.max_classes:
            return False
        is_guessed = len(labels) <= MAX_GUESSED_CLASSES or not all(map(parse_number, labels))
        return is_guessed or self.settings.task == "classification"


class TallSource(Protocol):
    def read(self, columns: list[str], rates: Rates) -> Iterator[Batch]:
        """The labelled rows that these rates take, with at least these columns and the added ones."""


@dataclass(frozen=True)
class Drawn:
    """How the n rows of a sample were drawn."""

    source: TallSource
    rates: Rates
    counts: Mapping[str, int]  # the table's labelled rows, by label or under ANY_LABEL
    n_unlabelled: int
    digest: str
    draws: np.ndarray  # These three are (n,).
    labels: np.ndarray
    positions: np.ndarray

    @classmethod
    def split(cls, batch: Batch, *facts: Any) -> tuple[Batch, "Drawn"]:
        """The batch without the added columns, and those with the other fields."""
        added = [np.array(batch.table[name].to_numpy()) for name in ADDED_COLUMNS]
        return replace(batch, table=batch.table.drop_columns(list(ADDED_COLUMNS))), cls(*facts, *added)

    def task(self, given: str, labels: pd.DataFrame) -> str:
        """A sample may show only a few of the table's many numbers, which would pass for classes."""
        has_many_numbers = ANY_LABEL in self.counts and [dtype.kind in "fiu" for dtype in labels.dtypes] == [
            True
        ]
        return "regression" if given == "auto" and has_many_numbers else given

    def weighted(self, dataset: Dataset, rows: np.ndarray, targets: list[str], notes: Notes) -> Dataset:
        """The dataset of these rows of the sample, with the weights under which it stands for the table."""
        note_unlabelled(self.n_unlabelled, targets, notes)
        if self.rates.base == 1:  # Only rows with no label made it tall.
            return dataset
        stands_for = weights_of(self.labels, self.counts, self.rates)[rows]
        weights = dataset.weights
        if self.rates.rare:
            weights = stands_for / stands_for.mean() * (1 if weights is None else weights)
        sample = Sample(sum(self.counts.values()), self.rates.base, self.digest, dataset.weights is not None)
        return replace(dataset, sample=sample, draws=self.draws[rows], stands_for=stands_for, weights=weights)


def rates_of(table: pa.Table, rates: Rates) -> np.ndarray:
    """(n,) the rate of each row of a table with the added columns."""
    known = pc.index_in(table[LABEL], pa.array(list(rates.rare), pa.string())).fill_null(-1).to_numpy()
    return np.array([*rates.rare.values(), rates.base])[known]


def column_or_nulls(table: pa.Table, name: str) -> pa.ChunkedArray:
    """One of several files may lack a column."""
    found = name if table.schema.get_field_index(name) >= 0 else find_column(name, table.column_names)
    return table[found] if found else pa.chunked_array([pa.nulls(len(table), pa.string())])
