"""Rows that exports add to a CSV file or a sheet: repeated headers, totals and footers."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..data.values import name_key
from .arrays import as_text, blanks_as_nulls, has_data, is_number, is_text, stack
from .notes import Notes
from .request import Batch, ReadRequest

MAX_FOOTER_ROWS = 5
MIN_ROWS_WITH_FOOTER = 3
MAX_HEADER_CELLS_COMPARED = 5
MAX_QUOTED_CHARACTERS = 60

_TOTAL = re.compile(r"(grand |sub)?totals?|sum|summe|gesamt|average|mean")
_SCIENTIFIC = re.compile(r"\s*[+-]?[\d.,]+[eE][+-]?\d+\s*")


class ExtraRowFilter:
    """Leaves out the extra rows of a table's files, batch by batch, and names them in the notes."""

    def __init__(self, request: ReadRequest, notes: Notes) -> None:
        self._request = request
        self._notes = notes
        self._n_read = 0
        self._n_passed = 0
        self._repeated_headers: list[int] = []  # row numbers

    def filter_file(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Yield one file's batches. The last ones are held back until it is clear that they end it."""
        held: list[Batch] = []
        for batch in batches:
            if not batch.source.is_grid:
                yield batch
                continue
            held.append(self._without_repeated_header(batch))
            if len(held) > 2 and has_data(held[-1].table).sum() > MAX_FOOTER_ROWS:
                yield from map(self._counted, held[:-2])
                held = held[-2:]
        if held:
            end = stack([batch.table for batch in held])
            yield self._counted(replace(held[-1], table=self._without_footer(end)))

    def note_repeated_headers(self) -> None:
        if self._repeated_headers:
            self._notes.add(
                f"Left out the header where it repeats ({len(self._repeated_headers):,} of the rows, "
                f"first data row {self._repeated_headers[0]:,})."
            )

    def _counted(self, batch: Batch) -> Batch:
        self._n_passed += len(batch.table)
        return batch

    def _without_repeated_header(self, batch: Batch) -> Batch:
        """Files that were joined end to end keep their headers."""
        first_number = self._n_read + 1
        self._n_read += len(batch.table)
        repeats = _repeats_header(batch)
        if not repeats.any():
            return batch
        self._repeated_headers += (np.flatnonzero(repeats) + first_number).tolist()
        return replace(batch, table=batch.table.filter(~repeats))

    def _without_footer(self, table: pa.Table) -> pa.Table:
        for _ in range(MAX_FOOTER_ROWS):
            table = _without_blank_end(table)
            if not len(table) or self._n_passed + len(table) < MIN_ROWS_WITH_FOOTER:
                break
            last = len(table) - 1
            caption = find_caption(table, last)
            if caption is None:
                break
            name, text = caption
            is_in_other_rows = pc.sum(pc.equal(table[name], text)).as_py() > 1
            if is_in_other_rows or self._request.is_category(name, text):
                break
            self._notes.add("Left out the row {} below the table.", text[:MAX_QUOTED_CHARACTERS])
            table = table.slice(0, last)
        return table


def _without_blank_end(table: pa.Table) -> pa.Table:
    """Leave out the last rows if their cells are empty, or hold spaces only."""
    is_filled = np.zeros(len(table), bool)
    for column in table.itercolumns():
        if is_text(column.type):
            column = blanks_as_nulls(pc.utf8_trim_whitespace(column))
        is_filled |= column.is_valid().to_numpy()
        if is_filled[-1:].all():
            return table
    return table.slice(0, len(np.trim_zeros(is_filled, "b")))


def _repeats_header(batch: Batch) -> np.ndarray:
    """(n,) True for each row whose first cells are the columns' names."""
    table = batch.table
    named = [name for name in table.column_names if name not in batch.source.unnamed_columns]
    named = named[:MAX_HEADER_CELLS_COMPARED]
    # A name such as 2019 may have been parsed as a number, but one with letters only fits in text.
    with_letters = [name for name in named if _has_letters(name)]
    can_repeat = with_letters and all(is_text(table[name].type) for name in with_letters)
    repeats = np.full(len(table), bool(batch.source.has_header and can_repeat))
    for name in sorted(named, key=_has_letters, reverse=True):
        if repeats.any():
            cells = pc.utf8_ltrim(pc.utf8_trim_whitespace(as_text(table[name])), "\ufeff")
            repeats &= pc.equal(cells, name).fill_null(False).to_numpy()
    return repeats


def find_caption(table: pa.Table, row: int) -> tuple[str, str] | None:
    """If a row is a remark or a row of totals, return the column's name and the text of its first cell."""
    filled = (name for name in table.column_names if table[name][row].is_valid)
    name = next(filled, None)
    if name is None or table.num_columns < 2:
        return None
    text = table[name][row].as_py()
    if not isinstance(text, str) or not _has_letters(text):
        return None
    others = [(table[other], table[other][row].as_py()) for other in filled]
    stands_alone = not others and table.num_columns > 2 and table[0][row].is_valid
    is_remark = stands_alone and " " in text.strip()
    # Totals are numbers, which tells them from a record that happens to be called Total.
    is_total = _TOTAL.fullmatch(name_key(text).rstrip(":")) and all(_is_figure(*cell) for cell in others)
    return (name, text) if is_remark or is_total else None


def _is_figure(column: pa.ChunkedArray, cell: object) -> bool:
    return is_number(column.type) or not _has_letters(str(cell)) or bool(_SCIENTIFIC.fullmatch(str(cell)))


def _has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))
