"""`lafs run` and `lafs demo`."""

from dataclasses import asdict
from importlib.resources import files
from typing import Any

from ..config.data import DataSettings, ReadSettings
from ..config.run import ComparisonSettings, ExecutionSettings, SelectionSettings
from .options import AsJson, Source, with_flags
from .output import show, show_json, show_table, stdout_reserved

RUN_SECTIONS = (DataSettings, SelectionSettings, ComparisonSettings, ExecutionSettings, ReadSettings)


@with_flags(*RUN_SECTIONS)
def run(source: Source, flags: dict[str, Any], as_json: AsJson = False) -> None:
    """Compare the methods by cross-validation, and register the best feature set."""
    _run(source, flags, as_json)


def demo(as_json: AsJson = False) -> None:
    """Run the whole pipeline on scikit-learn's breast cancer table."""
    _run(str(files("lafs.configs") / "demo.yaml"), {}, as_json)


def _run(source: str, flags: dict[str, Any], as_json: bool) -> None:
    from ..config.loading import load_config

    config = load_config(source, flags)
    with stdout_reserved():
        from ..flows.launch import run_pipeline

        summary = asdict(run_pipeline(config))
    if as_json:
        show_json(summary)
    else:
        show_summary(summary)


def show_summary(summary: dict[str, Any]) -> None:
    """The leaderboard, the verdict, and where to look next."""
    from ..evaluation.metrics import METRICS, metric_names
    from ..evaluation.verdict import format_score

    def figure(value: float | None, metric: str) -> str:
        return "-" if value is None else format_score(value, metric)

    deciding, board = summary["metric"], summary["leaderboard"]
    others = [metric for metric in metric_names(summary["task"]) if metric != deciding]
    rows = [
        [
            row["method"],
            f"{row['k']:,}",
            figure(row[deciding], deciding),
            f"{figure(row['low'], deciding)} to {figure(row['high'], deciding)}",
            *(figure(row[metric], metric) for metric in others),
            "-" if row["stability"] is None else f"{row['stability']:.2f}",
            f"{row['select_seconds']:.2f}",
            "chosen" if row["chosen"] else "",
        ]
        for row in board
    ]
    rows += [[method, *["-"] * (5 + len(others)), "failed"] for method in summary["failures"]]
    labels = [METRICS[metric].label for metric in (deciding, *others)]
    columns = ["method", "k", labels[0], "95% interval", *labels[1:], "stability", "select s", ""]
    show()
    show_table(columns, rows, bold=next(i for i, row in enumerate(board) if row["chosen"]))
    show()
    for sentence in summary["verdict"]:
        show(sentence)
    show(f"\nFeatures, best first: {', '.join(summary['features'])}", "bold")
    show(f"Registered as {summary['name']} version {summary['version']}. `lafs ui` shows the run.")
    show(f"Report: {summary['report']}")
