"""The charts of the scores, as inline SVG. No column's name enters them: the page writes their legend."""

import io
import re

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from ..evaluation.comparison import Comparison
from ..evaluation.pricing import format_cost
from ..evaluation.results import ALL_COLUMNS
from .style import TEXT_COLOUR, MethodStyle, style_axes

_MIN_SECONDS = 0.001  # A log axis has no zero.
_MAX_SIZE_TICKS = 8


def draw_charts(comparison: Comparison, styles: dict[str, MethodStyle]) -> dict[str, str]:
    """Score against size or cost, and if there are several methods against time, on one vertical scale."""
    by_size = _new_axes(comparison, styles, "Columns kept" if comparison.costs is None else "Cost")
    _score_against_price(by_size, comparison, styles)
    if len(comparison.selections_at_chosen_size()) < 2:
        return {"size": as_svg(by_size), "time": ""}
    by_time = _new_axes(comparison, styles, "CPU seconds to select, per fold")
    _score_against_time(by_time, comparison, styles)
    by_time.set_ylim(by_size.get_ylim())
    return {"size": as_svg(by_size), "time": as_svg(by_time)}


def _new_axes(comparison: Comparison, styles: dict[str, MethodStyle], x_label: str) -> Axes:
    axes = Figure(figsize=(5.2, 3.5)).add_axes((0.14, 0.14, 0.84, 0.84), xscale="log")
    metric = comparison.metric
    y_label = comparison.deciding_metric.label
    if not comparison.deciding_metric.greater_is_better:
        y_label += " (lower is better)"
    style_axes(axes, x_label, y_label)
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.margins(0.07)
    for candidate in comparison.candidates:
        if candidate.method == ALL_COLUMNS:
            axes.axhline(
                candidate.means[metric], color=TEXT_COLOUR, linestyle=styles[ALL_COLUMNS].line, linewidth=1
            )
    return axes


def _score_against_price(axes: Axes, comparison: Comparison, styles: dict[str, MethodStyle]) -> None:
    chosen = comparison.chosen
    metric = comparison.metric
    candidates = comparison.candidates
    prices = np.unique(
        [*(each.price for each, _ in comparison.standings()), *filter(None, [comparison.budget])]
    )
    if prices[0] == 0:  # A log axis has no place for free columns.
        axes.set_xscale("symlog", linthresh=prices[1] if len(prices) > 1 else 1, linscale=0.3)
        axes.xaxis.set_minor_locator(NullLocator())
    for method, style in styles.items():
        own = [candidate for candidate in candidates if candidate.method == method]
        best_at = {each.price: each.means[metric] for each in reversed(own)}  # The best ones come first.
        axes.plot(
            sorted(best_at),
            [best_at[price] for price in sorted(best_at)],
            color=style.colour,
            marker=style.marker or "|",
            linestyle=style.line,
            linewidth=2.4 if method == chosen.method else 1.2,
            markersize=5 if own[1:] else 9,
            zorder=3 if method == chosen.method else 2,
        )
    for each in (stop.candidate for stop in comparison.stopped):
        style = styles[each.method]
        point = each.price, each.means[metric]
        axes.plot(*point, style.marker, color=style.colour, markerfacecolor="none", markersize=5, zorder=1.9)
    sign = comparison.deciding_metric.sign
    best = sign * np.nanmax([sign * candidate.means[metric] for candidate in comparison.eligible])
    axes.axhspan(best, best - sign * comparison.slack, color="#0b5cad", alpha=0.09, linewidth=0)
    if comparison.budget is not None:
        axes.axvline(comparison.budget, color=TEXT_COLOUR, linewidth=0.8)
    ticks = _spaced(axes, [chosen.price, prices[-1], *prices])
    axes.set_xticks(ticks, [format_cost(tick) for tick in ticks])
    _circle_chosen(axes, chosen.price, chosen.means[metric])


def _spaced(axes: Axes, values: list[float]) -> list[float]:
    """Those of the values whose labels have room on the horizontal axis. The earlier ones have priority."""
    places = axes.xaxis.get_transform().transform(values)
    kept: dict[float, float] = {}
    for value, place in zip(values, places, strict=True):
        if all(abs(place - other) > np.ptp(places) / _MAX_SIZE_TICKS for other in kept.values()):
            kept[value] = place
    return sorted(kept)


def _score_against_time(axes: Axes, comparison: Comparison, styles: dict[str, MethodStyle]) -> None:
    shown = comparison.selections_at_chosen_size()
    times = [max(candidate.select_seconds, _MIN_SECONDS) for candidate in shown]
    for candidate, seconds in zip(shown, times, strict=True):
        style = styles[candidate.method]
        fill = style.colour if candidate in comparison.candidates else "none"
        point = seconds, candidate.means[comparison.metric]
        axes.plot(*point, style.marker, color=style.colour, markerfacecolor=fill, markersize=8)
    axes.set_xlim(min(times) / 2, max(times) * 2)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if max(times) < 100 * min(times) else (1,)))
    _circle_chosen(axes, times[0], comparison.chosen.means[comparison.metric])


def _circle_chosen(axes: Axes, x: float, y: float) -> None:
    axes.plot(x, y, "o", markersize=16, markerfacecolor="none", markeredgecolor=TEXT_COLOUR, zorder=4)


def as_svg(axes: Axes) -> str:
    """The axes' figure as an SVG element for an HTML page."""
    buffer = io.StringIO()
    figure = axes.get_figure(root=True)
    assert figure is not None
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "lafs"}):
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    svg = buffer.getvalue()
    # Inside HTML the namespaces are implied, and the groups' ids would clash between charts.
    return re.sub(r' xmlns(:\w+)?="[^"]*"|(?<=<g) id="[^"]*"', "", svg[svg.index("<svg") :])
