"""The rows of any source as Arrow batches. Training and prediction both read through here."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace

import pyarrow as pa

from ..config.data import is_bundled
from ..data.sampling import rows_to_sample
from ..data.values import name_key
from ..errors import InputError, format_names
from .extra_rows import ExtraRowFilter
from .formats.columnar import flat_batch, read_bundled
from .formats.detection import read_file
from .formats.frames import read_frame
from .notes import Notes
from .request import Batch, ReadRequest
from .sources.database import is_database, read_query
from .sources.delta import is_delta_table, read_delta
from .sources.engines import is_engine_table, open_engine
from .sources.files import File, open_files


def read_batches(request: ReadRequest, notes: Notes) -> Generator[Batch, None, None]:
    """Yield the rows of data in order. A batch may be empty, and may lack columns that other files have."""
    n_rows = 0
    with closing(_read_source(request, notes)) as batches:
        for batch in batches:
            # Most formats have made an estimate by now. This is for those that cannot, such as a query.
            if n_rows < rows_to_sample(request.sample, batch.table.num_columns):
                n_rows += len(batch.table)
                request.check_fits(
                    n_rows, batch.table.num_columns, "The part of the table that is read so far"
                )
            yield batch


def _read_source(request: ReadRequest, notes: Notes) -> Generator[Batch, None, None]:
    settings = request.settings
    if is_engine_table(request.frame):
        engine = open_engine(request.frame)
        columns = engine.needed(request.needs, request.only_columns or ()) or engine.columns
        unread = tuple(name for name in engine.columns if name not in columns)
        for table in engine.select(engine.table, columns, engine.count()):
            batch = flat_batch(table, "The frame", request.schema)
            yield replace(batch, source=replace(batch.source, unread_columns=unread))
    elif request.frame is not None:
        yield read_frame(request, notes)
    elif is_bundled(settings.data):
        yield Batch(read_bundled(settings.data))
    elif is_database(settings):
        yield from map(Batch, read_query(settings))
    elif is_delta_table(settings.data):
        for table in read_delta(settings.data, notes):
            yield flat_batch(table, "The Delta Lake table", request.schema)
    else:
        yield from _read_files(request, notes)


def _read_files(request: ReadRequest, notes: Notes) -> Iterator[Batch]:
    extra_rows = ExtraRowFilter(request, notes)
    aligner = _ColumnAligner(notes)
    for file in open_files(request, notes):
        for batch in extra_rows.filter_file(read_file(file, request, notes)):
            table = _with_partitions(batch.table, file)
            if file.is_only_file:
                yield Batch(table, batch.source)
            else:
                yield aligner.align(Batch(table, replace(batch.source, is_only_source=False)))
    extra_rows.note_repeated_headers()


def _with_partitions(table: pa.Table, file: File) -> pa.Table:
    """Add a column for each folder such as year=2024."""
    for key, value in file.partitions.items():
        if key not in table.column_names:
            cell = None if value == "__HIVE_DEFAULT_PARTITION__" else value
            table = table.append_column(key, pa.repeat(pa.scalar(cell, pa.string()), len(table)))
    return table


class _ColumnAligner:
    """Gives a column one name in all files, where its case differs, and refuses unrelated files."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._first_names: set[str] = set()
        self._by_folded: dict[str, str] = {}
        self._unnamed: set[str] = set()

    def align(self, batch: Batch) -> Batch:
        if not len(batch.table):
            return batch
        names = [*batch.table.column_names, *batch.source.unread_columns]
        self._unnamed |= batch.source.unnamed_columns
        if not self._first_names:
            self._first_names = set(names)
            self._by_folded = {name_key(name): name for name in names}
        own_names = set(names)
        if own_names == self._first_names:
            return batch
        aligned = [self._common_name(name, own_names) for name in names]
        differing = sorted(self._first_names.symmetric_difference(aligned) - self._unnamed)
        if len(differing) > len(self._first_names.intersection(aligned)):
            raise InputError(
                f"The files are not parts of one table: only some have {format_names(differing)}. "
                "Name one file, or use a pattern such as sales-*.csv."
            )
        if differing:
            self._notes.add(
                "Only some of the files have {}; in the others the values are missing.", *differing
            )
        return replace(batch, table=batch.table.rename_columns(aligned[: batch.table.num_columns]))

    def _common_name(self, name: str, own_names: set[str]) -> str:
        earlier = self._by_folded.setdefault(name_key(name), name)
        return name if earlier in own_names or name in self._first_names else earlier
