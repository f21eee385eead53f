"""Finding the target's columns, in the table or beside it, and making a Target of them."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..config.data import DataSettings, ReadSettings, is_url
from ..data.column_types import column_type_of
from ..data.inference.text_column import SAMPLE_SIZE
from ..data.missing import MISSING_AMONG_VALUES, MissingTexts
from ..data.numbers import parse_number
from ..data.target import MAX_GUESSED_CLASSES, Target, parse_target
from ..data.values import TRUE_FALSE, YES_NO, name_key, tidy
from ..errors import InputError, format_names, suggest
from .arrays import as_text, has_data, is_text
from .label_keys import pair_labels
from .names import find_column, resolve_column
from .notes import Notes
from .request import Batch, ReadRequest, SourceInfo
from .sources.credentials import expand
from .table import read_table

USUAL_TARGETS = ("target", "label", "class", "y")
_EVENTS = (
    TRUE_FALSE
    | YES_NO
    | {word[0]: value for word, value in YES_NO.items()}
    | dict.fromkeys(["event", "dead", "died", "deceased"], True)
    | dict.fromkeys(["censored", "alive", "living"], False)
)


def with_labels(
    batch: Batch, settings: DataSettings, expected_columns: tuple[str, ...], notes: Notes
) -> tuple[pa.Table, list[str]]:
    """Return the table with the target's columns from `settings.labels`, and their names."""
    table = batch.table
    request = ReadRequest(_label_settings(settings, batch.source), expected_columns=expected_columns)
    label_notes = Notes()
    label_batch = read_table(request, label_notes)
    for sentence in label_notes.sentences():
        notes.add(f"Labels: {sentence}")
    labels = label_batch.table
    if label_batch.source.is_headerless:
        numbered = [f"target{at + 1}" for at in range(labels.num_columns)]
        labels = labels.rename_columns(numbered if len(numbered) > 1 else ["target"])
    unnamed = label_batch.source.unnamed_columns
    named = [settings.target, settings.time, settings.event]
    not_keys = {name_key(name) for name in named if name} or {*USUAL_TARGETS, "time", "event"}
    candidates = [name for name in labels.column_names if name_key(name) not in not_keys]
    pairing = pair_labels(table, labels, candidates if labels.num_columns > 1 else [], settings.id, unnamed)
    no_labels = unnamed | ({pairing.label_key} if pairing else set())
    others = [name for name in labels.column_names if name not in no_labels]
    if len(others) == 1 and not settings.target:
        targets = others
    else:  # --labels has settled where the target is, so neither the last column nor a sheet is offered
        source = replace(batch.source, label_is_last=False, other_sheets=())
        targets = target_columns(others, settings, source, notes)
    if pairing:
        labels = labels.take(pairing.rows)
        keys = dict.fromkeys([pairing.table_key, pairing.label_key])
        notes.assume("labels matched to rows by {} (--id)", *keys)
    elif len(labels) != len(table):
        raise InputError(
            f"The table has {len(table):,} rows but the labels have {len(labels):,}. "
            "Give one label for each row under a header, or an id column in both to match them by."
        )
    else:
        notes.assume("labels paired with rows by position (--id)")
    roles = [(settings.group or "").removesuffix(":prefix"), settings.order_by, settings.weight]
    extra = [found for role in roles if role and (found := find_column(role, others))]
    for name in dict.fromkeys(targets + extra):
        if twin := find_column(name, table.column_names):  # else the target would be its own feature
            table = table.drop_columns(twin)
        table = table.append_column(name, labels[name])
    return table, targets


def _label_settings(settings: DataSettings, source: SourceInfo) -> ReadSettings:
    location = settings.labels or ""
    is_file = is_url(expand(location)) or Path(expand(location)).expanduser().is_file()
    if source.sheet and not is_file and not re.search(r"[/\\]", location):
        return ReadSettings(data=settings.data, sheet=location)
    return ReadSettings(data=location, encoding=settings.encoding)


def target_columns(names: list[str], settings: DataSettings, source: SourceInfo, notes: Notes) -> list[str]:
    """The names of the target's columns: one, or time and event."""
    if source.targets:
        return list(source.targets)
    usual = settings.target or next(filter(None, (find_column(name, names) for name in USUAL_TARGETS)), None)
    survival = settings.task == "survival" or settings.time or settings.event
    if not (survival or usual) and settings.task == "auto" and {"time", "event"} <= set(map(name_key, names)):
        notes.assume("survival, from the columns time and event (--target)")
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
        if source.is_headerless and not find_column(settings.target, names):
            raise InputError(
                f"The table has no column {settings.target!r}: it seems to have no header, so its columns "
                f"are {names[0]} to {names[-1]}. Name one of those, or set --header-rows 1."
            )
        if source.other_sheets and not find_column(settings.target, names):
            raise InputError(
                f"The sheet {source.sheet!r} has no column {settings.target!r} (given as "
                f"--target). {suggest(settings.target, names)}{_on_other_sheets(source)}"
            )
        return [resolve_column(settings.target, names, "--target")]
    if not (usual or source.label_is_last):
        raise InputError(
            "Name the column to predict with --target, or for survival with --time and --event. "
            f"{suggest('', names)}{_on_other_sheets(source)}"
        )
    if usual != "target":
        notes.assume("the target {} (--target)", usual or names[-1])
    return [usual or names[-1]]


def _on_other_sheets(source: SourceInfo) -> str:
    sheets = format_names(source.other_sheets)
    return f" If it is on another sheet ({sheets}), set --labels or --sheet." if source.other_sheets else ""


def labelled_rows(
    table: pa.Table, targets: list[str], settings: DataSettings, source: SourceInfo, notes: Notes
) -> np.ndarray:
    """Return the positions of the rows that have a label. The others are counted in a note."""
    is_labelled = np.logical_and.reduce([has_label(table[name], settings, source) for name in targets])
    if not is_labelled.any():
        raise InputError(f"No row has a value in {format_names(targets)}. Check the target and the file.")
    n_dropped = 0 if is_labelled.all() else int(has_data(table.filter(~is_labelled)).sum())
    note_unlabelled(n_dropped, targets, notes)
    return np.flatnonzero(is_labelled)


def note_unlabelled(n_rows: int, targets: list[str], notes: Notes) -> None:
    if n_rows:
        notes.add(f"Dropped {n_rows:,} row{'s' * (n_rows > 1)} with no value in {{}}.", *targets)


def has_label(column: pa.ChunkedArray, settings: DataSettings, source: SourceInfo) -> np.ndarray:
    """(n,) False where the label is missing."""
    if pa.types.is_nested(column.type):
        raise InputError("The target holds lists. Give one label in each row.")
    texts = pc.utf8_trim_whitespace(as_text(column)).fill_null("")
    missing = MissingTexts(settings.missing)
    codes = filter(missing.is_code, texts.unique().to_pylist() if missing.codes else [])
    is_missing = pc.is_in(texts, pa.array([*missing.in_any_column, *codes]))
    if source.nominal_values and pa.types.is_dictionary(column.type):  # The file declares its classes.
        return ~is_missing.to_numpy()
    may_be_missing = pc.or_(is_missing, pc.is_in(pc.utf8_lower(texts), pa.array(MISSING_AMONG_VALUES)))
    # Beside 0 and 1 "unknown" is no class, but beside "mild" and "severe" "none" is.
    others = texts.filter(pc.invert(may_be_missing)).unique()[:SAMPLE_SIZE].to_pylist()
    are_numbers = len(others) > 1 and all(map(parse_number, map(tidy, others)))
    return ~(may_be_missing if are_numbers else is_missing).to_numpy()


def are_codes(column: pa.ChunkedArray) -> bool:
    """Labels such as 007, or a few times such as 09:30, are codes, which a model must return as written."""
    if not is_text(column.type) and not pa.types.is_time(column.type):
        return False
    texts = as_text(column).unique()
    pattern = r"^0\d+$" if len(texts) > MAX_GUESSED_CLASSES else r"^0\d+$|^\d\d?:\d\d"
    return bool(pc.any(pc.match_substring_regex(texts, pattern)).as_py())


def make_target(
    labels: pd.DataFrame, task: str, as_written: bool, source: SourceInfo, notes: Notes
) -> Target:
    """`labels` has one column, or time and event. With `as_written`, no two labels are merged."""
    column = labels.iloc[:, 0]
    if labels.shape[1] == 2:
        return parse_target(pd.DataFrame({"time": column, "event": as_events(labels.iloc[:, 1])}), "survival")
    if column_type_of(column) == "category":
        if all(re.fullmatch(r"0|-?[1-9]\d{0,15}", label) for label in column.cat.categories):
            column = column.astype("int64")
            task = "classification" if task == "auto" else task
        elif not as_written:
            _refuse_cut_label(column, source)
            column = _merged_by_case(column, notes)
    elif column.dtype.kind == "f" and not (column % 1).any() and column.abs().max() < 2**53:
        column = column.astype("int64")
    target = parse_target(column, task)
    if target.note:
        notes.add(target.note)
    return target


def _refuse_cut_label(column: pd.Series, source: SourceInfo) -> None:
    last = column.iloc[-1]
    if source.lacks_final_newline and len(column) > 3 and (column == last).sum() == 1:
        counts = column.value_counts()
        if whole := [label for label in counts.index[counts > 1] if label.startswith(last)]:
            raise InputError(
                f"The file looks cut off: it ends in the label {last!r}, the start of {whole[0]!r}. "
                "Copy it again, or end its last line if the label is right."
            )


def _merged_by_case(column: pd.Series, notes: Notes) -> pd.Series:
    counts = column.value_counts().to_dict()
    usual: dict[str, str] = {}
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        usual.setdefault(label.casefold(), label)
    if merged := [label for label in counts if usual[label.casefold()] != label]:
        keep_apart = f"{column.name}=category"
        notes.add(
            f"Merged the labels {{}} with those that differ only in case (--types {keep_apart!r} does not).",
            *merged,
        )
    return column.map({label: usual[label.casefold()] for label in counts})


def as_events(column: pd.Series) -> pd.Series:
    if column_type_of(column) != "category":
        return column
    words = column.astype("str").str.lower()
    if unknown := sorted(set(words) - set(_EVENTS)):
        raise InputError(
            f"The event column {column.name!r} holds {format_names(unknown)}. "
            "Write 1 where the event was seen and 0 where the row is censored."
        )
    return words.map(_EVENTS)
