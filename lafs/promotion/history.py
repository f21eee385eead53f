"""A model's versions and decisions, put together as one timeline."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from ..evaluation.metrics import METRICS
from .decision import Decision, feature_changes
from .version import VersionRecord

# "rolled back" is a champion that a rollback removed, and "restored" the one that it returned to.
Status = Literal["promoted", "rejected", "held", "rolled back", "restored", "not judged"]
_STORED_DIGITS = 6


@dataclass(frozen=True)
class VersionSummary:
    """The part of a version's record that a timeline needs. The names of the fields are stored."""

    features: list[str]
    metric: str
    scores: dict[str, float]  # cross-validated, by metric
    interval: list[float]  # the 95% interval of the score in `metric`, or empty

    @classmethod
    def of(cls, record: VersionRecord) -> "VersionSummary":
        """Summarise a record."""
        scores = {
            name: float(f"{value:.{_STORED_DIGITS}g}")
            for name, value in record.scores.items()
            if value is not None and (name in METRICS or name == record.metric)
        }
        bounds = [record.scores["low"], record.scores["high"]]
        interval = [] if None in bounds else [float(f"{bound:.{_STORED_DIGITS}g}") for bound in bounds]
        return cls(record.features, record.metric, scores, interval)


@dataclass(frozen=True)
class RegisteredVersion:
    """A version that is in the registry."""

    number: int
    day: date  # of its registration, in UTC
    summary: VersionSummary | None  # None if LAFS did not register it, or its record is lost


@dataclass(frozen=True)
class Event:
    """What one decision did to one version."""

    status: Status
    decision: Decision


@dataclass(frozen=True)
class FeatureChanges:
    """How a version's features differ from those of another version."""

    against: int | None = None
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class TimelineEntry(RegisteredVersion):
    """A version, and what became of it."""

    events: list[Event]  # oldest first
    changes: FeatureChanges
    champion: int | None  # once the decisions up to the next version's were made

    @property
    def status(self) -> Status:
        """What the last decision did to it."""
        return self.events[-1].status if self.events else "not judged"


# Not a dataclass or a list: Prefect would walk through every entry of one that is passed to a task.
class Timeline:
    """A model's versions, oldest first."""

    def __init__(self, entries: list[TimelineEntry]) -> None:
        self.entries = entries


def build_timeline(versions: Sequence[RegisteredVersion], history: Sequence[Decision]) -> Timeline:
    """An entry for each version. A deleted version has none, and took its decisions with it."""
    summaries = {version.number: version.summary for version in versions if version.summary}
    events = _events_by_version(history)
    champions = _champions_by_newest_version(history)
    entries = []
    champion: int | None = None
    preceding: int | None = None
    for version in sorted(versions, key=lambda version: version.number):
        own_events = events.get(version.number, [])
        against = champion if champion in summaries else preceding
        changes = _find_changes(version.number, own_events, against, summaries)
        champion = champions.get(version.number, champion)
        entries.append(TimelineEntry(**vars(version), events=own_events, changes=changes, champion=champion))
        if version.summary:
            preceding = version.number
    return Timeline(entries)


def _events_by_version(history: Sequence[Decision]) -> dict[int, list[Event]]:
    events = defaultdict(list)
    for decision in history:
        if decision.version is None:
            continue
        if decision.decision == "rolled back":
            events[decision.version].append(Event("restored", decision))
            if decision.previous is not None:
                events[decision.previous].append(Event("rolled back", decision))
        elif decision.decision != "unchanged":
            events[decision.version].append(Event(decision.decision, decision))
    return events


def _champions_by_newest_version(history: Sequence[Decision]) -> dict[int, int | None]:
    """The champion after the last decision that was made while each version was the newest one judged."""
    champions = {}
    newest = 0
    for decision in history:
        newest = max(newest, decision.version or 0)
        champions[newest] = decision.champion
    return champions


def _find_changes(
    version: int, events: list[Event], against: int | None, summaries: Mapping[int, VersionSummary]
) -> FeatureChanges:
    """The changes against the champion that the gate compared with, or else against the version `against`."""
    judged = next((event.decision for event in events if not event.decision.manual), None)
    if judged is not None and judged.previous is not None:
        if judged.previous not in summaries or version not in summaries:
            return FeatureChanges(judged.previous, judged.added, judged.removed)
        against = judged.previous  # A decision's own lists are cut if they are very long.
    if against is None or version not in summaries:
        return FeatureChanges()
    changes = feature_changes(summaries[against].features, summaries[version].features)
    return FeatureChanges(against, changes["added"], changes["removed"])
