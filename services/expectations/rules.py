"""The user's rules and suite. They hold for every row, so a sampled table's columns are read again."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import great_expectations as gx
import great_expectations.expectations as gxe
import pandas as pd
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

from ...config.loading import read_suite
from ...config.run import ColumnRule, RunConfig
from ...data.dataset import Dataset
from ...errors import InputError, format_names
from ...io.limits import check_memory
from ...io.names import find_column, resolve_column
from ...io.tall.whole import WholeTable
from ...validation.findings import Finding, Severity
from .suites import between, failure_detail, run_suite, suite_of

_ROUNDING = 1e-12  # so that a share which equals its limit passes
_CELLS_PER_READING = 50_000_000
_BYTES_PER_CELL = 16
_BYTES_PER_ROW = 100  # for the one column that Great Expectations works on
_ABOUT_NAMES = ("expect_table_column", "expect_column_to_exist")


class _RowCheck(NamedTuple):
    features: set[str] | None  # those that it reads; None if it looks at the table's header only
    run: Callable[[pd.DataFrame], list[Finding | None]]


def check_rules(config: RunConfig, dataset: Dataset, whole: WholeTable | None) -> list[Finding | None]:
    """For each expectation, what it found or None."""
    names = [*dataset.names, dataset.target_name]
    checks = [_RowCheck(_find(rule.column, names), partial(_check_rule, rule)) for rule in config.rules]
    if config.suite:
        checks += _suite_checks(Path(config.suite), names, one_by_one=whole is not None)
    stored = _table_with_target(dataset)
    outcomes = [each for check in checks if not whole or check.features is None for each in check.run(stored)]
    if whole:
        for features, batch in _by_reading([c for c in checks if c.features is not None], dataset):
            needed = dataset.table_rows * (_BYTES_PER_ROW + _BYTES_PER_CELL * len(features))
            what = f"Checking your rules on all {dataset.table_rows:,} rows"
            check_memory(needed, what, "Use a larger machine, or check them where the table is made.")
            table = _table_with_target(whole.read(features))
            outcomes += [each for check in batch for each in check.run(table)]
            del table
    return outcomes


def _find(column: str, names: list[str]) -> set[str] | None:
    try:
        found = find_column(column, names)
    except InputError:  # The rule's own check says so.
        return None
    return None if found is None else {found}


def _by_reading(checks: list[_RowCheck], dataset: Dataset) -> Iterator[tuple[list[str], list[_RowCheck]]]:
    """The checks in batches, each with the features that it needs, so that the table is read seldom."""
    width = _CELLS_PER_READING // dataset.table_rows
    while checks:
        features: set[str] = set()
        batch: list[_RowCheck] = []
        later = []
        for check in checks:
            wider = features | (check.features or set()) - {dataset.target_name}
            if not batch or len(wider) <= max(width, len(features)):
                features = wider
                batch.append(check)
            else:
                later.append(check)
        yield [name for name in dataset.names if name in features], batch
        checks = later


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
        wanted.append((limits, between("value", rule.min, rule.max)))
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


def _suite_checks(path: Path, names: list[str], one_by_one: bool) -> list[_RowCheck]:
    saved = read_suite(path)
    described: list[Any] = [each | {"id": None} for each in saved.expectations]
    try:
        # One by one, since a suite that is loaded whole drops what it does not understand.
        expectations = [ExpectationConfiguration(**each).to_domain_obj() for each in described]
    except (ValueError, TypeError, KeyError, gx.exceptions.GreatExpectationsError) as error:
        raise InputError(f"Great Expectations cannot load {path}: {' '.join(str(error).split())}") from None
    if not one_by_one:
        return [_RowCheck(None, partial(_check_suite, path, expectations, saved.parameters))]
    checks = []
    for each, expectation in zip(described, expectations, strict=True):
        # Whichever argument names a column, as a row condition may.
        words = json.dumps([each.get("kwargs"), saved.parameters], ensure_ascii=False)
        named = {
            name
            for name in names
            if re.search(
                rf"(?<!\w){re.escape(json.dumps(name, ensure_ascii=False)[1:-1])}(?!\w)", words, re.I
            )
        }
        features = None if each["type"].startswith(_ABOUT_NAMES) else named
        checks.append(_RowCheck(features, partial(_check_suite, path, [expectation], saved.parameters)))
    return checks


def _check_suite(
    path: Path, expectations: list[Any], parameters: dict[str, Any], table: pd.DataFrame
) -> list[Finding | None]:
    try:
        results = run_suite(suite_of("user", expectations, parameters), _plain(table))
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
