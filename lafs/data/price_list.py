"""Reads `costs` from a CSV file. A row with a bundle puts its column in that bundle, whose fee it states.

column,cost,bundle
income,0.02,
bureau_*,0.40,bureau
score,,bureau
*,0.01,
"""

import csv
import logging
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError, format_names
from .numbers import parse_number
from .values import name_key, tidy

HEADINGS = ("column", "cost", "bundle")

logger = logging.getLogger(__name__)


def read_price_list(path: str | PathLike[str]) -> list[tuple[str, Any]]:
    """Return the entries of the same fees as a mapping. A bundle may have the name of a column."""
    rows = _read_rows(Path(path).expanduser())
    amounts = _read_amounts(rows["cost"][rows["cost"] != ""], path)
    entries: list[tuple[str, Any]] = []
    bundles: dict[str, dict[str, Any]] = {}
    for column, cost, name in rows.itertuples(index=False):
        if not column and not name:
            raise InputError(f"The price list {path} has the cost {cost!r} for no column. Name one.")
        if not name:
            if not cost:
                raise InputError(f"The price list {path} has no cost for {column!r}. Give one, or 0.")
            entries.append((column, amounts[cost]))
            continue
        if name_key(name) not in bundles:
            entries.append((name, bundles.setdefault(name_key(name), {"columns": []})))
        bundle = bundles[name_key(name)]
        bundle["columns"] += [column] if column else []
        if cost and bundle.setdefault("cost", amounts[cost]) != amounts[cost]:
            raise InputError(
                f"The price list {path} gives the bundle {name!r} two costs, {bundle['cost']:g} and {cost}. "
                "A bundle has one fee. A column's own fee goes in a row without a bundle."
            )
    for name, entry in entries:
        if isinstance(entry, dict) and "cost" not in entry:
            raise InputError(f"The price list {path} has no cost for the bundle {name!r}. Give one, or 0.")
    return entries


def _read_rows(path: Path) -> pd.DataFrame:
    """Return the cells under HEADINGS, as text."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            cells = pd.read_csv(file, sep=None, engine="python", header=None, dtype=str, na_filter=False)
    except OSError as error:
        raise InputError(f"The price list {path} in costs cannot be opened: {error.strerror}.") from None
    except (ValueError, csv.Error) as error:
        raise InputError(
            f"The price list {path} cannot be read: {error}. Save it as CSV in UTF-8, with the header first."
        ) from None
    cells = cells.fillna("").map(tidy)
    cells = cells[(cells != "").any(axis=1)]
    header = [name_key(cell) for cell in cells.iloc[0]] if len(cells) else []
    if header.count("column") != 1 or header.count("cost") != 1 or header.count("bundle") > 1:
        raise InputError(
            f"The price list {path} must start with the header column,cost or column,cost,bundle. "
            f"It starts with {format_names(header) or 'nothing'}."
        )
    if unread := [heading for heading in header if heading and heading not in HEADINGS]:
        logger.warning("In the price list %s, these are not read: %s.", path, format_names(unread))
    rows = cells.iloc[1:].set_axis(header, axis=1)
    rows = pd.DataFrame({heading: rows.get(heading, "") for heading in HEADINGS})
    return rows[(rows != "").any(axis=1)]


def _read_amounts(texts: pd.Series, path: Any) -> dict[str, float]:
    """Return each text's number. All must have one unit and one decimal mark."""
    numbers = {}
    for text in texts:
        if (number := parse_number(text)) is None:
            raise InputError(f"The price list {path} has the cost {text!r}, which is no number.")
        numbers[text] = number
    units = {number.unit for number in numbers.values()} - {""}
    if len(units) > 1:
        raise InputError(f"The price list {path} mixes the units {format_names(sorted(units))}. Use one.")
    marks = {number.mark for number in numbers.values()} - {None}
    mark = "," if marks == {","} else "."
    amounts = {}
    for text, number in numbers.items():
        amount = number.value(mark)
        if amount is None or (number.ambiguous and len(marks) != 1 and "," in text):
            raise InputError(
                f"The price list {path} has the cost {text!r}, which can be read in two ways. "
                "Write it with a decimal point and no thousands separator."
            )
        amounts[text] = amount
    return amounts
