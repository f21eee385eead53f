"""Rows to monitor: a model's features, with whichever of its labels, times and keys the table has."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..config.data import NO_GROUP, DataSettings, ReadSettings
from ..data.cell_formats import CategoryFormat
from ..data.column_types import ColumnType, column_type_of
from ..data.schema import TableSchema
from ..data.target import Task
from ..data.values import BOOLEAN_WORDS, as_text, epoch_seconds
from ..errors import InputError, format_names
from .inference.columns import convert_table
from .inference.identifiers import prefixes
from .labels import USUAL_TARGETS, as_events, has_label, target_columns
from .notes import Notes
from .prediction import ModelRows, read_model_rows
from .request import SourceInfo

UNKNOWN_CLASS = -1


@dataclass(frozen=True)
class TrainedTable:
    """What is known of a model's training table."""

    settings: DataSettings  # they name the columns' roles
    schema: TableSchema
    categories: Mapping[str, Sequence[str]]
    task: Task
    classes: list[Any]
    other_columns: Mapping[str, ColumnType]  # no features of the model, but needed to recognise its rows


class OutcomeReader:
    """Reads such rows a batch at a time. Its attributes are complete after the last one."""

    def __init__(self, settings: ReadSettings, trained: TrainedTable, notes: Notes) -> None:
        self.targets: list[str] = []  # the label's columns, if the table has them
        self.is_dated = False  # whether the times are dates, and so count epoch seconds
        self._settings = settings
        self._trained = trained
        self._notes = notes
        self._schema = trained.schema
        roles = trained.settings
        group = None if roles.group == NO_GROUP else (roles.group or "").removesuffix(":prefix")
        named = {"order": roles.order_by, "ids": roles.id, "groups": group, "weights": roles.weight}
        self._roles = {role: name for role, name in named.items() if name}

    def batches(self, frame: Any = None) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """Yield the rows' columns, and their roles under the names of `Dataset.roles`, NaN where unknown."""
        trained = self._trained
        roles, positional = trained.settings, trained.schema.positional_columns
        labels = [roles.target, roles.time, roles.event, *(positional.labels if positional else ())]
        labels += ["time", "event"] if trained.task == "survival" else []
        labels += [] if roles.target else USUAL_TARGETS
        others = {*trained.schema.column_types, *trained.other_columns}
        candidates = [name for name in dict.fromkeys(labels) if name and name not in others]
        optional = [*candidates, *self._roles.values(), *trained.other_columns]
        for rows in read_model_rows(
            self._settings,
            trained.schema,
            self._notes,
            frame,
            optional=optional,
            categories=trained.categories,
        ):
            found = {name for name in optional if rows.table[name].null_count < len(rows.table)}
            self.targets = self.targets or self._find_targets([name for name in candidates if name in found])
            columns = {name: self._other(rows, name) for name in trained.other_columns if name in found}
            read = {role: self._role(rows, role, name) for role, name in self._roles.items() if name in found}
            read |= self._labels(rows) if self.targets else {}
            yield (
                pd.concat([rows.features, pd.DataFrame(columns, rows.features.index)], axis=1),
                pd.DataFrame(read, rows.features.index),
            )

    def _find_targets(self, names: list[str]) -> list[str]:
        settings = self._trained.settings.model_copy(update={"task": self._trained.task})
        with suppress(InputError):
            return target_columns(names, settings, SourceInfo(label_is_last=len(names) == 1), Notes())
        return []

    def _convert(self, rows: ModelRows, name: str, to: ColumnType | None) -> pd.Series:
        """One column. What is inferred of it holds for the later batches."""
        types = {name: to} if to else {}
        known = replace(self._schema, column_types=types)
        table = rows.table.select([name])
        converted, self._schema = convert_table(
            table, rows.row_numbers, known, self._settings, rows.source, Notes()
        )
        if name not in converted:
            raise InputError(f"Column {name!r} holds lists or bytes. Give it one plain value in each row.")
        return converted[name]

    def _other(self, rows: ModelRows, name: str) -> pd.Series:
        try:
            return self._convert(rows, name, self._trained.other_columns[name])
        except InputError:  # The model does not use it, so it may hold anything.
            self._notes.add("Cannot read {} as in training, so training rows may pass for new.", name)
            return pd.Series(np.nan, rows.features.index)

    def _role(self, rows: ModelRows, role: str, name: str) -> Any:
        if role == "weights":
            return self._convert(rows, name, "number").astype(float)
        if role != "order":
            keys = self._convert(rows, name, "category").astype("str")
            return prefixes(keys) if role == "groups" and name != self._trained.settings.group else keys
        times = self._convert(rows, name, self._trained.settings.types.get(name))
        if column_type_of(times) == "category":
            raise InputError(
                f"The time column {name!r} holds {format_names(times.cat.categories, 3)}. Give it dates or "
                "numbers, as in training, or set --date-format."
            )
        self.is_dated = column_type_of(times) == "date"
        return epoch_seconds(times) if self.is_dated else times.to_numpy(float, na_value=np.nan)

    def _labels(self, rows: ModelRows) -> dict[str, np.ndarray]:
        settings = self._trained.settings.model_copy(
            update={"missing": list(self._settings.missing or self._schema.missing)}
        )
        masks = [has_label(rows.table[name], settings, rows.source) for name in self.targets]
        at = np.flatnonzero(np.logical_and.reduce(masks))
        labelled = rows._replace(
            table=rows.table.select(self.targets).take(pa.array(at)), row_numbers=rows.row_numbers[at]
        )
        roles = {role: np.full(len(rows.table), np.nan) for role in ("values", "event")[: len(self.targets)]}
        if not len(at):
            return roles
        if self._trained.classes:
            labels = self._convert(labelled, self.targets[0], "category").cat
            codes = _class_codes(labels.categories.tolist(), self._trained.classes)
            if unknown := labels.categories[codes == UNKNOWN_CLASS].tolist():
                self._notes.add(
                    "The model does not know the labels {}, so their rows are not scored.", *unknown[:3]
                )
            roles["values"][at] = np.append(codes, np.nan)[labels.codes]
        else:
            roles["values"][at] = self._convert(labelled, self.targets[0], "number")
        if "event" in roles:
            events = as_events(self._convert(labelled, self.targets[1], None)).astype(float)
            if not events.isin([0, 1]).all():
                raise InputError(f"The event column {self.targets[1]!r} must hold 1 or 0, as in training.")
            roles["event"][at] = events
        return roles


def _class_codes(texts: list[str], classes: list[Any]) -> np.ndarray:
    """Each label's position among the model's classes. Another case, and yes for 1, count as the same.

    >>> _class_codes(["1.0", "No", "maybe"], [0, 1]).tolist()
    [1, 0, -1]
    """
    names = [as_text(label) for label in classes]
    exact, folded = CategoryFormat(names), CategoryFormat([name.casefold() for name in names])

    def code(text: str) -> int:
        truth = BOOLEAN_WORDS.get(text.casefold())
        codes = [
            exact.code(text),
            folded.code(text.casefold()),
            None if truth is None else exact.code(str(int(truth))),
        ]
        return next((each for each in codes if each is not None), UNKNOWN_CLASS)

    return np.array([code(text) for text in texts])
