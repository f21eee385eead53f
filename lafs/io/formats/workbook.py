"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import IO, Any
from xml.etree import ElementTree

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
MAX_TRUSTED_CELLS = 1_000_000  # of the extent that a sheet declares, which includes its formatted cells
BLOCK_BYTES = 1 << 22

_DECLARED_CORNER = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d+)"[^<>/]*>\s*<(?:\w+:)?(?:v|is|f)\b')


def read_workbook(file: File, request: ReadRequest, notes: Notes) -> Iterator[Batch]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with file.path.open("rb") as stream:  # by content, since the suffix may be wrong or gone
        book = CalamineWorkbook.from_filelike(stream)

    def load(name: str) -> Any:
        _check_extent(file, name)
        return book.get_sheet_by_name(name)

    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if request.settings.sheet:
        name = _named_sheet(request.settings.sheet, names, file)
    else:
        visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible] or names
        name = request.schema.sheet or ""
        if name not in names:
            name = _first_large_sheet(load, visible)
        if len(names) > 1:
            notes.assume("the sheet {} (--sheet)", name)

    sheet = load(name)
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


def _first_large_sheet(load: Callable[[str], Any], names: list[str]) -> str:
    """Notes, summaries and labels often come before the data, and are much smaller."""
    if len(names) == 1:
        return names[0]
    sizes = [sheet.width * sheet.height for sheet in map(load, names)]
    return next(name for name, size in zip(names, sizes, strict=True) if size >= MIN_SHEET_SHARE * max(sizes))


def _named_sheet(wanted: str, names: list[str], file: File) -> str:
    for name in names:
        if name_key(name) == name_key(wanted):
            return name
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise InputError(f"{file.name} has no sheet {wanted!r}. {suggest(wanted, names)}")


def _check_extent(file: File, name: str) -> None:
    """The parser fills the whole rectangle, so one value far from the table can exhaust the memory."""
    if file.head(2) != b"PK":
        return
    with zipfile.ZipFile(file.path) as archive:
        member = _sheet_member(archive, name)
        if member is None:
            return
        with archive.open(member) as sheet:
            declared = _DECLARED_CORNER.search(sheet.read(4096))
            if declared and _column_number(declared[1]) * int(declared[2]) <= MAX_TRUSTED_CELLS:
                return
            sheet.seek(0)
            letters, n_rows = _last_filled_corner(sheet)
    reach = f"The sheet {name!r} of {file.name}, whose values reach to {letters.decode()}{n_rows},"
    check_memory(BYTES_PER_CELL * _column_number(letters) * n_rows, reach)


def _sheet_member(archive: zipfile.ZipFile, name: str) -> str | None:
    """Return the XML file that holds a sheet, or None for the formats that have none."""
    if "xl/workbook.xml" not in archive.namelist():
        return None
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    attributes = next(sheet.attrib for sheet in sheets if sheet.get("name") == name)
    link_id = next(value for key, value in attributes.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == link_id)
    member = str(PurePosixPath("/xl", target)).lstrip("/")
    return member if member in archive.namelist() else None


def _last_filled_corner(sheet: IO[bytes]) -> tuple[bytes, int]:
    """Return the last column's letters and the last row's number, of the cells that hold a value."""
    columns = {b"A"}
    n_rows = 0
    overlap = b""
    while block := sheet.read(BLOCK_BYTES):
        if cells := _FILLED_CELL.findall(overlap + block):
            columns.update(letters for letters, _ in cells)
            n_rows = max(n_rows, max(int(row) for _, row in cells))
        overlap = block[-256:]
    return max(columns, key=_column_number), n_rows


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
