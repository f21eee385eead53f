"""Sampling a table as it streams past, in memory that does not grow with its height."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...data.sampling import Rates, rows_per_subject
from ..arrays import as_text, has_data, is_number
from ..inference.identifiers import prefixes
from ..labels import has_label
from ..limits import MAX_BATCH_ROWS, MAX_HELD_SAMPLES
from ..request import Batch
from .design import ANY_LABEL, DRAW, LABEL, POSITION, Design, Drawn, column_or_nulls, rates_of

N_COUNTERS = 1 << 24  # Subjects that share one only start to draw alone a little sooner.


@dataclass(frozen=True)
class Stream:
    """A source that is read in order. `reopen` reads it anew, and may leave out all but the given columns."""

    design: Design
    reopen: Callable[[list[str]], Iterable[Batch]]

    def sample(self, batches: Iterable[Batch], join: Callable[[list[Batch]], Batch]) -> tuple[Batch, Drawn]:
        """Read the batches once. `join` makes one of those that are kept."""
        size = self.design.size
        drawer = Drawer(self.design)
        digest = _Digest(self.design.dropped)
        counts: Counter[str] = Counter()
        held: list[Batch] = []
        n_held = 0
        for batch in _in_slices(batches):
            digest.add(batch.table)
            batch = drawer.label(batch)
            counts = self._counted(counts, batch.table[LABEL])
            bound = Rates.bound(counts, size)
            held.append(_taken(batch, bound))
            n_held += len(held[-1].table)
            if n_held > MAX_HELD_SAMPLES * size:
                n_held = _thin(held, bound)
        if not self.design.are_classes(counts):
            counts = Counter({ANY_LABEL: counts.total()})
        rates = self.design.plan(counts)
        _thin(held, rates)
        return Drawn.split(join(held), self, rates, counts, drawer.n_unlabelled, digest.hexdigest())

    def read(self, columns: list[str], rates: Rates) -> Iterator[Batch]:
        drawer = Drawer(self.design)
        needed = [*columns, *self.design.targets, *filter(None, [self.design.subject])]
        for batch in _in_slices(self.reopen(needed)):
            yield _taken(drawer.label(batch), rates)

    def _counted(self, counts: Counter[str], labels: pa.ChunkedArray) -> Counter[str]:
        """The counts with these rows. Once the labels are too many to be classes, they count as one."""
        if ANY_LABEL not in counts:
            found = labels.value_counts()
            counts.update(dict(zip(*(column.to_pylist() for column in found.flatten()), strict=True)))
            return counts if len(counts) <= self.design.max_classes else Counter({ANY_LABEL: counts.total()})
        return counts + Counter({ANY_LABEL: len(labels)})


class Drawer:
    """Gives consecutive rows their draw, their label as text, and their position."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._n_rows = 0
        self._seen = np.zeros(N_COUNTERS if design.subject else 0, np.uint32)  # each subject's rows so far
        self.n_unlabelled = 0

    def label(self, batch: Batch) -> Batch:
        """The batch's labelled rows, with the added columns."""
        table, design = batch.table, self._design
        positions = np.arange(len(table)) + self._n_rows
        targets = [column_or_nulls(table, name) for name in design.targets]
        is_labelled = np.logical_and.reduce([has_label(c, design.settings, batch.source) for c in targets])
        added = {
            DRAW: pa.array(self.draw(table)),
            LABEL: pc.utf8_trim_whitespace(as_text(targets[-1])),
            POSITION: pa.array(positions),
        }
        for name, column in added.items():
            table = table.append_column(name, column)
        if not is_labelled.all():
            self.n_unlabelled += int(has_data(batch.table)[~is_labelled].sum())
            table = table.filter(is_labelled)
        return replace(batch, table=table)

    def draw(self, table: pa.Table) -> np.ndarray:
        """(n,) the draws of the next rows."""
        design = self._design
        keys = np.arange(self._n_rows, self._n_rows + len(table), dtype=np.uint64)
        self._n_rows += len(table)
        if design.subject and not pa.types.is_nested((column := column_or_nulls(table, design.subject)).type):
            texts = as_text(column).fill_null("").to_pandas()
            keys = pd.util.hash_array((prefixes(texts) if design.by_prefix else texts).to_numpy(object))
            slots = (keys % N_COUNTERS).astype(np.int64)
            turns = self._seen[slots] + pd.Series(slots).groupby(slots).cumcount().to_numpy(np.uint32)
            np.maximum.at(self._seen, slots, turns + 1)
            keys = keys + np.where(turns < rows_per_subject(design.size), 0, turns).astype(np.uint64)
        # pandas hashes 0 to 0, which would put the first row in every sample.
        return (pd.util.hash_array(keys + np.uint64(1)) >> np.uint64(11)) / 2.0**53


class _Digest:
    """A hash of all cells, column by column, so that it does not depend on where a batch ends."""

    def __init__(self, left_out: set[str]) -> None:
        self._left_out = left_out
        self._hashes: dict[str, Any] = defaultdict(hashlib.sha256)

    def add(self, table: pa.Table) -> None:
        for name, column in zip(table.column_names, table.columns, strict=True):
            if name in self._left_out or pa.types.is_nested(column.type):
                continue
            if is_number(column.type):
                self._hashes[name].update(np.ascontiguousarray(column.to_numpy()))
                continue
            is_bytes = pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type)
            if not is_bytes and not pa.types.is_fixed_size_binary(column.type):
                cells = as_text(column).fill_null("").cast(pa.large_string()).combine_chunks()
                line = pa.LargeListArray.from_arrays([0, len(cells)], cells)
                self._hashes[name].update(pc.binary_join(line, pa.scalar("\0", cells.type))[0].as_buffer())
                self._hashes[name].update(b"\0")

    def hexdigest(self) -> str:
        columns = [(name, each.hexdigest()) for name, each in self._hashes.items()]
        return hashlib.sha256(repr(columns).encode()).hexdigest()[:32]


def _taken(batch: Batch, rates: Rates) -> Batch:
    if rates.base == 1:
        return batch
    return replace(
        batch, table=batch.table.filter(batch.table[DRAW].to_numpy() < rates_of(batch.table, rates))
    )


def _thin(held: list[Batch], rates: Rates) -> int:
    """Drop the rows that these rates do not take, in place, and return the number that is left."""
    for index, batch in enumerate(held):
        held[index] = _taken(batch, rates)
    return sum(len(batch.table) for batch in held)


def _in_slices(batches: Iterable[Batch]) -> Iterator[Batch]:
    """A frame comes as one batch, however tall."""
    for batch in batches:
        for start in range(0, len(batch.table), MAX_BATCH_ROWS):
            yield replace(batch, table=batch.table.slice(start, MAX_BATCH_ROWS))
