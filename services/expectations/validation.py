"""Validating a table with Great Expectations: the standing checks, and the user's own."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import great_expectations as gx
import great_expectations.expectations as gxe
import pandas as pd
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

from ...config.loading import read_suite
from ...config.run import ColumnRule, RunConfig
from ...data.dataset import Dataset
from ...errors import InputError, format_names
from ...io.names import resolve_column
from ...progress import progress
from ...validation.checks import COLUMN_CHECKS, Check, column_measures, table_checks
from ...validation.findings import Finding, Severity, messages
from ...validation.late_labels import check_late_labels
from ...validation.profile import profile_columns, profile_table
from .suites import failure_detail, offenders, run_suite, suite_of

_ROUNDING = 1e-12  # so that a share which equals its limit passes


@dataclass(frozen=True)
class Validation:
    findings: list[Finding]
    profile: pd.DataFrame
    checked: int  # how many expectations were evaluated


def validate_dataset(dataset: Dataset, config: RunConfig) -> Validation:
    profile = profile_columns(dataset)
    table = _table_with_target(dataset)
    outcomes = [
        *_check_table(dataset, config.folds),
        *_check_columns(profile, dataset.target_name),
        *(outcome for rule in config.rules for outcome in _check_rule(rule, table)),
        *(_check_suite(Path(config.suite), table) if config.suite else []),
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


def _between(column: str, least: float | None, most: float | None) -> Any:
    return gxe.ExpectColumnValuesToBeBetween(column=column, min_value=least, max_value=most)


def _run_checks(
    checks: Sequence[Check], measures: pd.DataFrame, name_by: str | None = None
) -> list[tuple[Check, Any]]:
    suite = suite_of(
        "standing", [_between(check.measure, check.min_value, check.max_value) for check in checks]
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


def _table_with_target(dataset: Dataset) -> pd.DataFrame:
    target = dataset.target
    table = dataset.features.copy(deep=False)
    labels = pd.Series(target.values if target.classes is None else target.classes[target.values])
    return pd.concat([table, labels.rename(dataset.target_name)], axis=1)


def _plain(table: pd.DataFrame) -> pd.DataFrame:
    """GX compares categories only as plain text."""
    return table.astype(dict.fromkeys(table.select_dtypes("category"), object))


def _check_rule(rule: ColumnRule, table: pd.DataFrame) -> list[Finding | None]:
    try:
        name = resolve_column(rule.column, table.columns, "rules")
    except InputError as error:
        return [Finding("rule", rule.severity, str(error), (rule.column,))]
    column = table[name]
    is_number = pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)
    wanted: list[tuple[str, Any]] = []
    if rule.min is not None or rule.max is not None:
        limits = " and ".join(
            f"{key} {x:g}" for key, x in (("min", rule.min), ("max", rule.max)) if x is not None
        )
        # GX lets a column with no values pass.
        if not is_number or column.isna().all():
            return [
                Finding(
                    "rule", rule.severity, f"{name!r} holds no numbers, but has the rule {limits}.", (name,)
                )
            ]
        wanted.append((limits, _between("value", rule.min, rule.max)))
    if rule.values is not None:
        allowed = (
            pd.to_numeric(pd.Series(rule.values), errors="coerce").dropna() if is_number else rule.values
        )
        if not is_number:
            column = column.astype("str").mask(column.isna())  # pandas 2 would spell a missing value "nan".
        in_set = gxe.ExpectColumnValuesToBeInSet(column="value", value_set=list(allowed))
        wanted.append((f"values {format_names(rule.values)}", in_set))
    if rule.max_missing is not None:
        present = gxe.ExpectColumnValuesToNotBeNull(
            column="value", mostly=max(0, 1 - rule.max_missing - _ROUNDING)
        )
        wanted.append((f"max_missing {rule.max_missing:g}", present))
    if rule.unique:
        wanted.append(("unique", gxe.ExpectColumnValuesToBeUnique(column="value")))

    # Under a fixed name, since GX takes the column "C" for "c".
    values = _plain(column.rename("value").to_frame())
    outcomes: list[Finding | None] = []
    for words, expectation in wanted:
        (result,) = run_suite(suite_of("rule", [expectation]), values)
        message = f"{name!r} breaks the rule {words}: {failure_detail(result)}."
        outcomes.append(None if result.success else Finding("rule", rule.severity, message, (name,)))
    return outcomes


def _check_suite(path: Path, table: pd.DataFrame) -> list[Finding | None]:
    saved = read_suite(path)
    described: list[Any] = [each | {"id": None} for each in saved.expectations]
    try:
        # One by one, since a suite that is loaded whole drops what it does not understand.
        expectations = [ExpectationConfiguration(**each).to_domain_obj() for each in described]
    except (ValueError, TypeError, KeyError, gx.exceptions.GreatExpectationsError) as error:
        raise InputError(f"Great Expectations cannot load {path}: {' '.join(str(error).split())}") from None
    try:
        results = run_suite(suite_of("user", expectations, saved.parameters), _plain(table))
    except gx.exceptions.SuiteParameterError as error:
        reason = " ".join(str(error).split())
        raise InputError(
            f"A $PARAMETER of {path} has no value ({reason}). Give it in the suite's suite_parameters."
        ) from None
    outcomes: list[Finding | None] = []
    for result in results:
        expectation = result.expectation_config
        columns = tuple(filter(None, [expectation.kwargs.get("column")]))
        severity: Severity = "error" if expectation.severity == "critical" else "warning"
        about = f" on {format_names(columns)}" if columns else ""
        message = f"{expectation.type}{about} fails: {failure_detail(result)}."
        outcomes.append(None if result.success else Finding("suite", severity, message, columns))
    return outcomes
