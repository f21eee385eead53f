"""What a model is to predict, in one form for all three tasks."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

Task = Literal["classification", "regression", "survival"]
TASKS: tuple[Task, ...] = ("classification", "regression", "survival")


@dataclass(frozen=True)
class Target:
    """`values` (n,) holds class codes 0..C-1, the response, or the time to event or censoring."""

    task: Task
    values: np.ndarray
    classes: np.ndarray | None = None  # (C,) the user's own labels, sorted
    event: np.ndarray | None = None  # (n,) True where the event was seen
    note: str | None = None  # says what was chosen when the task had to be guessed

    def __len__(self) -> int:
        return len(self.values)

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    def take(self, rows: Any) -> "Target":
        """Some of the rows. The classes stay, also those that no longer occur."""
        return replace(self, values=self.values[rows], event=None if self.event is None else self.event[rows])

    def as_y(self) -> np.ndarray:
        """The `y` of a selector's `fit`: class codes, numbers, or a structured array."""
        if self.event is None:
            return self.values
        y = np.empty(len(self), dtype=[("event", bool), ("time", float)])
        y["event"], y["time"] = self.event, self.values
        return y
