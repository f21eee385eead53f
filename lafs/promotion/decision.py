"""One entry of a model's history, and what the entries add up to."""

import getpass
import socket
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

Outcome = Literal["promoted", "rejected", "held", "unchanged", "rolled back"]


def _who() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # A container may run under a number that has no name.
        user = "unknown"
    return f"{user}@{socket.gethostname()}"


@dataclass(frozen=True)
class Decision:
    """What the gate or a person decided about `version` while `previous` was the champion."""

    decision: Outcome
    reason: str
    version: int
    previous: int | None
    manual: bool = False
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    churn: float = 0.0  # the share of the two versions' features that only one of them has
    metric: str | None = None
    comparison: str | None = None  # the gate's: "unseen rows", "recipe", "features" or "chance"
    figures: dict[str, float | None] = field(default_factory=dict)
    fingerprint: str | None = None  # of the data and config that the gate judged
    who: str = field(default_factory=_who)
    when: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))

    @property
    def moves_champion(self) -> bool:
        return self.decision in ("promoted", "rolled back")

    @property
    def champion(self) -> int | None:
        """The champion after this decision."""
        return self.version if self.moves_champion else self.previous

    def lines(self) -> list[str]:
        """The decision in words."""
        lines = [f"Version {self.version}: {self.decision}. {self.reason}"]
        if self.previous is not None and (self.added or self.removed):
            lines.append(f"Against version {self.previous}, {self.churn:.0%} of the features differ.")
            changes = {"Added": self.added, "Removed": self.removed}
            lines += [f"{verb}: {', '.join(names)}" for verb, names in changes.items() if names]
        return lines


def feature_changes(old: Sequence[str], new: Sequence[str]) -> dict[str, Any]:
    """The fields of a decision that tell two feature sets apart.

    >>> feature_changes(["a", "b", "c"], ["d", "b", "a"])
    {'added': ['d'], 'removed': ['c'], 'churn': 0.5}
    """
    common = set(old) & set(new)
    added, removed = ([name for name in names if name not in common] for names in (new, old))
    changed = len(added) + len(removed)
    return {"added": added, "removed": removed, "churn": changed / (changed + len(common)) if old else 0.0}


def is_paused(history: Sequence[Decision]) -> bool:
    """A rollback holds automatic promotion until the next manual one."""
    manual = [entry.decision for entry in history if entry.manual]
    return manual[-1:] == ["rolled back"]


def former_champions(history: Sequence[Decision], champion: int | None) -> list[int]:
    """The versions that one rollback after another would return to."""
    line: list[int | None] = []
    for entry in history:
        if entry.decision == "promoted":
            line += [entry.previous, entry.version]  # `previous` may have been set in MLflow's own UI.
        elif entry.decision == "rolled back":
            line = [version for version in line if version != entry.previous] + [entry.version]
    return [version for version in dict.fromkeys(reversed(line)) if version not in (None, champion)]
