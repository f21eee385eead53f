"""A comparison in plain words."""

import math

from .candidates import Candidate
from .comparison import KEPT_LEAD, Comparison, PairedTest
from .metrics import METRICS
from .results import ALL_COLUMNS
from .statistics.significance import SIGNIFICANCE

_MIN_STABILITY = 0.4  # The verdict warns of a lower one.
_MIN_SIZE_RATIO = 1.4  # between the sizes in the trade-off, so that it fits one line


def format_score(value: float | None, metric: str = "", sign: str = "") -> str:
    """A score as text: three decimals, or four digits for a metric with a scale of its own.

    >>> format_score(0.91234, "auc"), format_score(25310.2, "rmse"), format_score(None)
    ('0.912', '25,310', 'n/a')
    """
    if value is None or not math.isfinite(value):
        return "n/a"
    if 1000 <= abs(value) < 1e9:
        return f"{value:{sign},.0f}"
    has_own_scale = METRICS[metric].has_own_scale if metric in METRICS else bool(metric)
    if has_own_scale or abs(value) >= 1e9:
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


def verdict_sentences(comparison: Comparison) -> list[str]:
    """What was chosen, how it compares with the alternatives, and what to beware of."""
    chosen = comparison.chosen
    failures = [f"Failed, and not compared: {', '.join(comparison.failures)}."] if comparison.failures else []
    if not comparison.beats_chance:
        return [*_describe_no_signal(comparison), *failures]
    sentences = [
        *_describe_score(comparison),
        *_describe_feature_sets(comparison),
        *_describe_trade_off(comparison),
        *_describe_alternatives(comparison),
        *_describe_choice(comparison),
    ]
    if chosen.stability is not None and chosen.stability < _MIN_STABILITY:
        sentences.append(
            f"The folds selected rather different columns (stability {chosen.stability:z.2f} of 1), "
            "so expect the set to change with new data."
        )
    return [*sentences, *failures]


def _describe_no_signal(comparison: Comparison) -> list[str]:
    metric = comparison.deciding_metric
    best = comparison.candidates[0]
    chance = "" if metric.chance is None else f" Chance scores {metric.chance:g}."
    return [
        "Nothing beats chance: no set of columns clearly predicts the target, so none is recommended.",
        f"The best {metric.label} of {len(comparison.candidates)} candidates is "
        f"{format_score(best.means[metric.name], metric.name)}, which luck can explain.{chance}",
        "Check that the target is the right column and is joined to the right rows, or add rows.",
    ]


def _describe_feature_sets(comparison: Comparison) -> list[str]:
    """For each list of the user's own, whether changing to the chosen set is worth it."""
    chosen = comparison.chosen
    sentences = []
    for test in comparison.tests:
        own = test.other
        if not own.is_feature_set:
            continue
        subject = f"Your set {own.method!r}, with {own.k:,} column{'s' * (own.k > 1)},"
        is_clear = test.p < SIGNIFICANCE
        if is_clear and test.gain.mean > 0:
            advice = "The change is worth making."
        elif test.gain.mean > comparison.standard_error:
            advice = "The change may be worth making: more folds or repeats would settle it."
        elif not is_clear and test.gain.mean >= -comparison.standard_error and chosen.k < own.k:
            advice = f"The change is worth making only to go from {own.k:,} columns to {chosen.k:,}."
        else:
            advice = f"The change is not worth making: keep {own.method!r}."
        sentences.append(f"{_describe_test(subject, test, comparison.metric)} {advice}")
    return sentences


def _describe_score(comparison: Comparison) -> list[str]:
    chosen = comparison.chosen
    metric = comparison.metric
    estimate = comparison.estimate(chosen)
    score = format_score(estimate.mean, metric)
    if not math.isnan(estimate.low):
        low = format_score(estimate.low, metric)
        high = format_score(estimate.high, metric)
        score += f" (95% interval {low} to {high})"
    origin = f"your set {chosen.method!r}" if chosen.is_feature_set else f"selected by {chosen.method}"
    at_most = "at most " if comparison.k_is_cap and not chosen.is_feature_set else ""
    sentences = [
        f"Chosen: {at_most}{chosen.k:,} of {len(chosen.frequency):,} columns, {origin}, with a "
        f"cross-validated {comparison.deciding_metric.label} of {score}."
    ]
    chance = comparison.deciding_metric.chance
    if chance is not None and estimate.low <= chance:
        sentences.append(f"That interval reaches down to chance, which scores {chance:g}.")
    return sentences


def _describe_trade_off(comparison: Comparison) -> list[str]:
    """The best score at a few sizes, among them the chosen and the best one."""
    chosen = comparison.chosen
    curve = comparison.trade_off()
    shown = [each for each in curve if each is chosen or each is comparison.best]
    for each in curve:
        if all(max(each.k, other.k) >= _MIN_SIZE_RATIO * min(each.k, other.k) for other in shown):
            shown.append(each)
    shown.sort(key=lambda each: each.k)

    def point(candidate: Candidate) -> str:
        score = format_score(candidate.means[comparison.metric], comparison.metric)
        count = f"{'all ' * (candidate.method == ALL_COLUMNS)}{candidate.k:,}"
        return f"{score} with {count}{' (chosen)' * (candidate is chosen)}"

    points = [point(each) for each in (*shown, comparison.all_columns) if each]
    label = comparison.deciding_metric.label
    return [f"Trade-off, {label} by number of columns: {'; '.join(points)}."] if points[1:] else []


def _describe_alternatives(comparison: Comparison) -> list[str]:
    """The paired tests against all columns and against the best other method."""
    sentences = []
    for test in comparison.tests:
        if test.other.method == ALL_COLUMNS:
            sentences.append(_describe_test("The model on all columns", test, comparison.metric))
    other_methods = [test for test in comparison.tests if not test.other.is_baseline]
    if other_methods:
        test = min(other_methods, key=lambda test: test.other.k != comparison.chosen.k)
        other = test.other
        subject = f"The best other method at this size, {other.method},"
        if other.k != comparison.chosen.k:
            subject = f"The best other method, {other.method} with {other.k:,} columns,"
        sentences.append(_describe_test(subject, test, comparison.metric))
    return sentences


def _describe_test(subject: str, test: PairedTest, metric: str) -> str:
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


def _describe_choice(comparison: Comparison) -> list[str]:
    """Why the top score was passed over, if it was, and the score corrected for the optimism of choosing."""
    chosen = comparison.chosen
    metric = comparison.metric
    sentences = []
    top = next((candidate for candidate in comparison.candidates if not candidate.is_baseline), chosen)
    best = comparison.best
    sign = comparison.deciding_metric.sign
    if comparison.tolerance is not None and comparison.loses_to_all_columns:
        sentences.append(
            f"No size that was tried is within the tolerance of {comparison.tolerance:g} of all columns, so "
            "the best was chosen. Try larger sizes, or k: auto."
        )
    elif sign * (best.means[metric] - chosen.means[metric]) > 0 and len(comparison.eligible) > 1:
        why = f"is within the noise of the best, or keeps {KEPT_LEAD:.0%} of its lead over chance"
        if comparison.tolerance is not None:
            why = f"is within the tolerance of {comparison.tolerance:g} of the best"
        which = "all columns" if best.method == ALL_COLUMNS else f"{best.method} with {best.k:,} columns"
        advice = "" if comparison.tolerance == 0 else " For the best score, set tolerance to 0."
        sentences.append(f"The chosen set is the smallest that {why}. The best is {which}.{advice}")
    if top not in comparison.eligible and sign * (top.means[metric] - chosen.means[metric]) > 0:
        sentences.append(
            f"The best selection, {top.method} with {top.k:,} columns, scores "
            f"{format_score(top.means[metric], metric)}, but the pinned method or size rules it out."
        )
    corrected = format_score(comparison.corrected_score, metric)
    if corrected not in ("n/a", format_score(chosen.means[metric], metric)):
        sentences.append(
            f"Picking one of {len(comparison.eligible)} candidates makes its score optimistic; "
            f"corrected for that, it is {corrected}."
        )
    return sentences
