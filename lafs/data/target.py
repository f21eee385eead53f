"""What a model is to predict, in one form for all three tasks."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from ..errors import InputError, format_names, suggest

Task = Literal["classification", "regression", "survival"]
TASKS: tuple[Task, ...] = ("classification", "regression", "survival")
MAX_GUESSED_CLASSES = 30
MAX_AMBIGUOUS_VALUES = 100  # more distinct whole numbers than this are regression, without a note


@dataclass(frozen=True)
class Target:
    """A checked target of n rows.

    Attributes
    ----------
    task : {"classification", "regression", "survival"}
        The kind of target.
    values : ndarray of shape (n,)
        Class codes from 0, the response, or the time to the event or to censoring.
    classes : ndarray of shape (n_classes,) or None
        For classification, the user's own labels, sorted.
    event : ndarray of shape (n,) or None
        For survival, True where the event was seen.
    note : str or None
        If the task had to be guessed, a sentence that says what was chosen.
    """

    task: Task
    values: np.ndarray
    classes: np.ndarray | None = None
    event: np.ndarray | None = None
    note: str | None = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    def take(self, rows: Any) -> "Target":
        """Return the target of these rows. It keeps all classes, even those that no longer occur."""
        event = None if self.event is None else self.event[rows]
        return replace(self, values=self.values[rows], event=event)

    def as_y(self) -> np.ndarray:
        """Return the `y` of a selector's `fit`: class codes, numbers, or a structured array."""
        if self.event is None:
            return self.values
        y = np.empty(len(self), dtype=[("event", bool), ("time", float)])
        y["event"] = self.event
        y["time"] = self.values
        return y


def parse_target(y: Any, task: str = "auto") -> Target:
    """Check `y` and determine its task. An index is ignored: rows count by position.

    >>> parse_target(["spam", "ham", "spam"]).values
    array([1, 0, 1])
    >>> parse_target([0.5, 1.25, 4.0]).task
    'regression'
    """
    if task not in ("auto", *TASKS):
        raise InputError(f"There is no task {task!r}. {suggest(task, ('auto', *TASKS))}")
    if y is None:
        raise InputError("Selection requires y to be passed, but the target y is None.")
    frame = _as_frame(y)
    if len(frame) < 2:
        raise InputError(f"The target has {len(frame)} sample(s). Give at least 2 rows.")
    n_missing = int(frame.isna().any(axis=1).sum())
    if n_missing:
        raise InputError(f"The target is missing (NaN) in {n_missing:,} row(s). Drop those rows.")
    if task == "survival" or frame.shape[1] != 1:
        return _parse_survival(frame, task)

    column = frame.iloc[:, 0].infer_objects()
    note = None
    if column.dtype.kind in "mM":
        raise InputError("The target holds dates or durations. Convert it to numbers, such as days.")
    if column.dtype.kind == "c":
        raise InputError("Complex data not supported: give a target of real numbers.")
    if column.dtype.kind == "f":
        _finite_numbers(column, "The target")
    if task == "auto":
        task, note = _guess_task(column)
    if task == "regression":
        target = Target("regression", _finite_numbers(column, "A regression target"), note=note)
    else:
        try:
            classes, codes = np.unique(column.to_numpy(), return_inverse=True)
        except TypeError:
            raise InputError("The target mixes text with other labels. Give all labels one type.") from None
        target = Target("classification", codes, classes, note=note)
    check_varies(target)
    return target


def check_varies(target: Target) -> None:
    """Raise InputError if the target has one value only or, for survival, no event."""
    if target.event is not None:
        if not target.event.any():
            raise InputError("The target has no event: every row is censored. Check the event column.")
    elif len(target) == 0 or (target.values == target.values[0]).all():
        what = "class" if target.task == "classification" else "value"
        raise InputError(f"The target has only 1 {what}. Give rows with at least two.")


def _as_frame(y: Any) -> Any:
    import pandas as pd

    if hasattr(y, "to_pandas"):
        y = y.to_pandas()
    elif not isinstance(y, pd.Series | pd.DataFrame | pd.Categorical | list | dict):
        y = np.asarray(y)
    try:
        return pd.DataFrame(y)
    except ValueError as error:
        raise InputError(f"The target must have one value for each row: {error}") from None


def _guess_task(column: Any) -> tuple[Task, str | None]:
    """Return the task that the values suggest, and a note if they could mean another."""
    from pandas.api.types import infer_dtype

    n_distinct = column.nunique()
    if infer_dtype(column) not in ("integer", "floating", "decimal", "mixed-integer-float"):
        if 2 < n_distinct == len(column):
            raise InputError("The target has a different label in every row. Is it the right column?")
        return "classification", None
    if n_distinct <= 2:
        return "classification", None
    if (column.to_numpy(float) % 1).any() or n_distinct > MAX_AMBIGUOUS_VALUES:
        return "regression", None
    as_classes = n_distinct <= min(MAX_GUESSED_CLASSES, len(column) / 2)
    chosen: Task = "classification" if as_classes else "regression"
    other = "regression" if as_classes else "classification"
    return chosen, (
        f"The target has {n_distinct} distinct whole numbers, so the task was taken to be {chosen}. "
        f"Set the task to {other} if that is wrong."
    )


def _finite_numbers(column: Any, what: str) -> np.ndarray:
    if column.dtype.kind in "Mc":
        raise InputError(f"{what} must hold numbers, not {column.dtype} values.")
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    try:
        numbers = column.to_numpy(dtype=float, copy=True)
    except (TypeError, ValueError):
        examples = format_names(column.unique(), limit=3)
        raise InputError(f"{what} must hold numbers, but holds {examples}.") from None
    if not np.isfinite(numbers).all():
        raise InputError(f"{what} holds infinity or NaN. Drop those rows.")
    return numbers


def _parse_survival(frame: Any, task: str) -> Target:
    boolean_columns = [name for name, dtype in frame.dtypes.items() if dtype.kind == "b"]
    if {"time", "event"} <= set(frame.columns):
        time = frame["time"]
        event = frame["event"]
    elif frame.shape[1] == 2 and len(boolean_columns) == 1:
        # scikit-survival's arrays name their fields freely.
        time = frame.drop(columns=boolean_columns).iloc[:, 0]
        event = frame[boolean_columns[0]]
    else:
        raise InputError(
            f"y has {frame.shape[1]} column(s). Give one column for classification or regression, "
            "or for survival a frame or structured array with 'time' and 'event'."
        )
    if task not in ("auto", "survival"):
        raise InputError(f"y holds times and events, but the task is {task}. Set the task to survival.")
    target = parse_survival_columns(time, event)
    check_varies(target)
    return target


def parse_survival_columns(time: Any, event: Any) -> Target:
    """Check two series of durations and events, which may be a part of a table with no event in it."""
    times = _finite_numbers(time, "The survival time")
    events = _finite_numbers(event, "The event")
    if (times < 0).any():
        raise InputError("Some survival times are negative. Count them from the start of observation.")
    if not np.isin(events, (0, 1)).all():
        raise InputError("The event must be 1 (or true) where it was seen and 0 (or false) where censored.")
    return Target("survival", times, event=events == 1)
