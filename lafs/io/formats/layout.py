"""Where in a grid of cells the header is, and where the data starts."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from ...data.dates import looks_like_date
from ...data.missing import MissingTexts
from ...data.numbers import CLOCK_UNIT, is_word, parse_number
from ...data.schema import PositionalColumns
from ...data.values import TRUE_FALSE, name_key, tidy
from ...errors import InputError
from ..limits import check_width
from ..names import positional_name, unique_names
from ..notes import Notes
from ..request import ReadRequest, SourceInfo

HEAD_ROWS = 100
MAX_HEADER_ROWS = 3
MAX_JUDGED_COLUMNS = 200  # at each end of a wide table
MAX_JUDGED_ROWS = 12  # that tell a column of values from one of words
MAX_TITLE_FILL = 0.6  # the share of the table's width that a title's cells fill
MAX_DETAIL_ROWS = 20  # of export details above a narrow table
MAX_STEP_RATIO = 1.5  # between the largest and the smallest step of numeric column names
MIN_YEAR = 1900

_RULE = re.compile(r"[-=:+]*[-=]{6}[-=:+]*")  # as database shells draw below the header
_DASHES = re.compile(r"[(\[]?[-\u2013\u2014]+[)\]]?")

Row = list[str]


@dataclass(frozen=True)
class Layout:
    start: int  # the first row of data
    names: list[str]
    header_rows: int
    unnamed: frozenset[str] = frozenset()  # the columns that may be left out if they are empty

    def to_source_info(self) -> SourceInfo:
        return SourceInfo(
            header_rows=self.header_rows, label_is_last=not self.header_rows, unnamed_columns=self.unnamed
        )


@lru_cache(maxsize=4096)
def is_value(text: str) -> bool:
    """Whether a tidied text is a number, a date or a truth value."""
    return parse_number(text) is not None or looks_like_date(text) or text.lower() in TRUE_FALSE


def _is_time(text: str) -> bool:
    number = parse_number(text)
    return number.unit == CLOCK_UNIT if number else looks_like_date(text)


def find_layout(
    head: list[Row], request: ReadRequest, notes: Notes, name: str, may_have_row_names: bool = False
) -> Layout:
    """Judge by the first rows, whose cells have no spaces at the ends.

    With `may_have_row_names`, a header may lack a name for the first column, as R writes it.
    """
    settings = request.settings
    if not any(map(any, head)):
        raise InputError(f"{name} has no rows. Check the export that wrote it.")
    check_width(max(map(len, head)), name)
    grid = _Grid(head, request)
    top = grid.after_titles() if settings.skip_rows is None else grid.next_filled(0)
    count = settings.header_rows
    if count is None:
        count = grid.count_header_rows(top)
    if settings.skip_rows is None and count and grid.has_groups_above(top):
        if settings.header_rows is None:
            top -= 1
            count += 1
        elif count > 1:
            top -= 1

    if titles := sum(map(any, head[:top])):
        notes.assume(f"{titles} title line{'s' * (titles > 1)} above the table (--skip-rows)")
    if settings.header_rows is None and count > 1:
        notes.assume(f"{count} header rows (--header-rows)")
    header = head[top : top + count]
    start = min(top + count, len(head))
    if start < len(head) and _is_rule(head[start]):
        start += 1
    elif count and settings.header_rows is None and start < len(head) - 1:
        if grid.may_be_scored_units(top, start):
            raise InputError(
                f"The row below the header of {name} could hold units, or be a row to score that has no "
                f"values. Set --header-rows to {count + 1} if it holds units, or else to {count}."
            )
        if grid.is_dashes(start):
            notes.assume("that the dashes below the header are no data (--header-rows)")
            start += 1
    body = [row for row in head[start:] if any(row)]
    if not count:
        return _headerless_layout(start, body, request, notes, name)
    names = _uncommented(_merged(header), body, grid.expected)
    if may_have_row_names and len(names) > 1 and body and all(len(row) == len(names) + 1 for row in body):
        distinct = len({row[0] for row in body}) == len(body)
        names = ["", *names] if distinct and any(row[-1] for row in body) else names
    unique = unique_names(names)
    unnamed = frozenset(given for given, written in zip(unique, names, strict=True) if not written)
    if renamed := [given for given, written in zip(unique, names, strict=True) if written not in ("", given)]:
        notes.add("Numbered the repeated column names: {}.", *renamed)
    return Layout(start, unique, header_rows=count, unnamed=unnamed)


def _is_rule(row: Row) -> bool:
    return bool(_RULE.fullmatch("".join(row))) and max(map(len, row)) > 1


def _extent(row: Row) -> int:
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell), 0)


def _usual_length(rows: list[Row]) -> int:
    return Counter(map(len, reversed(rows))).most_common(1)[0][0]


def _headerless_layout(start: int, body: list[Row], request: ReadRequest, notes: Notes, name: str) -> Layout:
    n_filled = max(map(_extent, body))
    width = max(n_filled, _usual_length(body))
    if request.settings.header_rows is None:
        notes.assume(f"no header, so the columns are c1 to c{width} (--header-rows)")
    if trained := request.schema.positional_columns:
        return Layout(start, _names_as_trained(trained, n_filled, width, name), header_rows=0)
    names = [positional_name(position) for position in range(width)]
    return Layout(start, names, header_rows=0, unnamed=frozenset(names[n_filled:]))


def _names_as_trained(trained: PositionalColumns, n_filled: int, width: int, name: str) -> list[str]:
    """Rows to score often come without their label, which shifts the columns after it."""
    with_labels = [positional_name(position) for position in range(trained.width)]
    without_labels = [column for column in with_labels if column not in trained.labels]
    for names in (with_labels, without_labels):
        if n_filled <= len(names) <= width:
            return names
    raise InputError(
        f"{name} has no header and {width} columns, but the model's training table had {trained.width}. "
        "Give the same columns, with or without the label, or add a header with the names c1, c2, ..."
    )


def _merged(header: list[Row]) -> Row:
    """The most telling row gives the names. The others only tell repeated names apart."""
    width = max(map(len, header))
    rows = [[tidy(cell) for cell in row] + [""] * (width - len(row)) for row in header]
    # Names stand above their units, but below their groups.
    whole = [row for row in rows if len(set(row) - {""}) == width]
    main = whole[0] if whole else max(reversed(rows), key=lambda row: len(set(row) - {""}))
    counts = Counter(main)
    for row in rows[: rows.index(main)]:  # a merged cell has its text in its first column only
        for position in range(1, width):
            row[position] = row[position] or (row[position - 1] if main[position] else "")
    return [
        name if name and counts[name] == 1 else " ".join(row[at] for row in rows if row[at])
        for at, name in enumerate(main)
    ]


def _uncommented(names: Row, body: list[Row], expected: set[str]) -> Row:
    """`numpy.savetxt` writes the header as a comment."""
    if names[0] == "#" and body and _usual_length(body) == len(names) - 1:
        return names[1:]
    bare = names[0].lstrip("# ")
    return [bare, *names[1:]] if name_key(bare) in expected and name_key(names[0]) not in expected else names


class _Grid:
    """The first rows of a file, with tests of what each row is."""

    def __init__(self, head: list[Row], request: ReadRequest) -> None:
        self.rows = head
        self.expected = {
            name_key(name) for name in request.expected_columns if _is_time(name) or not is_value(name)
        }
        self.trained_with_header = request.schema.has_header
        self.trained_header_rows = request.schema.header_rows
        self.trained_types = {name_key(name): to for name, to in request.schema.column_types.items()}
        self.is_category = request.is_category
        self.missing = MissingTexts(request.missing).among_values
        filled = [row for row in head if any(row)]
        self.body = filled[len(filled) // 2 :]
        self.length = _usual_length(self.body)
        self.width = max(map(_extent, self.body))
        judged = [at for at in range(self.width) if min(at, self.width - at) <= MAX_JUDGED_COLUMNS]
        self.value_columns: list[int] = []  # columns of numbers or dates
        self.word_columns: list[int] = []
        for at in judged:
            cells = [self.cell(row, at) for row in self.body[-MAX_JUDGED_ROWS:]]
            cells = [cell for cell in cells if cell]
            if cells:
                mostly_values = 2 * sum(map(is_value, cells)) > len(cells)
                (self.value_columns if mostly_values else self.word_columns).append(at)

    def cell(self, row: Row, at: int) -> str:
        return tidy(row[at]) if at < len(row) and row[at].lower() not in self.missing else ""

    def next_filled(self, start: int) -> int:
        return next((at for at in range(start, len(self.rows)) if any(self.rows[at])), len(self.rows))

    def after_titles(self) -> int:
        """Titles, comments and export details are narrower than the table and are followed by its header."""
        first = top = self.next_filled(0)
        while top < len(self.rows) and self.is_narrow(top):
            top = self.next_filled(top + 1)
        if top < len(self.rows) and self.is_header(top) and not any(map(self.is_data, range(first, top))):
            return top
        # With no header to confirm it, only lone texts count: other narrow rows are data with missing values.
        top = first
        while top < len(self.rows) - 1 and self.is_remark(self.rows[top]):
            top = self.next_filled(top + 1)
        return top if top < len(self.rows) else first

    def is_remark(self, row: Row) -> bool:
        lone = _extent(row) == 1 < self.width and bool(self.cell(row, 0)) and not is_value(row[0])
        return lone and (len(row) == 1 or 0 in self.value_columns)

    def is_narrow(self, at: int) -> bool:
        row = self.rows[at]
        filled = sum(map(bool, row))
        if row[0].startswith("#") and (len(row) != self.length or self.is_remark(row)):
            return not (row[0] == "#" and len(row) == self.length + 1 and self.is_last_comment(at))
        if filled < MAX_TITLE_FILL * self.width and not (filled == 1 and self.width == 2 and not row[0]):
            return True
        # In a table of three or four columns, "Exported by,Ann" is recognised by the empty row below it.
        for below in self.rows[at : at + MAX_DETAIL_ROWS]:
            if not any(below) or _extent(below) >= self.width:
                return not any(below)
        return False

    def is_last_comment(self, at: int) -> bool:
        """Whether a comment with one word for each column names them, rather than the row below it."""
        below = self.rows[at + 1 : at + 2]
        return bool(below and below[0]) and is_value(below[0][0]) and not self.names_over_values(at + 1)

    def is_data(self, at: int) -> bool:
        """A narrow row that is no title: it has full length, and values where the table has them."""
        row = self.rows[at]
        return (
            len(row) == self.length
            and 0 in self.value_columns
            and is_value(self.cell(row, 0))
            and any(row[1:])
        )

    def recurs(self, at: int, column: int) -> bool:
        row = self.rows[at]
        return any(
            other[column : column + 1] == [row[column]] and other != row for other in self.rows[at + 1 :]
        )

    def names_over_values(self, at: int) -> list[str]:
        """The row's words that stand above numbers or dates, and not among them."""
        cells = [(column, self.cell(self.rows[at], column)) for column in self.value_columns]
        return [
            cell
            for column, cell in cells
            if (any(map(str.isalpha, cell)) or _is_time(cell))
            and not self.is_like_below(cell, column)
            and not self.recurs(at, column)
        ]

    def is_like_below(self, cell: str, column: int) -> bool:
        """A value, except that "1st", "30 days" or "2021Q1" above bare numbers is a name."""
        if _is_time(cell):
            return any(_is_time(self.cell(row, column)) for row in self.body)
        number = parse_number(cell)
        if number and is_word(number.unit):
            return any(self.cell(row, column).endswith(number.unit) for row in self.body)
        return is_value(cell)

    def count_values(self, at: int) -> int:
        cells = [(column, self.cell(self.rows[at], column)) for column in self.value_columns]
        return sum(
            self.is_like_below(cell, column) if _is_time(cell) else is_value(cell) for column, cell in cells
        )

    def has_expected_name(self, at: int) -> bool:
        return not self.expected.isdisjoint(map(name_key, self.rows[at]))

    def is_header(self, at: int) -> bool:
        row = self.rows[at]
        if self.trained_with_header is False:  # C1 may be a category, but a header has no values.
            return self.expected <= set(map(name_key, row)) and not any(map(is_value, row))
        if self.has_expected_name(at):
            return True
        if self.trained_with_header:
            return True
        names = len(self.names_over_values(at))
        values = self.count_values(at)
        worded = [column for column in self.word_columns if self.cell(row, column)]
        new_words = 2 * sum(self.recurs(at, column) for column in worded) <= len(worded) > 0
        if names and (names >= values or new_words):
            return True
        if values:
            return _counts_up(row) and not any(map(_counts_up, self.rows[at + 1 : at + 3]))
        return new_words

    def count_header_rows(self, top: int) -> int:
        if not self.is_header(top):
            return 0
        count = 1
        while (
            count < MAX_HEADER_ROWS
            and top + count < len(self.rows) - 1
            and self.continues_header(top + count)
            and not self.is_row_to_score(top, top + count)
        ):
            count += 1
        return count

    def continues_header(self, at: int) -> bool:
        """A row of units, or of names below group names. A first row with one invalid value is data."""
        row = self.rows[at]
        names = self.names_over_values(at)
        worded = [column for column in self.word_columns if self.cell(row, column)]
        if self.count_values(at):
            return False
        if any(self.recurs(at, column) for column in worded):
            return False
        return len(names) > 1 or (len(names) == 1 and (not worded or names[0][0] in "(["))

    def is_row_to_score(self, top: int, at: int) -> bool:
        """Whether a row that looks like more of the header is data, going by what a model knows.

        Where that is in doubt it is data: an invalid value is an error, but a lost row is easily missed.
        """
        names = {column: name_key(cell) for row in self.rows[top:at] for column, cell in enumerate(row)}
        if not self.trained_types or not self.expected <= set(names.values()):
            return False  # Either no model reads the table, or the names are still to come.
        not_categories = [
            c for c in self.value_columns if self.trained_types.get(names.get(c, "")) != "category"
        ]
        units = [cell for column in not_categories if (cell := self.cell(self.rows[at], column))]
        if not units:
            return True
        if all(unit[0] in "([" for unit in units):
            return False
        if self.trained_header_rows is None:  # A model of format 1 did not record it.
            return len(units) == 1
        return at - top >= self.trained_header_rows

    def is_dashes(self, at: int) -> bool:
        """A row of units for columns that have none."""
        others = [cell for cell in self.rows[at] if not _DASHES.fullmatch(cell)]
        return len(others) < len(self.rows[at]) and all(cell.lower() in self.missing for cell in others)

    def may_be_scored_units(self, top: int, at: int) -> bool:
        """Whether a model would score a row without an error, although it may hold units."""
        if not self.trained_types:
            return False
        row = self.rows[at]
        if self.is_dashes(at):  # It may be data where dashes stand for missing values too.
            return any(_DASHES.fullmatch(cell) for below in self.rows[at + 1 :] for cell in below)
        filled = [column for column in range(len(row)) if self.cell(row, column)]
        if any(is_value(self.cell(row, column)) or self.recurs(at, column) for column in filled):
            return False
        names = [(column, name) for above in self.rows[top:at] for column, name in enumerate(above)]
        if any(column in filled and self.is_category(name, row[column]) for column, name in names):
            return False
        units = set(filled).intersection(self.value_columns)
        used = {column for column, name in names if name_key(name) in self.trained_types}
        return bool(units) and used.isdisjoint(units)

    def has_groups_above(self, top: int) -> bool:
        above = self.rows[top - 1] if top else []
        return sum(map(bool, above)) > 1 and any(above[2:]) and not above[0].startswith("#")


def _counts_up(row: Row) -> bool:
    """Names such as 0, 1, 2 or years or wavelengths rise in even steps."""
    numbers = [number.value(".") or 0 for cell in row[:MAX_JUDGED_COLUMNS] if (number := parse_number(cell))]
    steps = [after - before for before, after in pairwise(numbers)]
    if len(steps) < 2 or min(steps) <= 0:
        return False
    if len(steps) < 4:
        return set(steps) == {1} and (numbers[0] == 0 or numbers[0] > MIN_YEAR or len(numbers) < len(row))
    return max(steps) <= MAX_STEP_RATIO * min(steps)
