"""A comparison in plain words."""

import math
from typing import TYPE_CHECKING

from .metrics import METRICS
from .results import ALL_COLUMNS

if TYPE_CHECKING:
    from .comparison import Comparison, PairedTest

SIGNIFICANCE = 0.05
_MIN_STABILITY = 0.4  # The verdict warns of a lower one.


def format_score(value: float | None, metric: str = "", sign: str = "") -> str:
    """A score as text: three decimals, or four digits for a metric in the target's units.

    >>> format_score(0.91234, "auc"), format_score(25310.2, "rmse"), format_score(None)
    ('0.912', '25,310', 'n/a')
    """
    if value is None or not math.isfinite(value):
        return "n/a"
    if 1000 <= abs(value) < 1e9:
        return f"{value:{sign},.0f}"
    in_target_units = metric in METRICS and METRICS[metric].in_target_units
    if in_target_units or abs(value) >= 1e9:
        return f"{value:{sign}.4g}"
    return f"{value:{sign}z.3f}"


def format_p(p: float) -> str:
    """A p-value as text. Rounding never takes a significant value up to the threshold.

    >>> format_p(0.0003), format_p(0.012), format_p(0.0497), format_p(0.0503)
    ('< 0.001', '0.012', '< 0.05', '0.050')
    """
    if math.isnan(p):
        return "n/a"
    if p < 0.001:
        return "< 0.001"
    if p < SIGNIFICANCE <= round(p, 3):
        return f"< {SIGNIFICANCE}"
    return f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def verdict_sentences(comparison: "Comparison") -> list[str]:
    """What was chosen, how it compares with the alternatives, and what to beware of."""
    chosen = comparison.chosen
    sentences = [
        *_describe_score(comparison),
        *_describe_alternatives(comparison),
        *_describe_choice(comparison),
    ]
    if chosen.stability is not None and chosen.stability < _MIN_STABILITY:
        sentences.append(
            f"The folds selected rather different columns (stability {chosen.stability:z.2f} of 1), "
            "so expect the set to change with new data."
        )
    if comparison.failures:
        sentences.append(f"Failed, and not compared: {', '.join(comparison.failures)}.")
    return sentences


def _describe_score(comparison: "Comparison") -> list[str]:
    chosen = comparison.chosen
    metric = comparison.metric
    estimate = comparison.estimate(chosen)
    score = format_score(estimate.mean, metric)
    if not math.isnan(estimate.low):
        low = format_score(estimate.low, metric)
        high = format_score(estimate.high, metric)
        score += f" (95% interval {low} to {high})"
    sentences = [
        f"Chosen: {chosen.k:,} of {len(chosen.frequency):,} columns, selected by {chosen.method}, with a "
        f"cross-validated {METRICS[metric].label} of {score}."
    ]
    chance = METRICS[metric].chance
    worst = estimate.low if METRICS[metric].greater_is_better else estimate.high
    if chance is not None and METRICS[metric].sign * (worst - chance) <= 0:
        sentences.append(f"That interval reaches down to chance, which scores {chance:g}.")
    return sentences


def _describe_alternatives(comparison: "Comparison") -> list[str]:
    """The paired tests against all columns and against the best other method."""
    sentences = []
    for test in comparison.tests:
        if test.other.method == ALL_COLUMNS:
            sentences.append(_describe_test("The model on all columns", test, comparison.metric))
    other_methods = [test for test in comparison.tests if not test.other.is_baseline]
    if other_methods:
        subject = f"The best other method at this size, {other_methods[0].other.method},"
        sentences.append(_describe_test(subject, other_methods[0], comparison.metric))
    return sentences


def _describe_test(subject: str, test: "PairedTest", metric: str) -> str:
    start = f"{subject} scores {format_score(test.other.means[metric], metric)}"
    if math.isnan(test.p):
        return f"{start}; too few folds have a score to test the difference."
    if not test.gain.mean:
        return f"{start}, the same."
    difference = format_score(abs(test.gain.mean), metric)
    if difference == "0.000":
        difference = "under 0.001"
    side = "better" if test.gain.mean > 0 else "worse"
    noise = "more than noise" if test.p < SIGNIFICANCE else "within the noise"
    p = f"p = {format_p(test.p)}".replace("= <", "<")
    return f"{start}: the chosen set is {difference} {side}, {noise} ({p})."


def _describe_choice(comparison: "Comparison") -> list[str]:
    """Why the top score was passed over, if it was, and the score corrected for the optimism of choosing."""
    chosen = comparison.chosen
    metric = comparison.metric
    sentences = []
    best = next(candidate for candidate in comparison.candidates if not candidate.is_baseline)
    if METRICS[metric].sign * (best.means[metric] - chosen.means[metric]) > 0:
        if best in comparison.eligible:
            error = format_score(comparison.standard_error, metric)
            why = f"the smaller set is within one standard error ({error}) of it"
        else:
            why = "the pinned method or size rules it out"
        top = format_score(best.means[metric], metric)
        sentences.append(
            f"The best selection, {best.method} with {best.k:,} columns, scores {top}, but {why}."
        )
    corrected = format_score(comparison.corrected_score, metric)
    if corrected not in ("n/a", format_score(chosen.means[metric], metric)):
        sentences.append(
            f"Picking one of {len(comparison.eligible)} candidates makes its score optimistic; "
            f"corrected for that, it is {corrected}."
        )
    return sentences
