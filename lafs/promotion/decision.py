"""One entry of a model's history, and the state that follows from the history."""

import getpass
import socket
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

Outcome = Literal["promoted", "rejected", "held", "unchanged", "rolled back"]


def _user_at_host() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # A container may run under a number that has no name.
        user = "unknown"
    return f"{user}@{socket.gethostname()}"


@dataclass(frozen=True)
class Decision:
    """What the gate or a person decided about one version of a model.

    Attributes
    ----------
    decision : {"promoted", "rejected", "held", "unchanged", "rolled back"}
        The outcome. A held version waits for `lafs promote`. "unchanged" means that the data and config
        were those of the last retraining, so nothing was trained.
    reason : str
        Why, in plain sentences.
    version : int or None
        The version that was judged, or that a rollback returned to. None if nothing beat chance, so that
        the retraining registered no version.
    previous : int or None
        The champion before this decision, if there was one.
    manual : bool
        Whether a person decided, by `lafs promote` or `lafs rollback`.
    added, removed : list of str
        The features that only `version` has, and those that only `previous` has.
    churn : float
        The share of the two versions' features that only one of them has. 0 without a previous champion.
    metric : str or None
        The metric that the gate compared by.
    comparison : {"unseen rows", "recipe", "features", "chance"} or None
        What the figures compare with: the champion on rows that it never saw, its recipe's cross-validated
        score, its refitted features, or chance alone. None if the gate did not run.
    figures : dict of str to float or None
        The gate's numbers: the `rows` compared on, the `margin`, the scores `challenger` and `champion`,
        the `gain` (positive if the challenger is better), and the lower ends of the 95% intervals,
        `gain_bound` and `above_chance_bound`. The last is in the task's default metric. What was not
        measured is None.
    fingerprint : str or None
        A hash of the data and config that the gate judged.
    who : str
        The user and machine, as ``user@host``.
    when : str
        The time in UTC, in ISO 8601.

    Examples
    --------
    >>> decision = Decision("rejected", "It is not clearly better than chance.", version=2, previous=1)
    >>> decision.champion
    1
    >>> decision.lines()
    ['Version 2: rejected. It is not clearly better than chance.']
    """

    decision: Outcome
    reason: str
    version: int | None
    previous: int | None
    manual: bool = False
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    churn: float = 0.0
    metric: str | None = None
    comparison: str | None = None
    figures: dict[str, float | None] = field(default_factory=dict)
    fingerprint: str | None = None
    who: str = field(default_factory=_user_at_host)
    when: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))

    @property
    def moves_champion(self) -> bool:
        """Whether `version` becomes the champion."""
        return self.decision in ("promoted", "rolled back")

    @property
    def champion(self) -> int | None:
        """The champion after this decision."""
        return self.version if self.moves_champion else self.previous

    def lines(self) -> list[str]:
        """Describe the decision in words.

        Returns
        -------
        list of str
            The outcome with its reason, then any features that were added or removed.
        """
        subject = "No new version" if self.version is None else f"Version {self.version}"
        lines = [f"{subject}: {self.decision}. {self.reason}"]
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
    added = [name for name in new if name not in common]
    removed = [name for name in old if name not in common]
    changed = len(added) + len(removed)
    churn = changed / (changed + len(common)) if old else 0.0
    return {"added": added, "removed": removed, "churn": churn}


def is_paused(history: Sequence[Decision]) -> bool:
    """Whether automatic promotion is paused, as it is from a rollback until the next manual promotion."""
    manual = [entry.decision for entry in history if entry.manual]
    return manual[-1:] == ["rolled back"]


def former_champions(history: Sequence[Decision], champion: int | None) -> list[int]:
    """The versions that one rollback after another would return to."""
    succession: list[int | None] = []
    for entry in history:
        if entry.decision == "promoted":
            succession += [entry.previous, entry.version]  # `previous` may have been set in MLflow's own UI.
        elif entry.decision == "rolled back":
            succession = [version for version in succession if version != entry.previous] + [entry.version]
    return [version for version in dict.fromkeys(reversed(succession)) if version not in (None, champion)]
