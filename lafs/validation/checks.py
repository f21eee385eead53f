"""The standing checks: limits on the measures of the table's and the columns' profiles."""

import math
from dataclasses import dataclass

import pandas as pd

from ..data.target import Task
from ..errors import format_names
from .findings import Finding, Severity

MAX_MISSING_SHARE = 0.5
MAX_TARGET_PREDICTABILITY = 0.9
MIN_ROWS_PER_FOLD = 2

_DROP = "Leave out what is not known at prediction time, with --drop."


@dataclass(frozen=True)
class Check:
    """Limits on one measure, and the message for a value outside them."""

    measure: str
    message: str
    min_value: float | None = None
    max_value: float | None = None
    severity: Severity = "warning"

    def finding(self, columns: tuple[str, ...] = (), **facts: object) -> Finding:
        message = self.message.format(columns=format_names(columns), **facts)
        return Finding(self.measure, self.severity, message, columns)


COLUMN_CHECKS = (
    Check("distinct", "Constant or empty: {columns}.", min_value=2),
    Check("missing_share", "Mostly empty: {columns}.", max_value=MAX_MISSING_SHARE),
    Check("is_copy", "Exact copies of an earlier column: {columns}.", max_value=0),
    Check("like_id", "Likely row ids: {columns}. Leave them out with --drop.", max_value=0),
    Check(
        "predicts_target",
        "Possible leak, as each alone tells {target!r}: {columns}. " + _DROP,
        max_value=MAX_TARGET_PREDICTABILITY,
    ),
    Check(
        "follows_target",
        "Possible leak, as each is a function of {target!r}: {columns}. " + _DROP,
        max_value=0,
    ),
    Check(
        "filled_for_outcome",
        "Possible leak, as each is filled in almost only for one outcome of {target!r}: {columns}. " + _DROP,
        max_value=0,
    ),
)


def table_checks(task: Task, folds: int) -> list[Check]:
    """Return the checks on the measures of `profile_table`."""
    too_few = f"are too few for {folds} folds. Add rows, or lower --folds."
    one_value = "The target has one value, so there is nothing to predict."
    checks = [
        Check("rows", "{value} rows " + too_few, min_value=MIN_ROWS_PER_FOLD * folds, severity="error"),
        Check("target_values", one_value, min_value=2, severity="error"),
        Check("duplicate_rows", "Rows that repeat the features of an earlier row: {value:,}.", max_value=0),
    ]
    if task == "survival":
        checks.append(Check("events", "{value} events " + too_few, min_value=folds, severity="error"))
    if task == "classification":
        rare = f"The rarest class has fewer rows ({{value}}) than folds ({folds}), so some folds lack it."
        checks.append(Check("smallest_class", rare, min_value=folds))
    return checks


def column_measures(profile: pd.DataFrame) -> pd.DataFrame:
    """Return the numbers that `COLUMN_CHECKS` limit, beside each column's name."""
    tells_target = profile["follows_target"] | (profile["predicts_target"] > MAX_TARGET_PREDICTABILITY)
    measures = profile.assign(
        is_copy=profile["copy_of"].notna(),
        # One warning is enough for a column that is both.
        predicts_target=profile["predicts_target"].mask(profile["follows_target"], 0),
        filled_for_outcome=profile["filled_for_outcome"] & ~tells_target,
        # A flag that is either set or missing does vary.
        distinct=profile["distinct"] + (profile["missing_share"] > 0),
    )
    names = [check.measure for check in COLUMN_CHECKS]
    return measures[["column", *names]].astype(dict.fromkeys(names, float))


def column_warnings(profile: pd.DataFrame, target: str) -> list[Finding]:
    """Run the column checks without Great Expectations, whose import takes longer than a single fit."""
    measures = column_measures(profile)
    findings = []
    for check in COLUMN_CHECKS:
        low = -math.inf if check.min_value is None else check.min_value
        high = math.inf if check.max_value is None else check.max_value
        failing = tuple(measures["column"][~measures[check.measure].between(low, high)])
        if failing:
            findings.append(check.finding(failing, target=target))
    return findings
