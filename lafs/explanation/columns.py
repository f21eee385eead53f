"""One column's status and reason: what `lafs explain` prints, and what a version stores."""

from dataclasses import asdict, dataclass, fields
from typing import Any, Literal

import pandas as pd

from ..errors import InputError, suggest
from ..evaluation.metrics import METRICS
from ..evaluation.verdict import format_p, format_score

Status = Literal["selected", "redundant", "weak", "no-signal", "excluded"]
STATUSES: tuple[Status | None, ...] = ("selected", "redundant", "weak", "no-signal", None, "excluded")


@dataclass(frozen=True)
class ExplainedColumn:
    """None stands for what is not known, or does not apply. The names of the fields are stored."""

    name: str
    status: Status | None
    reason: str
    q_value: float | None = None
    drop_loss: float | None = None
    low: float | None = None
    high: float | None = None

    def format_drop_loss(self, metric: str) -> tuple[str, str]:
        """The drop loss and its interval as text, which is empty if there is none."""
        if self.drop_loss is None:
            return "", ""
        mean, low, high = (format_loss(value, metric) for value in (self.drop_loss, self.low, self.high))
        return mean, f"{low} to {high}"


@dataclass(frozen=True)
class ColumnTable:
    """Every column but the target: the features best first, then the others by status and evidence."""

    metric: str  # the unit of the drop losses
    columns: list[ExplainedColumn]
    notes: list[str]  # limits of what the table says

    def find(self, name: str) -> ExplainedColumn:
        """The column of this name, or an InputError that suggests one."""
        for column in self.columns:
            if column.name == name:
                return column
        names = [column.name for column in self.columns]
        raise InputError(f"Beside its target, the table has no column {name!r}. {suggest(name, names)}")

    def by_status(self) -> dict[Status | None, list[ExplainedColumn]]:
        """The columns of each status that occurs."""
        groups = {status: [each for each in self.columns if each.status == status] for status in STATUSES}
        return {status: columns for status, columns in groups.items() if columns}

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "ColumnTable":
        return cls(stored["metric"], [ExplainedColumn(**row) for row in stored["columns"]], stored["notes"])

    def to_frame(self) -> pd.DataFrame:
        names = [each.name for each in fields(ExplainedColumn)]
        frame = pd.DataFrame([vars(column) for column in self.columns], columns=names)
        return frame.astype(dict.fromkeys(["q_value", "drop_loss", "low", "high"], float))


def format_loss(value: float | None, metric: str) -> str:
    """A drop loss as text. Most are small, so it has a decimal more than a score.

    >>> format_loss(0.00123, "auc"), format_loss(25310.2, "rmse")
    ('0.0012', '25,310')
    """
    if value is None or metric not in METRICS or METRICS[metric].has_own_scale:
        return format_score(value, metric)
    return f"{value:z.4f}"


def format_q(q_value: float | None) -> str:
    """A q-value as text.

    >>> format_q(1e-9), format_q(0.0312), format_q(0.8), format_q(None)
    ('< 0.001', '0.031', '0.80', '')
    """
    return "" if q_value is None else format_p(q_value)
