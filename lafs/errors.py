"""Errors that are shown as one message, and helpers that word them."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input, bad config or failed validation. The message names the cause and the remedy."""


class RunError(RuntimeError):
    """A failure that is not the input's fault and needs no traceback, such as a server that is down."""


def format_names(names: Iterable[object], limit: int = 5) -> str:
    """List the first few names and count the rest.

    >>> format_names("abcd", limit=2)
    "'a', 'b' and 2 more"
    """
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - limit:,} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest


def suggest(name: object, choices: Iterable[object]) -> str:
    """A sentence that offers the nearest choice, or else lists some.

    >>> suggest("targte", ["age", "target"])
    "Did you mean 'target'?"
    """
    by_folded = {str(choice).casefold(): str(choice) for choice in choices}
    if nearest := get_close_matches(str(name).casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {format_names(by_folded.values(), limit=12)}."


def check_choice(name: str, value: object, choices: Iterable[str]) -> None:
    """Raise InputError unless the argument `name` is one of the choices."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} cannot be {value!r}. {suggest(value, choices)}")
