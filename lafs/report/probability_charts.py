"""For two classes: precision against recall, and calibration, of the chosen set's out-of-fold predictions."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve

from ..data.dataset import Dataset
from ..evaluation.comparison import out_of_fold
from ..evaluation.cross_validation import CrossValidation
from ..evaluation.formulas import predicted_classes
from ..evaluation.metrics import has_prediction
from ..evaluation.splits import quantile_bins
from .charts import as_svg
from .style import TEXT_COLOUR, style_axes

MAX_CURVE_POINTS = 300
MAX_BINS = 10
MIN_ROWS_PER_BIN = 20
_COLOUR = "#0b5cad"


@dataclass(frozen=True)
class ProbabilityCharts:
    """The two charts as SVG, and the figures that the page states beside them."""

    precision_recall: str
    calibration: str
    positive: str  # the label
    share: float  # of the rows that are positive
    threshold: float
    precision: float | None  # at the threshold; None if no row reaches it
    recall: float


def draw_probability_charts(dataset: Dataset, cross_validation: CrossValidation) -> ProbabilityCharts | None:
    """None unless the target has two classes, and positive rows were tested."""
    target = dataset.target
    if target.classes is None or target.n_classes != 2:
        return None
    chosen = cross_validation.comparison.chosen
    rule = cross_validation.comparison.scoring.rule
    predictions = out_of_fold(
        cross_validation.folds, cross_validation.results[chosen.method], chosen.size, len(dataset)
    )
    weights = np.ones(len(dataset)) if dataset.weights is None else dataset.weights
    rows = has_prediction(predictions) & (weights > 0)
    weights = weights[rows]
    is_positive = target.values[rows] == rule.positive
    if not is_positive.any():
        return None
    probabilities = predictions[rows, rule.positive]
    is_flagged = predicted_classes(predictions[rows], rule) == rule.positive
    share = float(np.average(is_positive, weights=weights))
    recall = float(np.average(is_flagged, weights=weights * is_positive))
    precision = float(np.average(is_positive, weights=weights * is_flagged)) if is_flagged.any() else None

    curve = _precision_recall(is_positive, probabilities, weights, share)
    if precision is not None:
        curve.plot(recall, precision, "o", markersize=11, markerfacecolor="none", markeredgecolor=TEXT_COLOUR)
    return ProbabilityCharts(
        precision_recall=as_svg(curve),
        calibration=as_svg(_calibration(is_positive, probabilities, weights)),
        positive=str(target.classes[rule.positive]),
        share=share,
        threshold=0.5 if rule.threshold is None else rule.threshold,
        precision=precision,
        recall=recall,
    )


def _new_axes(x_label: str, y_label: str) -> Axes:
    axes = Figure(figsize=(5.2, 3.5)).add_axes((0.14, 0.14, 0.84, 0.84))
    style_axes(axes, x_label, y_label)
    return axes


def _precision_recall(
    is_positive: np.ndarray, probabilities: np.ndarray, weights: np.ndarray, share: float
) -> Axes:
    precisions, recalls, _ = precision_recall_curve(is_positive, probabilities, sample_weight=weights)
    # The curve's last point stands for no threshold. The others are thinned evenly in recall.
    points = np.unique(np.searchsorted(-recalls[:-1], -np.linspace(0, 1, MAX_CURVE_POINTS), side="right") - 1)
    axes = _new_axes("Recall", "Precision")
    axes.axhline(share, color=TEXT_COLOUR, linestyle="--", linewidth=1)
    axes.plot(recalls[points], precisions[points], color=_COLOUR, linewidth=2)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return axes


def _calibration(is_positive: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> Axes:
    """The share of positive rows against the mean probability, in bins of equal size."""
    n_bins = int(np.clip(len(probabilities) // MIN_ROWS_PER_BIN, 2, MAX_BINS))
    bins = quantile_bins(probabilities, n_bins)
    totals = np.bincount(bins, weights)
    predicted = np.bincount(bins, weights * probabilities) / totals
    observed = np.bincount(bins, weights * is_positive) / totals
    end = min(1.0, 1.15 * max(predicted.max(), observed.max()))
    axes = _new_axes("Predicted probability", "Observed share")
    axes.plot([0, end], [0, end], color=TEXT_COLOUR, linestyle="--", linewidth=1)
    axes.plot(predicted, observed, "o-", color=_COLOUR, linewidth=2, markersize=5)
    return axes
