"""Checking the table: by itself, and against the champion's training data."""

from dataclasses import asdict

from ..config.run import RunConfig
from ..pipeline.table import StoredTable
from ..promotion.policy import required_features, rows_to_check_for_drift
from ..services.expectations.drift import check_drift
from ..services.expectations.validation import report_findings, validate_dataset
from ..services.mlflow.registry.versions import Registry
from ..services.mlflow.runs import Run
from ..validation.findings import Finding, messages
from .base import lafs_task


@lafs_task
def find_drift(
    config: RunConfig, table: StoredTable, registry: Registry, champion_version: int | None
) -> list[Finding]:
    """How the table differs from the one that the champion was trained on."""
    if champion_version is None:
        return []
    return check_drift(
        registry.stored_json(champion_version, "suite")["suite"],
        registry.stored_json(champion_version, "profile"),
        rows_to_check_for_drift(table.dataset.uniform(), registry.training_rows(champion_version), config),
        needed=required_features(registry.record(champion_version), config),
        strict=not config.allow_schema_change,
    )


@lafs_task
def validate_table(config: RunConfig, table: StoredTable, run: Run, drift: list[Finding]) -> list[Finding]:
    """Log the validation together with the drift. Errors stop the run; warnings are returned."""
    validation = validate_dataset(table.dataset, config, table.whole)
    findings = [*drift, *validation.findings]
    n_errors = len(messages(findings, "error"))
    result = {
        "success": n_errors == 0,
        "checked": validation.checked,
        "findings": [asdict(finding) for finding in findings],
        "notes": table.dataset.notes,
    }
    run.log_json("validation.json", result)
    run.log_csv("profile.csv", validation.profile)
    run.log(metrics={"validation_errors": n_errors, "validation_warnings": len(findings) - n_errors})
    report_findings(findings)
    return findings
