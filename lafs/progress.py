"""Telling the user, on standard error, how a run is getting on."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

_SECONDS_BETWEEN_LINES = 10


def printable(text: object) -> str:
    """Users' text with control characters spelled out, so that it cannot steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in str(text))


def format_duration(seconds: float) -> str:
    """An estimate, no more exact than it deserves.

    >>> format_duration(1), format_duration(42), format_duration(200), format_duration(9000)
    ('5 s', '45 s', '3 min', '2.5 h')
    """
    if seconds < 90:
        return f"{5 * max(1, math.ceil(seconds / 5))} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"


class Reporter:
    def __init__(self) -> None:
        self.console = Console(
            stderr=True, force_jupyter=False, markup=False, highlight=False, emoji=False, soft_wrap=True
        )

    def say(self, text: str) -> None:
        self.console.print(printable(text), style="dim")

    def warn(self, text: str) -> None:
        self.console.print(f"Warning: {printable(text)}", style="yellow")

    @contextmanager
    def counting(self, total: int) -> Iterator[Callable[[str], None]]:
        """Yield a function to call with each finished task's label: a bar on a terminal, else a few lines."""
        columns = (
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
        )
        on_terminal = self.console.file.isatty()  # A notebook asks for colour, but cannot redraw a bar.
        with Progress(*columns, console=self.console, transient=True, disable=not on_terminal) as bar:
            counter = bar.add_task("", total=total)
            began = last_line = time.monotonic()

            def advance(label: str) -> None:
                nonlocal last_line
                bar.update(counter, advance=1, description=label)
                if not on_terminal and total > 1 and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                    self.say(f"{bar.tasks[0].completed:.0f} of {total} tasks done ({label}).")
                    last_line = time.monotonic()

            yield advance
            if last_line > began:  # So that the log does not end on a partial count.
                self.say(f"{bar.tasks[0].completed:.0f} of {total} tasks done.")


progress = Reporter()
