"""Column names: making them unique, and finding the one that a user means."""

from collections.abc import Iterable

from ..data.values import name_key
from ..errors import InputError, format_names, suggest


def positional_name(position: int) -> str:
    return f"c{position + 1}"


def unique_names(names: Iterable[str]) -> list[str]:
    """Name the nameless by position, and number repeats.

    >>> unique_names(["a", "", "a", "a_2"])
    ['a', 'c2', 'a_3', 'a_2']
    """
    names = list(names)
    given = set(names)
    unique: dict[str, None] = {}
    counts: dict[str, int] = {}
    for position, name in enumerate(names):
        base = candidate = name or positional_name(position)
        while candidate in unique or (candidate != name and candidate in given):
            counts[base] = counts.get(base, 1) + 1
            candidate = f"{base}_{counts[base]}"
        unique[candidate] = None
    return list(unique)


def find_column(name: str, columns: Iterable[str], role: str = "column") -> str | None:
    """The column called `name`, ignoring case and spacing where that leaves no doubt."""
    columns = list(columns)
    if name in columns:
        return name
    folded = name_key(name)
    matches = [column for column in columns if name_key(column) == folded]
    if len(matches) > 1:
        raise InputError(f"The {role} {name!r} could be {format_names(matches)}. Give its exact spelling.")
    return matches[0] if matches else None


def resolve_column(name: str, columns: Iterable[str], role: str) -> str:
    """Like `find_column`, but a missing column is an error. `role` is the setting that named it.

    >>> resolve_column("churn", ["id", "Churn"], "target")
    'Churn'
    """
    columns = list(columns)
    if (found := find_column(name, columns, role)) is None:
        raise InputError(f"The table has no column {name!r} (given as {role}). {suggest(name, columns)}")
    return found


def match_columns(names: Iterable[str], columns: Iterable[str]) -> dict[str, str]:
    """Return the column for each name that has one. A column with an exact match serves no other name."""
    names = list(names)
    columns = list(columns)
    exact = set(names).intersection(columns)
    others = [column for column in columns if column not in exact]
    found = {name: name if name in exact else find_column(name, others) for name in names}
    return {name: column for name, column in found.items() if column is not None}


def require_columns(names: Iterable[str], columns: Iterable[str]) -> None:
    """Raise one InputError for all of a model's columns that are absent."""
    names = list(names)
    columns = list(columns)
    found = match_columns(names, columns)
    if absent := [name for name in names if name not in found]:
        others = [column for column in columns if column not in found]
        hint = f" {suggest(absent[0], others)}" if others else ""
        raise InputError(
            f"The table lacks columns that the model needs: {format_names(absent, limit=20)}.{hint}"
        )
