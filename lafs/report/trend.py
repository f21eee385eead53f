"""The trend: the score, the decisions and the features of every version of a model.

The charts and the features' strips share one horizontal scale, on which a version is one unit wide.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..evaluation.metrics import METRICS
from ..evaluation.verdict import format_score
from ..promotion.figures import metric_label
from ..promotion.history import Status, Timeline, TimelineEntry
from .charts import as_svg
from .style import TEXT_COLOUR, MethodStyle, style_axes

MAX_CHARTS = 3
MAX_STRIPS = 30
MAX_VERSIONS_WITH_LARGE_MARKERS = 80
_AXES_BOX = (0.22, 0.2, 0.68, 0.77)  # Its left edge and width are those of the strips in trend.css.

_PROMOTED = MethodStyle("#117733", "o", "●")
_STYLES: dict[Status, MethodStyle] = {
    "promoted": _PROMOTED,
    "restored": _PROMOTED,
    "rejected": MethodStyle("#d55e00", "X", "✖"),
    "held": MethodStyle("#e69f00", "D", "◆"),
    "rolled back": MethodStyle("#882255", "v", "▼"),
    "not judged": MethodStyle("#9aa3af", "s", "■"),
}


@dataclass(frozen=True)
class Strip:
    """The versions that have one feature."""

    name: str
    spans: list[tuple[int, int]]  # the first and the last version of each unbroken stretch
    n_versions: int
    is_in_champion: bool


@dataclass(frozen=True)
class Trend:
    """What the report's section shows."""

    first: int
    last: int
    champion: int | None
    rows: list[tuple[TimelineEntry, str]]  # each version with its score as text, newest first
    charts: list[tuple[str, str]]  # a title and an SVG element
    legend: dict[Status, MethodStyle]
    strips: list[Strip]
    n_features: int  # that any version has
    deleted: list[tuple[int, int]]  # stretches of versions


def draw_trend(timeline: Timeline, metric: str) -> Trend | None:
    """The trend in today's metric, or None if there are not yet two versions."""
    entries = timeline.entries
    if len(entries) < 2:
        return None
    numbers = [entry.number for entry in entries]
    statuses = {"promoted" if entry.status == "restored" else entry.status for entry in entries}
    strips = _strips(entries)
    return Trend(
        first=numbers[0],
        last=numbers[-1],
        champion=entries[-1].champion,
        rows=[(entry, _score_text(entry, metric)) for entry in reversed(entries)],
        charts=[(_title(each), _draw_scores(entries, each)) for each in _charted_metrics(entries, metric)],
        legend={status: style for status, style in _STYLES.items() if status in statuses},
        strips=strips[:MAX_STRIPS],
        n_features=len(strips),
        deleted=_spans(sorted(set(range(1, numbers[-1])).difference(numbers))),
    )


def _score(entry: TimelineEntry, metric: str) -> float:
    return entry.summary.scores.get(metric, np.nan) if entry.summary else np.nan


def _score_text(entry: TimelineEntry, metric: str) -> str:
    """The score in today's metric. A version that lacks it gives its own, with that metric's name."""
    if entry.summary is None or metric in entry.summary.scores:
        return format_score(_score(entry, metric), metric)
    own = entry.summary.metric
    return f"{metric_label(own)} {format_score(_score(entry, own), own)}"


def _charted_metrics(entries: list[TimelineEntry], metric: str) -> list[str]:
    """Today's metric, and others for the versions that were not scored in it."""
    metrics = [metric]
    for entry in reversed(entries):
        if entry.summary and entry.summary.scores.keys().isdisjoint(metrics):
            metrics.append(entry.summary.metric)
    return list(dict.fromkeys(metrics))[:MAX_CHARTS]


def _title(metric: str) -> str:
    is_loss = metric in METRICS and not METRICS[metric].greater_is_better
    return f"Cross-validated {metric_label(metric)}{' (lower is better)' if is_loss else ''}"


def _draw_scores(entries: list[TimelineEntry], metric: str) -> str:
    """Each version's score and interval, marked by its status, and a line for the champion of the time."""
    axes = Figure(figsize=(10.4, 2.4)).add_axes(_AXES_BOX)
    style_axes(axes, "Version", "")
    scores = {entry.number: _score(entry, metric) for entry in entries}
    right_edge = entries[-1].number + 0.5
    champion_scores = [scores.get(entry.champion or 0, np.nan) for entry in entries]
    axes.step(
        [*scores, right_edge],
        [*champion_scores, champion_scores[-1]],
        where="post",
        color=TEXT_COLOUR,
        linewidth=1,
    )
    for entry in entries:
        if entry.summary and entry.summary.metric == metric and entry.summary.interval:
            low, high = entry.summary.interval
            axes.vlines(entry.number, low, high, _STYLES[entry.status].colour, alpha=0.45)
    size = 7 if len(entries) <= MAX_VERSIONS_WITH_LARGE_MARKERS else 3
    for status, style in _STYLES.items():
        numbers = [entry.number for entry in entries if entry.status == status]
        values = [scores[number] for number in numbers]
        axes.plot(numbers, values, style.marker, color=style.colour, markersize=size, markeredgewidth=0)
    axes.margins(y=0.15)
    axes.set_xlim(entries[0].number - 0.5, right_edge)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(5))
    axes.ticklabel_format(useOffset=False)
    return as_svg(axes)


def _strips(entries: list[TimelineEntry]) -> list[Strip]:
    """Every feature: first the champion's, then the newest version's, then by how many versions had it."""
    versions_with = defaultdict(list)
    features_of = {entry.number: entry.summary.features for entry in entries if entry.summary}
    for number, features in features_of.items():
        for name in features:
            versions_with[name].append(number)
    champion_features = dict.fromkeys(features_of.get(entries[-1].champion or 0, []))
    newest_features = features_of.get(entries[-1].number, [])
    counts = Counter({name: len(numbers) for name, numbers in versions_with.items()})
    names = dict.fromkeys([*champion_features, *newest_features, *dict(counts.most_common())])
    return [
        Strip(name, _spans(versions_with[name]), counts[name], name in champion_features) for name in names
    ]


def _spans(numbers: Iterable[int]) -> list[tuple[int, int]]:
    """The first and the last number of each unbroken stretch.

    >>> _spans([1, 2, 3, 7])
    [(1, 3), (7, 7)]
    """
    spans: list[tuple[int, int]] = []
    for number in numbers:
        if spans and spans[-1][1] == number - 1:
            spans[-1] = (spans[-1][0], number)
        else:
            spans.append((number, number))
    return spans
