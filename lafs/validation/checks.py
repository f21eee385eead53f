"""The standing checks: limits on the measures of the table's and the columns' profiles."""

import math
from dataclasses import dataclass

import pandas as pd

from ..data.target import Task
from ..errors import format_names
from .findings import Finding, Severity

_DROP = "Leave out what is not known at prediction time, with --drop."


@dataclass(frozen=True)
class Check:
    measure: str
    message: str
    least: float | None = None
    most: float | None = None
    severity: Severity = "warning"

    def finding(self, columns: tuple[str, ...] = (), **facts: object) -> Finding:
        message = self.message.format(columns=format_names(columns), **facts)
        return Finding(self.measure, self.severity, message, columns)


COLUMN_CHECKS = (
    Check("distinct", "Constant or empty: {columns}.", least=2),
    Check("missing_share", "Mostly empty: {columns}.", most=0.5),
    Check("is_copy", "Exact copies of an earlier column: {columns}.", most=0),
    Check("like_id", "Likely row ids: {columns}. Leave them out with --drop.", most=0),
    Check("predicts_target", "Possible leak, as each alone tells {target!r}: {columns}. " + _DROP, most=0.9),
    Check(
        "follows_target", "Possible leak, as each is a function of {target!r}: {columns}. " + _DROP, most=0
    ),
)


def table_checks(task: Task, folds: int) -> list[Check]:
    too_few = f"are too few for {folds} folds. Add rows, or lower --folds."
    checks = [
        Check("rows", "{value} rows " + too_few, least=2 * folds, severity="error"),
        Check("target_values", "The target has one value, so there is nothing to predict.", 2, None, "error"),
        Check("duplicate_rows", "Rows that repeat the features of an earlier row: {value:,}.", most=0),
    ]
    if task == "survival":
        checks.append(Check("events", "{value} events " + too_few, least=folds, severity="error"))
    if task == "classification":
        rare = f"The rarest class has fewer rows ({{value}}) than folds ({folds}), so some folds lack it."
        checks.append(Check("smallest_class", rare, least=folds))
    return checks


def column_measures(profile: pd.DataFrame) -> pd.DataFrame:
    """The numbers that `COLUMN_CHECKS` limit, beside each column's name."""
    measures = profile.assign(
        is_copy=profile["copy_of"].notna(),
        # One warning is enough for a column that is both.
        predicts_target=profile["predicts_target"].mask(profile["follows_target"], 0),
        # A flag that is either set or missing does vary.
        distinct=profile["distinct"] + (profile["missing_share"] > 0),
    )
    names = [check.measure for check in COLUMN_CHECKS]
    return measures[["column", *names]].astype(dict.fromkeys(names, float))


def column_warnings(profile: pd.DataFrame, target: str) -> list[Finding]:
    """The column checks without Great Expectations, whose import takes longer than a single fit."""
    measures, findings = column_measures(profile), []
    for check in COLUMN_CHECKS:
        limits = (
            -math.inf if check.least is None else check.least,
            math.inf if check.most is None else check.most,
        )
        if columns := tuple(measures["column"][~measures[check.measure].between(*limits)]):
            findings.append(check.finding(columns, target=target))
    return findings
