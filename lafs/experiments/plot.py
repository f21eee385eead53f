"""An experiment's summary as one picture."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..evaluation.results import ALL_COLUMNS
from ..report.style import method_looks, tidy_axes
from .summary import MEASURES, measures_in


def plot_summary(summary: pd.DataFrame, path: Path, joined: bool) -> None:
    """A panel for each measure, by table (the mean over k) or, with one table, by k.

    `joined` draws lines, which suits tables that form a series.
    """
    by = "table" if summary["table"].nunique() > 1 else "k"
    joined, cases = joined or by == "k", summary[by].unique()
    measures, looks = measures_in(summary), method_looks(summary["method"])
    shape = (-(-len(measures) // 2), 2) if len(measures) == 4 else (len(measures), 1)
    figure = Figure(figsize=(10, 0.6 + 2.9 * shape[0]), layout="constrained")
    for position, measure in enumerate(measures, start=1):
        axes = figure.add_subplot(*shape, position)
        tidy_axes(axes, "k" if by == "k" else "", MEASURES[measure])
        axes.set_xticks(range(len(cases)), [str(case)[:24] for case in cases], parse_math=False)
        if measure == "seconds":
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:g}")
        for (method, look), shift in zip(looks.items(), np.linspace(-0.3, 0.3, len(looks)), strict=True):
            if method != ALL_COLUMNS or measure in ("f1", "auc"):
                means = summary[summary["method"] == method].groupby(by)[measure].mean().reindex(cases)
                x = np.arange(len(cases)) + (0 if joined else shift)
                line = look.line if joined else ""
                axes.plot(
                    x, means, color=look.colour, marker=look.marker or "_", linestyle=line, linewidth=1.3
                )
    handles = [Line2D([], [], color=look.colour, marker=look.marker, ls=look.line) for look in looks.values()]
    legend = figure.legend(handles, list(looks), loc="outside upper center", ncols=5, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    figure.savefig(path, format="png", dpi=100)
