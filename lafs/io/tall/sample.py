"""Reading a table for training: whole if it is short, and else as a sample."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

import pyarrow as pa

from ...config.data import DataSettings
from ...data.sampling import rows_to_sample
from ...progress import progress
from ..batches import read_batches
from ..labels import with_labels
from ..limits import BATCH_CELLS
from ..notes import Notes
from ..request import Batch, ReadRequest, SourceInfo
from ..sources.database import is_database
from ..sources.engines import Engine, EngineError, is_engine_table, open_engine, query_engine
from ..table import join_batches, read_table
from .design import Design, Drawn
from .engine import sample_in_engine
from .stream import Stream


def read_or_sample(request: ReadRequest, settings: DataSettings, notes: Notes) -> tuple[Batch, Drawn | None]:
    """The rows, with their labels if those come from a second file, and for a sample how it was drawn."""
    if settings.labels:
        return _read_with_labels(request, settings, notes)
    if is_engine_table(request.frame) and (
        drawn := _in_engine(open_engine(request.frame), request, settings)
    ):
        return drawn

    batches = read_batches(request, notes)
    may_use_database = request.frame is None and is_database(settings)
    head: list[Batch] = []
    n_rows = 0
    for batch in batches:
        head.append(batch)
        n_rows += len(batch.table)
        size = rows_to_sample(settings.sample, batch.table.num_columns)
        # A query that ends within one batch is not run a second time.
        if may_use_database and (len(head) > 1 or n_rows > size):
            may_use_database = False
            if drawn := _in_database(head[0].table.schema, request, settings, notes):
                batches.close()
                return drawn
        if n_rows > size:
            break
    else:
        return join_batches(head, request, notes), None

    def reopen(columns: list[str]) -> Iterator[Batch]:
        return read_batches(replace(request, only_columns=tuple(columns), batch_cells=BATCH_CELLS), Notes())

    names = list(dict.fromkeys(name for batch in head for name in batch.table.column_names))
    design = Design.of(settings, int(size), names, batch.source)
    del batch
    progress.say(f"Drawing a sample of {design.size:,} rows.")
    stream = chain((head.pop(0) for _ in range(len(head))), batches)  # Each is freed once it is sampled.
    return Stream(design, reopen).sample(stream, partial(join_batches, request=request, notes=notes))


def _read_with_labels(
    request: ReadRequest, settings: DataSettings, notes: Notes
) -> tuple[Batch, Drawn | None]:
    """Pairing takes both files whole, so the sample is drawn in memory."""
    batch = read_table(replace(request, sample="all"), notes)
    table, targets = with_labels(batch, settings, request.expected_columns, notes)
    joined = Batch(
        table, replace(batch.source, targets=tuple(targets), own_columns=tuple(batch.table.column_names))
    )
    size = rows_to_sample(settings.sample, table.num_columns)
    if len(table) <= size:
        return joined, None
    stream = Stream(Design.of(settings, int(size), table.column_names, joined.source), lambda _: [joined])
    return stream.sample([joined], partial(join_batches, request=request, notes=notes))


def _in_engine(engine: Engine, request: ReadRequest, settings: DataSettings) -> tuple[Batch, Drawn] | None:
    """None if the table is to be read whole."""
    names = list(engine.columns)
    n_rows, size = engine.count(), rows_to_sample(settings.sample, len(names))
    request.check_fits(n_rows, len(names), "The table")
    if n_rows <= size:
        return None
    design = Design.of(settings, int(size), names, SourceInfo())
    progress.say(f"Drawing a sample of {design.size:,} of the {n_rows:,} rows, where the table lives.")
    return sample_in_engine(engine, design, partial(join_batches, request=request, notes=Notes()))


def _in_database(
    schema: pa.Schema, request: ReadRequest, settings: DataSettings, notes: Notes
) -> tuple[Batch, Drawn] | None:
    """None if the rows are to stream through this machine."""
    try:
        engine = query_engine(settings, schema)
        return _in_engine(engine, request, settings) if engine else None
    except EngineError as error:
        notes.add(f"All rows were read to this machine, since the database cannot sample them. {error}")
        return None
