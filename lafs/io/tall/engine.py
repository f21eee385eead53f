"""Sampling a table in its engine, so that only the sample and the chosen columns reach this machine."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from ...data.sampling import Rates, rows_per_subject
from ...data.schema import TableSchema
from ..formats.columnar import flat_batch
from ..inference.identifiers import PREFIX_PATTERN
from ..labels import has_label
from ..request import Batch, SourceInfo
from ..sources.engines import MODULUS, Engine, EngineError, hash_of
from .design import ANY_LABEL, DRAW, LABEL, POSITION, Design, Drawn
from .stream import Drawer

MAX_SIZE_RATIO = 2  # A sample that misses its size by more shows a hash that is too weak.


@dataclass(frozen=True)
class EngineSource:
    """The rows have no position, so one without a subject draws by its values."""

    engine: Engine
    design: Design
    is_labelled: Any  # These three are Ibis expressions.
    label: Any
    draw: Any
    counts: dict[str, int]

    def read(self, columns: list[str], rates: Rates) -> Iterator[Batch]:
        import ibis

        engine, takes_all = self.engine, rates.base == 1
        wanted = [*columns, *self.design.targets, *filter(None, [self.design.subject])]
        values = engine.needed(set(wanted).__contains__, wanted) | {LABEL: self.label}
        # The engine's draw reads every column. Where it decides nothing, one that is made here will do.
        values |= {} if takes_all else {DRAW: self.draw}
        aliases = {name: f"c{at}" for at, name in enumerate(values)}
        table = engine.table.filter(self.is_labelled)
        table = table.select(**{aliases[name]: column for name, column in values.items()})
        values = {name: table[alias] for name, alias in aliases.items()}
        if not takes_all:
            rare = [(values[LABEL] == label, rate * MODULUS) for label, rate in rates.rare.items()]
            limit = ibis.cases(*rare, else_=rates.base * MODULUS) if rare else rates.base * MODULUS
            table = table.filter(values[DRAW] < limit)
        drawer = Drawer(self.design)
        for rows in engine.select(table, values, rates.expected_rows(self.counts)):
            added = [name for name in (LABEL, DRAW) if name in values]
            batch = flat_batch(rows.drop_columns(added), "The table", TableSchema())
            draws = drawer.draw(batch.table) if takes_all else rows[DRAW].to_numpy() / MODULUS
            labelled = batch.table.append_column(LABEL, rows[LABEL].cast(pa.string()))
            yield replace(batch, table=labelled.append_column(DRAW, [draws]))


def sample_in_engine(
    engine: Engine, design: Design, join: Callable[[list[Batch]], Batch]
) -> tuple[Batch, Drawn]:
    """Count the labels and digest the table in one scan, and fetch the sample in another."""
    import ibis

    table, columns = engine.table, engine.columns
    label = _as_text(columns[design.targets[-1]])
    is_labelled = ibis.and_(*(_has_value(columns[name]) for name in design.targets))
    found = engine.records(table.filter(is_labelled).select(label).distinct().limit(design.max_classes + 1))
    labels = [text for (text,) in found]
    is_label = has_label(pa.chunked_array([labels], pa.string()), design.settings, SourceInfo())
    no_labels = [text for text, is_one in zip(labels, is_label, strict=True) if not is_one]
    are_few = len(labels) <= design.max_classes
    if are_few and no_labels:
        is_labelled &= label.notin(no_labels)
    are_classes = are_few and design.are_classes(set(labels) - set(no_labels))

    # The label is not in a row's hash, so that a row stays in the sample when its outcome arrives.
    content = hash_of({n: c for n, c in columns.items() if n not in {*design.dropped, *design.targets}})
    outcome = hash_of({name: columns[name] for name in design.targets})
    stratum = is_labelled.ifelse(label if are_classes else ANY_LABEL, ibis.null("string"))
    rows = table.select(stratum=stratum, content=content, outcome=outcome)
    copies = rows.group_by("stratum", "content").aggregate(
        n=rows.count(), cells=_mixed(rows.content + rows.outcome).sum()
    )
    totals = copies.group_by("stratum").aggregate(
        n=copies.n.sum(), most=copies.n.max(), cells=copies.cells.sum()
    )
    records = sorted(engine.records(totals), key=lambda record: str(record[0]))
    counts = {stratum: int(n) for stratum, n, _, _ in records if stratum is not None}
    n_unlabelled = sum(int(n) for stratum, n, _, _ in records if stratum is None)
    digest = hashlib.sha256(repr([(n, int(cells)) for _, n, _, cells in records]).encode()).hexdigest()[:32]

    most_together = rows_per_subject(design.size)
    key = content
    if max(most for _, _, most, _ in records) > most_together:
        key = content + ibis.row_number().over(group_by=content, order_by=outcome)
    if design.subject in columns:
        subject = _as_text(columns[design.subject])
        subject = subject.re_replace(PREFIX_PATTERN, r"\1") if design.by_prefix else subject
        sizes = table.filter(subject.notnull()).select(subject=subject).value_counts(name="n")
        is_large = subject.isin(sizes.filter(sizes.n > most_together).subject)
        key = (subject.isnull() | is_large).ifelse(key, hash_of({"subject": subject}))

    source = EngineSource(engine, design, is_labelled, label, _mixed(key), counts)
    rates = design.plan(counts)
    batch = join(list(source.read([name for name in columns if name not in design.dropped], rates)))
    n_expected = rates.expected_rows(counts)
    if not n_expected / MAX_SIZE_RATIO <= len(batch.table) <= n_expected * MAX_SIZE_RATIO:
        raise EngineError(
            f"The engine drew {len(batch.table):,} rows in place of about {n_expected:,}. If the table's "
            "rows differ from one reading to the next, store it first."
        )
    return Drawn.split(_in_fixed_order(batch, design), source, rates, counts, n_unlabelled, digest)


def _in_fixed_order(batch: Batch, design: Design) -> Batch:
    """An engine sends rows in any order, which would change the folds and the digest."""
    table = batch.table
    sortable = [f.name for f in table.schema if pa.types.is_primitive(f.type) or pa.types.is_string(f.type)]
    table = table.sort_by(
        [(name, "ascending") for name in [DRAW, *sortable] if table[name].type != pa.null()]
    )
    for name in design.dropped:  # They stayed in the engine, but `drop` must still find them.
        table = table.append_column(name, pa.nulls(len(table), pa.string()))
    return replace(batch, table=table.append_column(POSITION, [np.arange(len(table))]))


def _as_text(column: Any) -> Any:
    return column.cast("string")


def _has_value(column: Any) -> Any:
    return column.notnull() & ~column.isnan() if column.type().is_floating() else column.notnull()


def _mixed(number: Any) -> Any:
    """A whole number below MODULUS, as good as random."""
    return (number.cast("int64").hash().cast("int64") % MODULUS).abs()
