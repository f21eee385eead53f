"""The gate's figures in plain words. Their stored keys are for programs."""

from ..evaluation.metrics import DEFAULT_METRICS, METRICS
from ..evaluation.verdict import format_score
from .decision import Decision


def metric_label(metric: str) -> str:
    """What pages call a metric. A user's own goes by its name."""
    return METRICS[metric].label if metric in METRICS else metric


def label_figures(decision: Decision) -> dict[str, str]:
    """The figures that were measured, as text under plain labels.

    >>> figures = {"rows": 1200, "challenger": 0.8412, "gain": None, "above_chance_bound": 0.32}
    >>> label_figures(Decision("promoted", "", 1, None, metric="auc", figures=figures))
    {'Rows compared': '1,200', 'Challenger AUC': '0.841', 'AUC above chance, at least (95%)': '+0.320'}
    """
    metric = decision.metric or ""
    label = metric_label(metric)
    # The gate tests against chance in the task's default metric. A user's metric does not tell its task.
    chance_metric = DEFAULT_METRICS[METRICS[metric].task] if metric in METRICS else ""
    chance_label = metric_label(chance_metric) or "Score"
    figures = {key: value for key, value in decision.figures.items() if value is not None}
    texts = {}
    if "rows" in figures:
        texts["Rows compared"] = f"{figures['rows']:,.0f}"
    if "cross_validated" in figures:
        texts[f"Cross-validated {label}"] = format_score(figures["cross_validated"], metric)
    if "challenger" in figures:
        texts[f"Challenger {label}"] = format_score(figures["challenger"], metric)
    if "champion" in figures:
        texts[f"Champion {label}"] = format_score(figures["champion"], metric)
    if "gain" in figures:
        texts["Gain over the champion"] = format_score(figures["gain"], metric, "+")
    if "gain_bound" in figures:
        texts["Gain, at least (95%)"] = format_score(figures["gain_bound"], metric, "+")
    if "gain" in figures and "margin" in figures:
        texts["Loss allowed (margin)"] = format_score(figures["margin"], metric)
    if "above_chance_bound" in figures:
        bound = format_score(figures["above_chance_bound"], chance_metric, "+")
        texts[f"{chance_label[0].upper()}{chance_label[1:]} above chance, at least (95%)"] = bound
    return texts
