"""What `lafs monitor` found, as one HTML file with no scripts and nothing to fetch."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..health.assessment import MIN_DRIFT, Assessment
from .charts import as_svg
from .page import render_page
from .style import TEXT_COLOUR, style_axes

_COLOUR = "#0b5cad"
_AXES_BOX = (0.08, 0.2, 0.9, 0.76)
_MAX_TICKS = 8


def render_monitor_report(name: str, version: int, n_rows: int, assessment: Assessment) -> str:
    """The report as HTML, to be saved as UTF-8."""
    periods = assessment.periods
    is_over_time = len(periods) > 1
    return render_page(
        "monitor.html.j2",
        name=name,
        version=version,
        n_rows=n_rows,
        found=assessment,
        metric=assessment.recorded.metric,
        columns=assessment.columns.to_dict("records"),
        periods=periods.to_dict("records"),
        shifts=assessment.shifts.to_numpy().tolist(),
        min_drift=MIN_DRIFT,
        score_chart=_draw_scores(assessment) if periods["score"].notna().any() else None,
        prediction_chart=_draw_predictions(assessment) if is_over_time else None,
    )


def _period_axes(assessment: Assessment, y_label: str) -> Axes:
    axes = Figure(figsize=(10.4, 2.6)).add_axes(_AXES_BOX)
    starts = assessment.periods["start"].fillna("all rows").tolist()
    style_axes(axes, "Period from" if len(starts) > 1 else "", y_label)
    days = [start.partition(" ")[0] for start in starts]
    labels = days if len(set(days)) == len(days) > 1 else [start.replace(" ", "\n") for start in starts]
    step = -(-len(starts) // _MAX_TICKS)
    axes.set_xticks(range(0, len(starts), step), labels[::step])
    axes.set_xlim(-0.5, len(starts) - 0.5)
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.margins(y=0.15)
    return axes


def _draw_scores(assessment: Assessment) -> str:
    periods, recorded = assessment.periods, assessment.recorded
    axes = _period_axes(assessment, recorded.metric.label)
    axes.axhspan(
        *np.nan_to_num(recorded.score.interval(recorded.metric)), color=TEXT_COLOUR, alpha=0.08, lw=0
    )
    axes.axhline(recorded.score.value, color=TEXT_COLOUR, linestyle="--", linewidth=1)
    axes.vlines(periods.index, periods["low"], periods["high"], color="#8db9e6", linewidth=3)
    axes.plot(periods["score"], "o-", color=_COLOUR)
    return as_svg(axes)


def _draw_predictions(assessment: Assessment) -> str:
    axes = _period_axes(assessment, "Mean")
    axes.plot(assessment.periods["mean_without_drift"], "--", color=TEXT_COLOUR, linewidth=1)
    axes.plot(assessment.periods["mean_prediction"], "o-", color=_COLOUR)
    return as_svg(axes)
