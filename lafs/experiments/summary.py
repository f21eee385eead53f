"""From one row for each run to means, ranks and Markdown."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..data.target import Target
from ..evaluation.metrics import score
from ..evaluation.results import ALL_COLUMNS, FoldResult
from ..evaluation.statistics.significance import friedman
from ..evaluation.verdict import format_p

PAPER_METRICS = ("f1", "auc")
MEASURES = {
    "vdr": "VDR (true features found, of 3)",
    "f1": "Macro F1",
    "auc": "AUC",
    "seconds": "CPU seconds to select",
}
_FORMATS = {"vdr": ".2f", "f1": ".3f", "auc": ".3f", "seconds": ".3f"}
_CASE = ["table", "k", "method"]


def measure_run(
    result: FoldResult, tested: Target, ks: list[int], relevant: list[int]
) -> Iterator[dict[str, Any]]:
    """The measures at each size. The model on all columns has one result, which stands beside every size."""
    for k in ks:
        size = k if k in result.subsets else max(result.subsets)
        scores = {metric: score(metric, tested, result.predictions[size]) for metric in PAPER_METRICS}
        found = np.nan
        if relevant and size == k:
            found = np.isin(relevant, result.subsets[size]).sum()
        yield {"k": k, "vdr": found, **scores, "seconds": result.select_seconds[size]}


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """Means and standard deviations by table, k and method. One failed run leaves its case without them."""
    measures = [name for name in MEASURES if runs[name].notna().any()]
    cases = runs.groupby(_CASE, sort=False)
    failure = cases["failure"].first()
    figures = cases[measures].mean().join(cases[measures].std().add_suffix("_sd"))
    figures[failure.notna()] = np.nan
    return figures.assign(repetitions=cases.size(), failure=failure).reset_index()


def measures_in(summary: pd.DataFrame) -> list[str]:
    """The measures that the summary has. A real table has no VDR."""
    return [name for name in MEASURES if name in summary]


def as_markdown(title: str, summary: pd.DataFrame, across_tables: bool) -> str:
    """A table for each measure and, with `across_tables`, the methods' mean ranks."""
    methods = summary["method"].unique().tolist()
    counts = summary.groupby("method", sort=False)["repetitions"].max()
    parts = [f"# {title}", _markdown_table(["", *methods], [["Repetitions", *counts]])]
    if across_tables and "f1" in summary and summary["table"].nunique() > 1:
        parts += ["## Across tables", _across_tables(summary)]
    for measure in measures_in(summary):
        cases = summary if measure in PAPER_METRICS else summary[summary["method"] != ALL_COLUMNS]
        cells = cases[measure].map(f"{{:{_FORMATS[measure]}}}".format, na_action="ignore")
        cells = cells.astype(object).fillna("n/a")
        cases = cases.assign(cell=cells.mask(cases["failure"].notna(), "failed"))
        rows = [[*case, *own["cell"]] for case, own in cases.groupby(["table", "k"], sort=False)]
        parts += [f"## {MEASURES[measure]}", _markdown_table(["Table", "k", *cases["method"].unique()], rows)]
    failures = summary.dropna(subset="failure")[["table", "method", "failure"]].drop_duplicates()
    if len(failures):
        parts += ["## Failures", _markdown_table(["Table", "Method", "Reason"], failures.to_numpy().tolist())]
    return "\n\n".join(parts) + "\n"


def _across_tables(summary: pd.DataFrame) -> str:
    """Each table counts once, with its mean over k. Only methods that finished every table are ranked."""
    selections = summary[summary["method"] != ALL_COLUMNS]
    means = selections.pivot_table(["f1", "auc", "seconds"], "table", "method", sort=False, dropna=False)
    complete = [method for method in selections["method"].unique() if means["f1"][method].notna().all()]
    if not complete:
        return "No method finished every table."
    f1 = means["f1"][complete]
    auc = means["auc"][complete]
    f1_ranks, f1_p = friedman(f1.to_numpy())
    auc_ranks, auc_p = friedman(auc.dropna().to_numpy())
    rows = []
    for position in np.argsort(f1_ranks, kind="stable"):
        method = complete[position]
        rows.append(
            [
                method,
                f"{f1[method].mean():.3f}",
                f"{f1_ranks[position]:.1f}",
                f"{auc[method].mean():.3f}",
                f"{auc_ranks[position]:.1f}",
                f"{means['seconds'][method].mean():.2f}",
            ]
        )
    table = _markdown_table(
        ["Method", "Macro F1", "Mean rank by macro F1", "AUC", "Mean rank by AUC", MEASURES["seconds"]], rows
    )
    return f"{table}\n\nFriedman's p for equal ranks: macro F1 {format_p(f1_p)}, AUC {format_p(auc_p)}."


def _markdown_table(header: Sequence[Any], rows: Sequence[Sequence[Any]]) -> str:
    """Padded, so that it also reads well as plain text."""
    cells = [[_escape_markdown(cell) for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


def _escape_markdown(cell: Any) -> str:
    r"""The cell on one line, with Markdown's special characters escaped.

    >>> print(_escape_markdown("a|b <i>\n*c*"))
    a\|b \<i\> \*c\*
    """
    return re.sub(r"[\\`*_\[\]<>|$~&]", r"\\\g<0>", " ".join(str(cell).split()))
