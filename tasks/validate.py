"""Validating a table with Great Expectations: the standing checks, and the user's own."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import great_expectations as gx
import great_expectations.expectations as gxe
import pandas as pd

from ..config.run import Rule, RunConfig
from ..dataset import Dataset
from ..errors import InputError, name_some
from ..reading.names import resolve_column
from ..validation.findings import Finding, Severity
from ..validation.profile import profile_columns, profile_table
from .expectations import failure_detail, offenders, run_suite, suite_of

_DROP = "Leave out what is not known at prediction time, with --drop."
# A measure of the column profile: the least and the greatest value that pass, and the warning.
_COLUMN_CHECKS: dict[str, tuple[float | None, float | None, str]] = {
    "distinct": (2, None, "Constant or empty: {columns}."),
    "missing_share": (None, 0.5, "Mostly empty: {columns}."),
    "is_copy": (None, 0, "Exact copies of an earlier column: {columns}."),
    "like_id": (None, 0, "Likely row ids: {columns}. Leave them out with --drop."),
    "predicts_target": (
        None,
        0.9,
        "Possible leak: the target can be told from each of {columns} alone. " + _DROP,
    ),
    "follows_target": (None, 0, "Possible leak: each of {columns} is a function of {target!r}. " + _DROP),
}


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
    return Validation([finding for finding in outcomes if finding], profile, len(outcomes))


def _between(column: str, least: float | None, most: float | None) -> Any:
    return gxe.ExpectColumnValuesToBeBetween(column=column, min_value=least, max_value=most)


def _check_table(dataset: Dataset, folds: int) -> list[Finding | None]:
    fewer = "Add rows, or lower --folds."
    checks: dict[str, tuple[float | None, float | None, Severity, str]] = {
        "rows": (2 * folds, None, "error", f"{{}} rows are too few for {folds} folds. {fewer}"),
        "target_values": (2, None, "error", "The target has {} value, so there is nothing to predict."),
        "events": (folds, None, "error", f"{{}} events are too few for {folds} folds. {fewer}"),
        "smallest_class": (
            folds,
            None,
            "warning",
            f"The rarest class has {{}} row(s), fewer than the {folds} folds, so its score is uncertain.",
        ),
        "duplicate_rows": (None, 0, "warning", "{:,} row(s) repeat the features of an earlier row."),
    }
    if dataset.target.task != "survival":
        del checks["events"]
    if dataset.target.task != "classification":
        del checks["smallest_class"]
    facts = profile_table(dataset)
    suite = suite_of("table", [_between(name, least, most) for name, (least, most, _, _) in checks.items()])
    outcomes: list[Finding | None] = []
    for result in run_suite(suite, facts):
        name = result.expectation_config.kwargs["column"]
        *_, severity, message = checks[name]
        outcomes.append(None if result.success else Finding(name, severity, message.format(facts[name][0])))
    return outcomes


def _check_columns(profile: pd.DataFrame, target: str) -> list[Finding | None]:
    measures = profile.assign(is_copy=profile["copy_of"].notna())
    # One warning is enough for a column that is both.
    measures["predicts_target"] = measures["predicts_target"].mask(measures["follows_target"], 0)
    measures = measures[["column", *_COLUMN_CHECKS]].astype(dict.fromkeys(_COLUMN_CHECKS, float))
    suite = suite_of(
        "columns", [_between(name, least, most) for name, (least, most, _) in _COLUMN_CHECKS.items()]
    )
    outcomes: list[Finding | None] = []
    for result in run_suite(suite, measures, name_by="column"):
        name, columns = result.expectation_config.kwargs["column"], offenders(result, "column")
        message = _COLUMN_CHECKS[name][2].format(columns=name_some(columns), target=target)
        outcomes.append(None if result.success else Finding(name, "warning", message, columns))
    return outcomes


def _table_with_target(dataset: Dataset) -> pd.DataFrame:
    target = dataset.target
    table = dataset.features.copy(deep=False)
    labels = pd.Series(target.values if target.classes is None else target.classes[target.values])
    return pd.concat([table, labels.rename(dataset.target_name)], axis=1)


def _plain(table: pd.DataFrame) -> pd.DataFrame:
    """GX compares categories only as plain text."""
    return table.astype(dict.fromkeys(table.select_dtypes("category"), object))


def _check_rule(rule: Rule, table: pd.DataFrame) -> list[Finding | None]:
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
        column = column if is_number else column.astype("str")
        in_set = gxe.ExpectColumnValuesToBeInSet(column="value", value_set=list(allowed))
        wanted.append((f"values {name_some(rule.values)}", in_set))
    if rule.max_missing is not None:
        present = gxe.ExpectColumnValuesToNotBeNull(
            column="value", mostly=max(0, 1 - rule.max_missing - 1e-12)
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
    suite_of("empty", [])  # Loading a suite needs a context too.
    try:
        expectations = json.loads(path.read_bytes())["expectations"]
        suite = gx.ExpectationSuite("user", expectations=[each | {"id": None} for each in expectations])
    except (ValueError, TypeError, KeyError, gx.exceptions.GreatExpectationsError) as error:
        cause = f"{type(error).__name__}: {str(error).splitlines()[0]}"
        raise InputError(
            f"{path} is not a Great Expectations suite ({cause}). Save one with to_json_dict()."
        ) from None
    outcomes: list[Finding | None] = []
    for result in run_suite(suite, _plain(table)):
        expectation = result.expectation_config
        columns = tuple(filter(None, [expectation.kwargs.get("column")]))
        severity: Severity = "error" if expectation.severity == "critical" else "warning"
        about = f" on {name_some(columns)}" if columns else ""
        message = f"{expectation.type}{about} fails: {failure_detail(result)}."
        outcomes.append(None if result.success else Finding("suite", severity, message, columns))
    return outcomes
