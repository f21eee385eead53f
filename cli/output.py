"""Text for the terminal. Results go to standard output; everything else goes to standard error."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..progress import printable


def show(text: object = "", style: str | None = None) -> None:
    Console(soft_wrap=True).print(Text(printable(text), style or ""))


def show_json(content: dict[str, Any]) -> None:
    print(json.dumps(content, allow_nan=False))


def show_table(
    columns: Sequence[str],
    rows: Sequence[Sequence[object]],
    *,
    left: Sequence[int] = (0,),
    bold: int | None = None,
) -> None:
    """Columns are right-aligned, except those at the positions in `left`."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, column in enumerate(columns):
        table.add_column(Text(column), justify="left" if position in left else "right", overflow="fold")
    for index, row in enumerate(rows):
        table.add_row(*(Text(printable(cell)) for cell in row), style="bold green" if index == bold else None)
    console = Console()
    (console if console.is_terminal else Console(width=1000)).print(table)


@contextmanager
def stdout_reserved() -> Iterator[None]:
    """Send what libraries print to standard error."""
    with redirect_stdout(sys.stderr):
        yield
