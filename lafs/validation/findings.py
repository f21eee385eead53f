"""What validation can find."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning"]
LEAK_CHECKS = ("predicts_target", "follows_target", "filled_for_outcome")
FOLLOWS_TIME = "follows_time"
LATE_LABELS = "late_labels"


@dataclass(frozen=True)
class Finding:
    check: str
    severity: Severity
    message: str
    columns: tuple[str, ...] = ()


def messages(findings: list[Finding], severity: Severity) -> list[str]:
    """Leaks first: they void every score, and the report's verdict quotes only the first warning."""
    ordered = sorted(findings, key=lambda finding: finding.check not in LEAK_CHECKS)
    return [finding.message for finding in ordered if finding.severity == severity]


def leaking_columns(findings: list[Finding]) -> set[str]:
    return {column for finding in findings if finding.check in LEAK_CHECKS for column in finding.columns}
