"""Finding the target's columns, in the table or beside it, and making a Target of them."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..config.data import DataSettings, ReadSettings, is_url
from ..data.column_types import column_type_of
from ..data.target import Target, parse_target
from ..errors import InputError, format_names, suggest
from .arrays import as_text, is_text
from .context import Context
from .inference.cells import BOOLEANS, GAPS, MISSING
from .inference.numbers import parse_number
from .names import find_column, fold, resolve_column, tidy
from .sources.credentials import expand
from .table import read_table

USUAL_TARGETS = ("target", "label", "class", "y")
_EVENTS = BOOLEANS | {"yes": True, "no": False, "y": True, "n": False, "dead": True, "alive": False}
_EVENTS |= {"event": True, "censored": False, "died": True, "deceased": True, "living": False}


def with_labels(table: pa.Table, settings: DataSettings, context: Context) -> tuple[pa.Table, list[str]]:
    """The table with the target's columns, and their names: one, or time and event."""
    if not settings.labels:
        return table, _target_columns(table.column_names, settings, context, context.label_last)
    inner = Context(_label_settings(settings, context), context.wanted)
    labels = read_table(inner)
    if inner.headerless:
        many = labels.num_columns > 1
        labels = labels.rename_columns(
            [f"target{at + 1 if many else ''}" for at in range(labels.num_columns)]
        )
    context.other_sheets = []  # --labels has settled where the target is
    key = _shared_key(table, labels, settings)
    others = [
        name for name in labels.column_names if not (key and name == key[1]) and name not in inner.unnamed
    ]
    targets = (
        others if len(others) == 1 and not settings.target else _target_columns(others, settings, context)
    )
    if key:
        rows = pc.index_in(_key_text(table[key[0]]), _key_text(labels[key[1]]), skip_nulls=True)
        labels = labels.take(rows)
        context.assume("labels matched to rows by {} (--id)", key[0])
    elif len(labels) != len(table):
        raise InputError(
            f"The table has {len(table):,} rows but the labels have {len(labels):,}. "
            "Give one label for each row under a header, or an id column in both to match them by."
        )
    roles = [(settings.group or "").removesuffix(":prefix"), settings.order_by, settings.weight]
    extra = [found for role in roles if role and (found := find_column(role, others))]
    for name in dict.fromkeys(targets + extra):
        if twin := find_column(name, table.column_names):  # else the target would be its own feature
            table = table.drop_columns(twin)
        table = table.append_column(name, labels[name])
    return table, targets


def _label_settings(settings: DataSettings, context: Context) -> ReadSettings:
    location = settings.labels or ""
    is_file = is_url(expand(location)) or Path(expand(location)).expanduser().is_file()
    if "sheet" in context.reading and not is_file and not re.search(r"[/\\]", location):
        return ReadSettings(data=settings.data, sheet=location)
    return ReadSettings(data=location, encoding=settings.encoding)


def _key_text(column: pa.ChunkedArray) -> pa.Array:
    return pc.utf8_trim_whitespace(as_text(column)).combine_chunks()


def _shared_key(table: pa.Table, labels: pa.Table, settings: DataSettings) -> tuple[str, str] | None:
    """A column of both tables that names each label's row."""
    for name in labels.column_names if labels.num_columns > 1 else ():
        twin = find_column(name, table.column_names)
        if twin is None or (settings.id and fold(settings.id) != fold(name)):
            continue
        keys = _key_text(labels[name]).drop_null()
        if len(keys.unique()) == len(keys) > 0 and fold(name) != fold(settings.target or ""):
            return twin, name
        if settings.id or not _key_text(table[twin]).equals(_key_text(labels[name])):
            raise InputError(
                f"{name!r} is in the table and in the labels, but its values repeat in the labels. "
                "Give each row one label, and name the column that matches them with --id."
            )
    return None


def _target_columns(
    names: list[str], settings: DataSettings, context: Context, last: bool = False
) -> list[str]:
    usual = settings.target or next(filter(None, (find_column(name, names) for name in USUAL_TARGETS)), None)
    survival = settings.task == "survival" or settings.time or settings.event
    if not (survival or usual) and settings.task == "auto" and {"time", "event"} <= set(map(fold, names)):
        context.assume("survival, from the columns time and event (--target)")
        survival = True
    if survival:
        if settings.task not in ("auto", "survival"):
            raise InputError(f"--time and --event are for survival, not for {settings.task}.")
        event = settings.event and resolve_column(settings.event, names, "--event")
        target = settings.target and resolve_column(settings.target, names, "--target")
        if settings.time and not event:
            event = target
        time = settings.time or (target if target and target != event else "time")
        return [resolve_column(time, names, "--time"), resolve_column(event or "event", names, "--event")]
    if settings.target:
        if context.headerless and not find_column(settings.target, names):
            raise InputError(
                f"The table has no column {settings.target!r}: it seems to have no header, so its columns "
                f"are {names[0]} to {names[-1]}. Name one of those, or set --header-rows 1."
            )
        if context.other_sheets and not find_column(settings.target, names):
            raise InputError(
                f"The sheet {context.reading['sheet']!r} has no column {settings.target!r} (given as "
                f"--target). {suggest(settings.target, names)}{_on_other_sheets(context)}"
            )
        return [resolve_column(settings.target, names, "--target")]
    if not (usual or last):
        raise InputError(
            "Name the column to predict with --target, or for survival with --time and --event. "
            f"{suggest('', names)}{_on_other_sheets(context)}"
        )
    if usual != "target":
        context.assume("the target {} (--target)", usual or names[-1])
    return [usual or names[-1]]


def _on_other_sheets(context: Context) -> str:
    sheets = format_names(context.other_sheets)
    return f" If it is on another sheet ({sheets}), set --labels or --sheet." if context.other_sheets else ""


def is_labelled(column: pa.ChunkedArray, settings: DataSettings) -> np.ndarray:
    """(n,) False where the label is missing."""
    if pa.types.is_nested(column.type):
        raise InputError("The target holds lists. Give one label in each row.")
    texts = pc.utf8_trim_whitespace(as_text(column)).fill_null("")
    told = ["", *(settings.missing or MISSING)]
    missing = pc.is_in(texts, pa.array([*told, *(f"{code}.0" for code in told if code)]))
    gaps = pc.or_(missing, pc.is_in(pc.utf8_lower(texts), pa.array(GAPS)))
    # Beside 0 and 1 "unknown" is no class, but beside "mild" and "severe" "none" is.
    others = texts.filter(pc.invert(gaps)).unique()[:200].to_pylist()
    return ~(gaps if len(others) > 1 and all(map(parse_number, map(tidy, others))) else missing).to_numpy()


def has_leading_zeros(column: pa.ChunkedArray) -> bool:
    """Labels such as 007 are codes, which a model must return as written."""
    return is_text(column.type) and bool(pc.any(pc.match_substring_regex(column, r"^0\d+$")).as_py())


def make_target(labels: pd.DataFrame, task: str, as_written: bool, context: Context) -> Target:
    """`labels` has one column, or time and event. With `as_written`, no two labels are merged."""
    column = labels.iloc[:, 0]
    if labels.shape[1] == 2:
        return parse_target(pd.DataFrame({"time": column, "event": _events(labels.iloc[:, 1])}), "survival")
    if column_type_of(column) == "category":
        if all(re.fullmatch(r"0|-?[1-9]\d{0,15}", label) for label in column.cat.categories):
            column, task = column.astype("int64"), "classification" if task == "auto" else task
        elif not as_written:
            _refuse_cut_label(column, context)
            column = _merged_by_case(column, context)
    elif column.dtype.kind == "f" and not (column % 1).any() and column.abs().max() < 2**53:
        column = column.astype("int64")
    target = parse_target(column, task)
    if target.note:
        context.note(target.note)
    return target


def _refuse_cut_label(column: pd.Series, context: Context) -> None:
    last = column.iloc[-1]
    if context.open_ended and len(column) > 3 and (column == last).sum() == 1:
        counts = column.value_counts()
        if whole := [label for label in counts.index[counts > 1] if label.startswith(last)]:
            raise InputError(
                f"The file looks cut off: it ends in the label {last!r}, the start of {whole[0]!r}. "
                "Copy it again, or end its last line if the label is right."
            )


def _merged_by_case(column: pd.Series, context: Context) -> pd.Series:
    counts = column.value_counts().to_dict()
    usual: dict[str, str] = {}
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        usual.setdefault(label.casefold(), label)
    if merged := [label for label in counts if usual[label.casefold()] != label]:
        keep_apart = f"{column.name}=category"
        context.note(
            f"Merged the labels {{}} with those that differ only in case (--types {keep_apart!r} does not).",
            *merged,
        )
    return column.map({label: usual[label.casefold()] for label in counts})


def _events(column: pd.Series) -> pd.Series:
    if column_type_of(column) != "category":
        return column
    words = column.astype("str").str.lower()
    if unknown := sorted(set(words) - set(_EVENTS)):
        raise InputError(
            f"The event column {column.name!r} holds {format_names(unknown)}. "
            "Write 1 where the event was seen and 0 where the row is censored."
        )
    return words.map(_EVENTS)
