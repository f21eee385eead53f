"""An experiment's summary as one picture."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..evaluation.results import ALL_COLUMNS
from ..report.style import method_styles, style_axes
from .summary import MEASURES, PAPER_METRICS, measures_in


def plot_summary(summary: pd.DataFrame, path: Path, joined: bool) -> None:
    """A panel for each measure, by table (the mean over k) or, with one table, by k.

    `joined` draws lines, which suits tables that form a series.
    """
    by = "table" if summary["table"].nunique() > 1 else "k"
    joined = joined or by == "k"
    cases = summary[by].unique()
    measures = measures_in(summary)
    styles = method_styles(summary["method"])
    n_rows, n_columns = (2, 2) if len(measures) == 4 else (len(measures), 1)
    figure = Figure(figsize=(10, 0.6 + 2.9 * n_rows), layout="constrained")
    # Marks that no line joins stand side by side, so that they do not hide each other.
    offsets = np.zeros(len(styles)) if joined else np.linspace(-0.3, 0.3, len(styles))
    for position, measure in enumerate(measures, start=1):
        axes = figure.add_subplot(n_rows, n_columns, position)
        style_axes(axes, "k" if by == "k" else "", MEASURES[measure])
        axes.set_xticks(range(len(cases)), [str(case)[:24] for case in cases], parse_math=False)
        if measure == "seconds":
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:g}")
        for (method, style), offset in zip(styles.items(), offsets, strict=True):
            if method == ALL_COLUMNS and measure not in PAPER_METRICS:
                continue
            means = summary[summary["method"] == method].groupby(by)[measure].mean().reindex(cases)
            axes.plot(
                np.arange(len(cases)) + offset,
                means,
                color=style.colour,
                marker=style.marker or "_",
                linestyle=style.line if joined else "",
                linewidth=1.3,
            )
    handles = [
        Line2D([], [], color=style.colour, marker=style.marker, ls=style.line) for style in styles.values()
    ]
    legend = figure.legend(handles, list(styles), loc="outside upper center", ncols=5, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    figure.savefig(path, format="png", dpi=100)
