"""Validating a table with Great Expectations: the standing checks, and the user's own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ...config.run import RunConfig
from ...data.dataset import Dataset
from ...errors import InputError
from ...io.tall.whole import WholeTable
from ...progress import progress
from ...validation.checks import COLUMN_CHECKS, Check, column_measures, table_checks
from ...validation.findings import Finding, messages
from ...validation.late_labels import check_late_labels
from ...validation.profile import profile_columns, profile_table
from .rules import check_rules
from .suites import between, offenders, run_suite, suite_of


@dataclass(frozen=True)
class Validation:
    findings: list[Finding]
    profile: pd.DataFrame
    checked: int  # how many expectations were evaluated


def validate_dataset(dataset: Dataset, config: RunConfig, whole: WholeTable | None = None) -> Validation:
    """`whole` is the table of which the dataset is a sample."""
    profile = profile_columns(dataset)
    outcomes = [
        *_check_table(dataset, config.folds),
        *_check_columns(profile, dataset.target_name),
        *check_rules(config, dataset, whole),
    ]
    findings = [*filter(None, outcomes), *check_late_labels(dataset, config.label_delay)]
    return Validation(findings, profile, len(outcomes))


def report_findings(findings: list[Finding]) -> None:
    """Print the warnings, and raise InputError if there are errors."""
    for warning in messages(findings, "warning"):
        progress.warn(warning)
    errors = messages(findings, "error")
    if errors:
        raise InputError("\n  ".join(["The table failed validation:", *errors]))


def _run_checks(
    checks: Sequence[Check], measures: pd.DataFrame, name_by: str | None = None
) -> list[tuple[Check, Any]]:
    suite = suite_of(
        "standing", [between(check.measure, check.min_value, check.max_value) for check in checks]
    )
    results = {r.expectation_config.kwargs["column"]: r for r in run_suite(suite, measures, name_by=name_by)}
    return [(check, results[check.measure]) for check in checks]


def _check_table(dataset: Dataset, folds: int) -> list[Finding | None]:
    facts = profile_table(dataset)
    return [
        None if result.success else check.finding(value=facts[check.measure][0])
        for check, result in _run_checks(table_checks(dataset.target.task, folds), facts)
    ]


def _check_columns(profile: pd.DataFrame, target: str) -> list[Finding | None]:
    return [
        None if result.success else check.finding(offenders(result, "column"), target=target)
        for check, result in _run_checks(COLUMN_CHECKS, column_measures(profile), name_by="column")
    ]
