"""`lafs run` and `lafs demo`."""

from importlib.resources import files
from typing import TYPE_CHECKING, Any

from ..config.data import DataSettings, ReadSettings
from ..config.run import ComparisonSettings, ExecutionSettings, SelectionSettings
from ..flows import api
from .options import AsJson, Source, with_flags
from .output import show, show_json, show_table, stdout_reserved

if TYPE_CHECKING:
    from ..results import RunResult

RUN_SECTIONS = (DataSettings, SelectionSettings, ComparisonSettings, ExecutionSettings, ReadSettings)
_USUAL_METRICS = ("f1", "auc", "r2", "rmse")  # The report and --json have them all.


@with_flags(*RUN_SECTIONS)
def run(source: Source, flags: dict[str, Any], as_json: AsJson = False) -> None:
    """Compare the methods by cross-validation, and register the best feature set."""
    _run(source, flags, as_json)


def demo(as_json: AsJson = False) -> None:
    """Run the whole pipeline on scikit-learn's breast cancer table."""
    _run(str(files("lafs.configs") / "demo.yaml"), {}, as_json)


def _run(source: str, flags: dict[str, Any], as_json: bool) -> None:
    with stdout_reserved():
        result = api.run(source, **flags)
    if as_json:
        show_json(result.to_dict())
    else:
        show_result(result)


def show_result(result: "RunResult") -> None:
    """The leaderboard, the verdict, and where to look next. With no signal, the verdict alone."""
    if result.beats_chance:
        show()
        _show_leaderboard(result)
        show()
        show("\n".join(result.verdict))
        show(f"\nFeatures, best first: {', '.join(result.features)}", "bold")
    else:
        show(result.verdict[0], "bold")
        show("\n".join(result.verdict[1:]))
    if result.version is None:
        show("No version was registered. `lafs ui` shows the run.")
    else:
        remark = "" if result.beats_chance else ", since the config pins its columns"
        show(f"Registered as {result.name} version {result.version}{remark}. `lafs ui` shows the run.")
    show(f"Report: {result.report}")


def _show_leaderboard(result: "RunResult") -> None:
    from ..evaluation.metrics import METRICS
    from ..evaluation.pricing import format_cost
    from ..evaluation.verdict import format_score

    def figure(value: float | None, metric: str) -> str:
        return "-" if value is None else format_score(value, metric)

    deciding = result.metric
    others = [name for name in _USUAL_METRICS if name in result.leaderboard and name != deciding]
    prices = [
        key
        for key in ("budget", "cost")
        if key in result.leaderboard and result.leaderboard[key].notna().any()
    ]
    board = result.to_dict()["leaderboard"]
    rows = [
        [
            row["method"],
            f"{row['k']:,}",
            *("-" if row[key] is None else format_cost(row[key]) for key in prices),
            figure(row[deciding], deciding),
            "-" if row["stopped"] else f"{figure(row['low'], deciding)} to {figure(row['high'], deciding)}",
            *(figure(row[metric], metric) for metric in others),
            "-" if row["stability"] is None else f"{row['stability']:.2f}",
            f"{row['select_seconds']:.2f}",
            _remark(row),
        ]
        for row in board
    ]
    labels = [METRICS[name].label if name in METRICS else name for name in (deciding, *others)]
    columns = ["method", "k", *prices, labels[0], "95% interval", *labels[1:], "stability", "select s", ""]
    rows += [[method, *["-"] * (len(columns) - 2), "failed"] for method in result.failures]
    show_table(columns, rows, bold=next(index for index, row in enumerate(board) if row["chosen"]))


def _remark(row: dict[str, Any]) -> str:
    remarks = {"chosen": row["chosen"], "stopped": row["stopped"], "sample": row["sampled_rows"]}
    return ", ".join(remark for remark, applies in remarks.items() if applies)
