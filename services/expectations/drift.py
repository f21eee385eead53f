"""Checking new data against the champion's training data, with Great Expectations."""

from typing import Any

import great_expectations as gx
import great_expectations.expectations as gxe
import pandas as pd

from ...errors import format_names
from ...monitoring.comparison import DRIFT_LIMITS, compare_profiles
from ...monitoring.profile import profile_sample
from ...monitoring.stored import load_table_profile
from ...validation.findings import Finding, Severity
from .suites import offenders, own_context, run_suite, suite_of

_FEATURE_MESSAGES = {
    "shift": "has shifted: {shift:.0%} of its values have moved",
    "new_categories": "has new categories ({new_categories})",
    "more_missing": "is missing in {more_missing:.0%} more of the rows",
    "retyped": "was a {was} column and is now a {kind} column",
}
_SUMMARY_LABELS = {
    "shift": "Shifted",
    "new_categories": "With new categories",
    "more_missing": "With more missing values",
    "retyped": "Of another type",
}
_REMEDY = " Mend the data, or set allow_schema_change to retrain anyway."


def drift_suite(features: list[str]) -> dict[str, Any]:
    """The suite that a version stores. It runs on the table of `compare_profiles`."""
    expectations = [
        gxe.ExpectColumnDistinctValuesToContainSet(column="column", value_set=features),
        *(
            gxe.ExpectColumnValuesToBeBetween(column=measure, max_value=limit)
            for measure, limit in DRIFT_LIMITS.items()
        ),
    ]
    return dict(suite_of("drift", expectations).to_json_dict())


def check_drift(
    suite: dict[str, Any], profile: dict[str, Any], rows: pd.DataFrame, *, needed: list[str], strict: bool
) -> list[Finding]:
    """Findings by column for the `needed` features, and in one line each for the other columns."""
    schema_severity: Severity = "error" if strict else "warning"
    remedy = _REMEDY if strict else ""
    table = compare_profiles(load_table_profile(profile), profile_sample(rows))
    facts = {row["column"]: row for row in table.to_dict("records")}
    with own_context():
        stored = suite_of("drift", gx.ExpectationSuite(**suite).expectations)
    findings = []
    for result in run_suite(stored, table, name_by="column"):
        measure = result.expectation_config.kwargs["column"]
        if measure == "column":
            if missing := tuple(name for name in needed if name not in facts):
                message = f"The champion needs {format_names(missing)}, which the new data lacks.{remedy}"
                findings.append(Finding("missing_feature", schema_severity, message, missing))
            continue
        columns = offenders(result, "column")
        for name in [name for name in needed if name in columns]:
            message = f"The champion's feature {name!r} {_FEATURE_MESSAGES[measure].format_map(facts[name])}."
            if measure == "retyped":
                findings.append(Finding(measure, schema_severity, message + remedy, (name,)))
            else:
                findings.append(Finding(measure, "warning", message, (name,)))
        if others := tuple(name for name in columns if name not in needed):
            message = f"{_SUMMARY_LABELS[measure]} since the champion was trained: {format_names(others)}."
            findings.append(Finding(measure, "warning", message, others))
    return findings
