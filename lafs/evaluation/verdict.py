"""A comparison in plain words."""

import math
from typing import TYPE_CHECKING

from .metrics import METRIC_LABELS, direction
from .results import ALL_COLUMNS

if TYPE_CHECKING:
    from .comparison import Comparison, PairedTest

SIGNIFICANCE = 0.05
_CHANCE = {"auc": 0.5, "concordance": 0.5, "r2": 0.0}


def format_score(value: float | None, metric: str = "", sign: str = "") -> str:
    """Three decimals, or four digits for RMSE, which has the target's scale.

    >>> format_score(0.91234, "auc"), format_score(25310.2, "rmse"), format_score(None)
    ('0.912', '25,310', 'n/a')
    """
    if value is None or not math.isfinite(value):
        return "n/a"
    if 1000 <= abs(value) < 1e9:
        return f"{value:{sign},.0f}"
    return f"{value:{sign}.4g}" if metric == "rmse" or abs(value) >= 1e9 else f"{value:{sign}z.3f}"


def format_p(p: float) -> str:
    """Rounding never takes a significant value up to the threshold.

    >>> format_p(0.0003), format_p(0.012), format_p(0.0497), format_p(0.0503)
    ('< 0.001', '0.012', '< 0.05', '0.050')
    """
    if p < SIGNIFICANCE <= round(p, 3):
        return f"< {SIGNIFICANCE}"
    return "n/a" if math.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def word_verdict(comparison: "Comparison") -> list[str]:
    chosen, metric = comparison.chosen, comparison.metric
    estimate = comparison.estimate(chosen)
    mean, low, high = (format_score(x, metric) for x in (estimate.mean, estimate.low, estimate.high))
    interval = "" if math.isnan(estimate.low) else f" (95% interval {low} to {high})"
    sentences = [
        f"Chosen: {chosen.k:,} of {len(chosen.frequency):,} columns, selected by {chosen.method}, with a "
        f"cross-validated {METRIC_LABELS[metric]} of {mean}{interval}."
    ]
    if estimate.low <= _CHANCE.get(metric, -math.inf):
        sentences.append(f"That interval reaches down to chance, which scores {_CHANCE[metric]:g}.")
    rivals = [test for test in comparison.tests if not test.other.is_baseline]
    for test in comparison.tests:
        if test.other.method == ALL_COLUMNS:
            sentences.append(_word_test("The model on all columns", test, metric))
    if rivals:
        subject = f"The best other method at this size, {rivals[0].other.method},"
        sentences.append(_word_test(subject, rivals[0], metric))
    sentences += _word_choice(comparison)
    if chosen.stability is not None and chosen.stability < 0.4:
        sentences.append(
            f"The folds selected rather different columns (stability {chosen.stability:z.2f} of 1), "
            "so expect the set to change with new data."
        )
    if comparison.failures:
        sentences.append(f"Failed, and not compared: {', '.join(comparison.failures)}.")
    return sentences


def _word_test(subject: str, test: "PairedTest", metric: str) -> str:
    start = f"{subject} scores {format_score(test.other.means[metric], metric)}"
    if math.isnan(test.p):
        return f"{start}; too few folds have a score to test the difference."
    if not test.gain.mean:
        return f"{start}, the same."
    side = "better" if test.gain.mean > 0 else "worse"
    noise = "more than noise" if test.p < SIGNIFICANCE else "within the noise"
    p = f"p = {format_p(test.p)}".replace("= <", "<")
    gap = format_score(abs(test.gain.mean), metric)
    return f"{start}: the chosen set is {'under 0.001' if gap == '0.000' else gap} {side}, {noise} ({p})."


def _word_choice(comparison: "Comparison") -> list[str]:
    """Why the top score was passed over, if it was, and what choosing did to the score."""
    chosen, metric, sentences = comparison.chosen, comparison.metric, []
    best = next(candidate for candidate in comparison.candidates if not candidate.is_baseline)
    if direction(metric) * (best.means[metric] - chosen.means[metric]) > 0:
        error = format_score(comparison.standard_error, metric)
        why = (
            f"the smaller set is within one standard error ({error}) of it"
            if best in comparison.contenders
            else "the pinned method or size rules it out"
        )
        top = format_score(best.means[metric], metric)
        sentences.append(
            f"The best selection, {best.method} with {best.k:,} columns, scores {top}, but {why}."
        )
    corrected = format_score(comparison.corrected_score, metric)
    if corrected not in ("n/a", format_score(chosen.means[metric], metric)):
        sentences.append(
            f"Picking one of {len(comparison.contenders)} candidates flatters its score; "
            f"corrected for that, it is {corrected}."
        )
    return sentences
