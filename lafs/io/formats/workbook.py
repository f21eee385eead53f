"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...data.values import name_key
from ...errors import InputError, suggest
from ..arrays import cell_text, table_of_rows
from ..limits import check_memory
from ..notes import Notes
from ..request import Batch, ReadRequest
from ..sources.files import File
from .layout import HEAD_ROWS, find_layout

MIN_SHEET_SHARE = 0.25  # of the largest sheet's cells, for a sheet to be taken for the data
BYTES_PER_CELL = 64


def read_workbook(file: File, request: ReadRequest, notes: Notes) -> Iterator[Batch]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    _check_extent(file)
    with file.path.open("rb") as stream:  # by content, since the suffix may be wrong or gone
        book = CalamineWorkbook.from_filelike(stream)
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if request.settings.sheet:
        name = _named_sheet(request.settings.sheet, names, file)
    else:
        visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible] or names
        name = request.schema.sheet or ""
        if name not in names:
            name = _first_large_sheet(book, visible)
        if len(names) > 1:
            notes.assume("the sheet {} (--sheet)", name)

    sheet = book.get_sheet_by_name(name)
    skipped = request.settings.skip_rows
    rows = sheet.to_python(skip_empty_area=True)
    rows = rows[max(0, skipped - sheet.start[0]) :] if skipped and sheet.start else rows
    head = [[_written(cell) for cell in row] for row in rows[:HEAD_ROWS]]
    layout = find_layout(head, request, notes, f"The sheet {name!r} of {file.name}")
    body = [
        [None if cell == "" else cell for cell in row[: len(layout.names)]] for row in rows[layout.start :]
    ]
    other_sheets = tuple(other for other in names if other != name)
    source = replace(layout.to_source_info(), sheet=name, other_sheets=other_sheets)
    if body:
        yield Batch(table_of_rows(body, layout.names), source)


def _written(cell: object) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else cell_text(cell).strip()


def _first_large_sheet(book: Any, names: list[str]) -> str:
    """Notes, summaries and labels often come before the data, and are much smaller."""
    if len(names) == 1:
        return names[0]
    sizes = [sheet.width * sheet.height for sheet in map(book.get_sheet_by_name, names)]
    return next(name for name, size in zip(names, sizes, strict=True) if size >= MIN_SHEET_SHARE * max(sizes))


def _named_sheet(wanted: str, names: list[str], file: File) -> str:
    for name in names:
        if name_key(name) == name_key(wanted):
            return name
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise InputError(f"{file.name} has no sheet {wanted!r}. {suggest(wanted, names)}")


def _check_extent(file: File) -> None:
    """The parser fills the whole rectangle, so one cell far from the table can exhaust the memory."""
    if file.head(2) != b"PK":
        return
    with zipfile.ZipFile(file.path) as archive:
        for member in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", member):
                with archive.open(member) as sheet:
                    corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
                if corner:
                    width = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
                    reach = f"{file.name}, whose cells reach to {(corner[1] + corner[2]).decode()},"
                    check_memory(BYTES_PER_CELL * width * int(corner[2]), reach)
