"""A few columns of all rows of a table that was sampled, read as those of the sample were."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...config.data import DataSettings
from ...data.dataset import Dataset
from ...data.sampling import Rates
from ...data.schema import TableSchema
from ...data.target import Target, parse_survival_columns
from ...errors import InputError, format_names
from ..arrays import as_text
from ..inference.columns import convert_table
from ..inference.identifiers import prefixes
from ..labels import as_events, has_label
from ..memory import return_unused_memory
from ..names import find_column
from ..notes import Notes
from ..request import Batch
from ..roles import Roles, as_order, as_weights
from .design import ANY_LABEL, DRAW, LABEL, POSITION, TallSource, column_or_nulls, rates_of


# Not compared or printed: its source may hold a frame or a password.
@dataclass(frozen=True, eq=False, repr=False)
class WholeTable:
    source: TallSource
    rates: Rates  # those of the sample
    counts: Mapping[str, int]
    settings: DataSettings
    roles: Roles
    schema: TableSchema  # with the types of the target, the order and the weights too
    like: Dataset  # the sample's classes and settings, with no rows
    codes: dict[str, int]  # the class of each label, as it is written
    until: float  # the latest time whose labels are final

    @property
    def subject(self) -> str | None:
        """The column behind the groups, as `group` would name it."""
        group = self.like.proposed.get("group", self.settings.group)
        return None if self.like.groups is None else group

    def counted(self, sample: Dataset, notes: Notes) -> Dataset:
        """The sample with the exact number of the table's usable rows, and a note on how it was drawn."""
        assert sample.sample is not None and sample.stands_for is not None
        n_rows = sample.sample.rows
        n_unknown = 0
        if self.codes and ANY_LABEL in self.counts:  # The classes were too many to count one by one.
            batches = self.source.read([], Rates())
            n_unknown = sum(len(each.table) - len(self._with_known_labels(each).table) for each in batches)
        if n_unknown:
            notes.add(f"Left out {n_unknown:,} rows whose class is too rare to be in the sample (--sample).")
        if n_unknown or round(sample.stands_for.sum()) != n_rows:  # Some were left out after the draw.
            n_rows = sum(map(len, self.parts([])))
        note = f"Selection and scores use a sample of {len(sample):,} of the {n_rows:,} rows"
        if rare := [label for label in self.rates.rare if label in self.codes or not self.codes]:
            note += f", with more rows of {format_names(rare)} and weights that make up for it"
        notes.add(f"{note} (--sample changes this).")
        return replace(sample, sample=replace(sample.sample, rows=n_rows))

    def read(self, names: list[str], max_rows: float | None = None, tops_up: bool = True) -> Dataset:
        """These features of all rows, or of a sample of about `max_rows`, which `tops_up` rare classes."""
        parts = [replace(part, draws=None) for part in self.parts(names, max_rows, tops_up)]
        if not parts:
            raise InputError("The table has no rows any more. It must stay as it is while a run reads it.")

        def joined(role: str) -> np.ndarray | None:
            arrays = [part.roles.get(role) for part in parts]
            return None if arrays[0] is None else np.concatenate(arrays)  # type: ignore[arg-type]

        features = pd.DataFrame(index=range(sum(map(len, parts))))
        for name in names:
            features[name] = _joined_column([part.features.pop(name) for part in parts])
        dataset = replace(
            self.like,
            features=features,
            target=replace(self.like.target, values=joined("values"), event=joined("event")),  # type: ignore[arg-type]
            **{role: joined(role) for role in ("groups", "order", "weights")},  # type: ignore[arg-type]
            ids=None,
            draws=None,
            stands_for=None,
        )
        parts.clear()
        return_unused_memory()
        return dataset

    def parts(
        self, names: list[str], max_rows: float | None = None, tops_up: bool = True
    ) -> Iterator[Dataset]:
        """As `read`, batch by batch. Each has its rows' `draws`, and its groups are hashes."""
        rates = Rates.plan(
            self.counts if tops_up else {ANY_LABEL: sum(self.counts.values())}, max_rows or np.inf
        )
        typed = list(dict.fromkeys([*names, *filter(None, [self.roles.order_by, self.roles.weight])]))
        subject = (self.subject or "").removesuffix(":prefix")
        n_rows = 0
        for batch in self.source.read([*typed, *filter(None, [self.subject, subject])], rates):
            if POSITION not in batch.table.column_names:
                positions = np.arange(len(batch.table)) + n_rows
                batch = replace(batch, table=batch.table.append_column(POSITION, [positions]))
            n_rows += len(batch.table)
            batch = self._with_known_labels(batch)
            if len(batch.table):
                part = self._typed(batch, names, typed, rates)
                is_final = np.ones(len(part), bool) if part.order is None else part.order <= self.until
                yield part if is_final.all() else part.take(np.flatnonzero(is_final))

    def _with_known_labels(self, batch: Batch) -> Batch:
        table = batch.table
        if self.codes:
            is_known = pc.is_in(table[LABEL], pa.array(list(self.codes), pa.string())).to_numpy()
        else:
            labelled = [has_label(table[name], self.settings, batch.source) for name in self.roles.targets]
            is_known = np.logical_and.reduce(labelled)
        return batch if is_known.all() else replace(batch, table=table.filter(is_known))

    def _typed(self, batch: Batch, names: list[str], typed: list[str], rates: Rates) -> Dataset:
        table, roles = batch.table, self.roles
        row_numbers = table[POSITION].to_numpy() + 1
        typed = typed if self.codes else [*typed, *roles.targets]
        cells = pa.table({name: column_or_nulls(table, name) for name in typed})
        try:
            frame, _ = convert_table(cells, row_numbers, self.schema, self.settings, batch.source, Notes())
        except InputError as error:
            raise InputError(
                f"{error} The column's type was taken from the sample, which lacks such values. If they are "
                "right, declare it, as in --types COLUMN=category."
            ) from None
        weights = as_weights(frame[roles.weight], row_numbers, may_be_zero=True) if roles.weight else None
        if rates.rare:
            mean_rate = rates.expected_rows(self.counts) / sum(self.counts.values())
            weights = mean_rate / rates_of(table, rates) * (1 if weights is None else weights)
        nullable = [name for name in names if isinstance(frame[name].dtype, pd.BooleanDtype)]
        return replace(
            self.like,
            features=frame[names].astype(dict.fromkeys(nullable, float)),
            target=self._target(table[LABEL], frame),
            groups=self._groups(table, row_numbers),
            order=as_order(frame[roles.order_by], row_numbers) if roles.order_by else None,
            weights=weights,
            draws=table[DRAW].to_numpy(),
            ids=None,
            stands_for=None,
        )

    def _target(self, labels: pa.ChunkedArray, frame: pd.DataFrame) -> Target:
        target = self.like.target
        if self.codes:
            known = pc.index_in(labels, pa.array(list(self.codes), pa.string())).to_numpy()
            return replace(target, values=np.array(list(self.codes.values()))[known])
        first, *events = (frame[name] for name in self.roles.targets)
        if events:
            return parse_survival_columns(first, as_events(events[0]))
        return replace(target, values=first.to_numpy(float))

    def _groups(self, table: pa.Table, row_numbers: np.ndarray) -> np.ndarray | None:
        if not self.subject:
            return None
        name = find_column(self.subject, table.column_names)
        texts = as_text(column_or_nulls(table, name or self.subject.removesuffix(":prefix"))).to_pandas()
        hashes = pd.util.hash_array((texts if name else prefixes(texts)).fillna("").to_numpy(object))
        return np.where(texts.isna(), row_numbers.astype(np.uint64), hashes)


def _joined_column(parts: list[pd.Series]) -> pd.Series:
    if isinstance(parts[0].dtype, pd.CategoricalDtype):
        texts = [part.cat.rename_categories(part.cat.categories.astype("str")) for part in parts]
        return pd.Series(pd.api.types.union_categoricals(texts))
    # Booleans become floats if another part has missing ones.
    return pd.Series(np.concatenate([part.to_numpy() for part in parts]))
