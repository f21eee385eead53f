"""A version's description in Markdown: its features and scores, and then a dated entry for each decision.

Entries are only added, so whatever a person writes in a description stays as it is.
"""

from collections.abc import Sequence

from ..evaluation.metrics import METRICS
from ..evaluation.pricing import format_cost
from ..evaluation.results import ALL_COLUMNS
from ..evaluation.verdict import format_score
from .decision import Decision
from .figures import label_figures, metric_label
from .markdown import as_code, as_prose, list_names
from .version import VersionRecord

MAX_DESCRIPTION_LENGTH = 5000  # MLflow's database holds no more.
MAX_FEATURES_LENGTH = 1200
MAX_CHANGES_LENGTH = 250
MAX_REASON_LENGTH = 700
FEATURES_HEADING = "**Features, best first:**"


def describe_version(record: VersionRecord) -> str:
    """The version's score, its features and its other scores."""
    scores = record.scores
    metric = record.metric
    own_score = f"{as_prose(metric_label(metric))} {format_score(scores[metric], metric)}"
    size = "1 feature" if len(record.features) == 1 else f"{len(record.features):,} features"
    if record.cost is not None:
        size += f" at a cost of {format_cost(record.cost)}"
    details = [own_score]
    if scores.get("low") is not None and scores.get("high") is not None:
        interval = f"{format_score(scores['low'], metric)} to {format_score(scores['high'], metric)}"
        details.append(f"95% interval {interval}")
    for row in record.leaderboard:
        if row["method"] == ALL_COLUMNS:
            details.append(f"with all {row['k']:,} columns {format_score(row[metric], metric)}")
    for name, other in METRICS.items():
        if name != metric and scores.get(name) is not None:
            details.append(f"{other.label} {format_score(scores[name], name)}")
    if scores.get("stability") is not None:
        details.append(f"stability {scores['stability']:z.2f}")
    paragraphs = [
        f"{size}, {own_score}. Selected by {as_code(record.method)} on {record.rows:,} rows.",
        f"{FEATURES_HEADING} {list_names(record.features, MAX_FEATURES_LENGTH)}",
        f"**Cross-validated scores:** {'; '.join(details)}.",
    ]
    return "\n\n".join(paragraphs)


def describe_decision(decision: Decision, version: int) -> str | None:
    """The entry for what a decision did to this version, or None if it did nothing to it."""
    headline = _headline(decision, version)
    if headline is None or version != decision.version:
        return headline
    lines = [f"{headline} {as_prose(decision.reason, MAX_REASON_LENGTH)}"]
    if decision.previous is not None:
        for verb, names in (("Added to", decision.added), ("Removed from", decision.removed)):
            if names:
                listed = list_names(names, MAX_CHANGES_LENGTH)
                lines.append(f"{verb} the features of version {decision.previous}: {listed}.")
    if not decision.manual:
        figures = [f"{as_prose(label)}: {text}" for label, text in label_figures(decision).items()]
        lines.append(" · ".join(figures))
    return "\n\n".join(filter(None, lines))


def with_last_decision(description: str, history: Sequence[Decision], version: int) -> str | None:
    """The description with an entry for the last decision, or None if it has no room for one.

    To make room, the entry shrinks to its headline, and then the oldest unedited entries go.
    """
    *earlier, last = history
    entry = describe_decision(last, version)
    if entry is None:
        return description
    if extended := appended(description, entry):
        return extended
    headline = _headline(last, version) or ""
    for decision in earlier:
        if appended(description, headline):
            break
        if old_entry := describe_decision(decision, version):
            description = _without(description, old_entry)
            description = _without(description, _headline(decision, version) or "")
    return appended(description, headline)


def appended(description: str, text: str) -> str | None:
    """The description with one more paragraph, or None if that would be too long."""
    joined = f"{description}\n\n{text}" if description else text
    return joined if len(joined) <= MAX_DESCRIPTION_LENGTH else None


def _without(description: str, entry: str) -> str:
    """The description without an entry, if that still stands in paragraphs of its own."""
    padded = f"\n\n{description}\n\n"
    return padded.replace(f"\n\n{entry}\n\n", "\n\n", 1)[2:-2]


def _headline(decision: Decision, version: int) -> str | None:
    if decision.decision == "unchanged":
        return None
    is_rollback = decision.decision == "rolled back"
    if version == decision.version and is_rollback:
        event = "champion again, by a rollback"
    elif version == decision.version:
        event = decision.decision
    elif version == decision.previous and is_rollback:
        event = f"rolled back to version {decision.version}"
    elif version == decision.previous and decision.moves_champion:
        event = f"replaced by version {decision.version}"
    else:
        return None
    day, _, time = decision.when.partition("T")
    return f"**{day} {time[:5]} UTC: {event}.**"
