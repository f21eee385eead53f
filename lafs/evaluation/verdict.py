"""A comparison in plain words."""

import math
from collections.abc import Sequence

from ..errors import format_names
from .candidates import Candidate
from .comparison import KEPT_LEAD, Comparison, PairedTest
from .metrics import METRICS, Metric
from .pricing import format_cost
from .results import ALL_COLUMNS
from .statistics.significance import SIGNIFICANCE

_MIN_STABILITY = 0.4  # The verdict warns of a lower one.
_MIN_SIZE_RATIO = 1.4  # between the sizes in the trade-off, so that it fits one line


def format_score(value: float | None, metric: str = "", sign: str = "") -> str:
    """A score as text: three decimals, or four digits for a metric with a scale of its own.

    >>> format_score(0.91234, "auc"), format_score(25310.2, "rmse"), format_score(-0.0, "rmse")
    ('0.912', '25,310', '0')
    """
    if value is None or not math.isfinite(value):
        return "n/a"
    if 1000 <= abs(value) < 1e9:
        return f"{value:{sign},.0f}"
    has_own_scale = METRICS[metric].has_own_scale if metric in METRICS else bool(metric)
    if has_own_scale or abs(value) >= 1e9:
        return f"{value:{sign}z.4g}"
    return f"{value:{sign}z.3f}"


def shown_gain(score: float, other: float, metric: Metric) -> float:
    """How much better `score` is, as a reader finds it who subtracts the two as they are shown.

    >>> format_score(shown_gain(0.7826, 0.7774, METRICS["auc"]))
    '0.006'
    """
    if not math.isfinite(score - other):
        return math.nan
    first, second = (float(format_score(each, metric.name).replace(",", "")) for each in (score, other))
    return metric.sign * (first - second)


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


def state_p(p: float) -> str:
    """A p-value with its name.

    >>> state_p(0.012), state_p(0.0003)
    ('p = 0.012', 'p < 0.001')
    """
    return f"p = {format_p(p)}".replace("= <", "<")


def verdict_sentences(comparison: Comparison, features: Sequence[str] = ()) -> list[str]:
    """What was chosen, how it compares with the alternatives, and what to beware of.

    `features` are the final ones, whose number and cost may differ from those in the folds.
    """
    chosen = comparison.chosen
    failures = [f"Failed, and not compared: {', '.join(comparison.failures)}."] if comparison.failures else []
    shortcuts = _describe_shortcuts(comparison)
    if not comparison.beats_chance:
        return [*_describe_no_signal(comparison), *shortcuts, *failures]
    sentences = [
        *_describe_score(comparison, features),
        *_describe_cost(comparison, features),
        *_describe_feature_sets(comparison, features),
        *_describe_trade_off(comparison),
        *_describe_alternatives(comparison),
        *_describe_choice(comparison),
    ]
    if chosen.stability is not None and chosen.stability < _MIN_STABILITY:
        sentences.append(
            f"The folds selected rather different columns (stability {chosen.stability:z.2f} of 1), "
            "so expect the set to change with new data."
        )
    return [*sentences, *shortcuts, *failures]


def _describe_shortcuts(comparison: Comparison) -> list[str]:
    """What the race stopped, gave a sample of rows or skipped."""
    sentences = []
    if n_stopped := len(comparison.stopped):
        sentence = (
            f"The race stopped {n_stopped} of {n_stopped + len(comparison.candidates)} candidates early, "
            f"so {'its score is an estimate' if n_stopped == 1 else 'their scores are estimates'}."
        )
        for is_behind, label in {
            False: "Not clearly behind, but unlikely to win",
            True: "Clearly behind",
        }.items():
            stops = [each for each in comparison.stopped_methods() if each.is_behind == is_behind]
            sentence += f" {label}: {', '.join(each.candidate.method for each in stops)}." if stops else ""
        sentences.append(sentence)
    if sampled := comparison.sampled_rows:
        sentences.append(
            f"In each fold, the slow methods selected on a sample of up to {max(sampled.values()):,} rows: "
            f"{', '.join(sampled)}."
        )
    if skipped := comparison.skipped:
        version = max(skipped.values())
        sentences.append(f"Skipped, for a clear loss in version {version}: {', '.join(skipped)}.")
    if sentences:
        sentences[-1] += " For the full comparison, set race to false."
    return sentences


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


def _describe_cost(comparison: Comparison, features: Sequence[str]) -> list[str]:
    """What the features cost, what that saves, and which bundles they need."""
    costs = comparison.costs
    cost = comparison.cost_of(features)
    if costs is None or cost is None:
        return []
    sentence = f"It costs {format_cost(cost)}"
    if (in_folds := format_cost(comparison.chosen.price)) != format_cost(cost):
        sentence += f" ({in_folds} on average in the folds)"
    if comparison.budget is not None:
        sentence += f", within the budget of {format_cost(comparison.budget)}"
    others = {"all columns": costs.total(range(len(costs.names)))}
    for each in comparison.candidates:
        if each.is_feature_set and each is not comparison.chosen:
            others[f"your set {each.method!r}"] = each.price
    savings = [
        f"{_describe_saving(cost, other)} {name} ({format_cost(other)})" for name, other in others.items()
    ]
    sentences = [f"{sentence}. That is {', and '.join(savings)}."]

    selected = set(features)
    bundles: dict[bool, list[str]] = {True: [], False: []}
    for fee in costs.fees:
        if fee.is_bundle:
            bundles[any(costs.names[j] in selected for j in fee.columns)].append(fee.name)
    parts = [
        f"{verb} {format_names(names)}"
        for verb, names in zip(("needs", "does without"), bundles.values(), strict=True)
        if names
    ]
    return [*sentences, f"Of the bundles, it {', and '.join(parts)}."] if parts else sentences


def _describe_saving(cost: float, other: float) -> str:
    """The difference of the two costs as they are shown."""
    cost, other = (float(format_cost(each).replace(",", "")) for each in (cost, other))
    if cost == other:
        return "the same as"
    difference = abs(cost - other)
    share = f" ({difference / other:.0%})" if other else ""
    if share == " (0%)" or (share == " (100%)" and 0 < cost < other):
        share = " (under 1%)" if share == " (0%)" else " (over 99%)"
    return f"{format_cost(difference)}{share} {'less' if cost < other else 'more'} than"


def _describe_feature_sets(comparison: Comparison, features: Sequence[str]) -> list[str]:
    """For each list of the user's own, whether changing to the chosen set is worth it."""
    cost = comparison.cost_of(features)
    price = len(features) or comparison.chosen.k if cost is None else cost
    sentences = []
    for test in comparison.tests:
        own = test.other
        if not own.is_feature_set:
            continue
        subject = f"Your set {own.method!r}, with {own.k:,} column{'s' * (own.k > 1)},"
        is_clear = test.p < SIGNIFICANCE
        if comparison.is_over_budget(own):
            advice = "Your set is over the budget."
        elif is_clear and test.gain.mean > 0:
            advice = "The change is worth making."
        elif test.gain.mean > comparison.standard_error:
            advice = "The change may be worth making: more folds or repeats would settle it."
        elif price < own.price and _is_good_enough(test, comparison):
            saving = f"go from {own.k:,} columns to {price:,}" if cost is None else "save on the cost"
            advice = f"The change is worth making only to {saving}."
        elif price < own.price and cost is not None:
            advice = f"Keep {own.method!r} only if that score is worth its higher cost."
        else:
            advice = f"The change is not worth making: keep {own.method!r}."
        sentences.append(f"{_describe_test(subject, test, comparison)} {advice}")
    return sentences


def _is_good_enough(test: PairedTest, comparison: Comparison) -> bool:
    """Whether the chosen set loses so little that the rule of the choice would prefer it, if smaller."""
    loss = -test.gain.mean
    if comparison.tolerance is not None:
        return loss <= comparison.tolerance
    lead = comparison.deciding_metric.sign * (test.other.means[comparison.metric] - comparison.chance)
    return loss <= (1 - KEPT_LEAD) * lead or (loss <= comparison.standard_error and not test.p < SIGNIFICANCE)


def _describe_score(comparison: Comparison, features: Sequence[str]) -> list[str]:
    chosen = comparison.chosen
    metric = comparison.metric
    estimate = comparison.estimate(chosen)
    score = format_score(estimate.mean, metric)
    if not math.isnan(estimate.low):
        low = format_score(estimate.low, metric)
        high = format_score(estimate.high, metric)
        score += f" (95% interval {low} to {high})"
    origin = f"your set {chosen.method!r}" if chosen.is_feature_set else f"selected by {chosen.method}"
    is_cap = comparison.k_is_cap and not chosen.is_feature_set and comparison.costs is None
    count = f"at most {chosen.k:,}" if is_cap else f"{len(features) or chosen.k:,}"
    sentences = [
        f"Chosen: {count} of {len(chosen.frequency):,} columns, {origin}, with a "
        f"cross-validated {comparison.deciding_metric.label} of {score}."
    ]
    if comparison.is_refit:
        sentences = [
            f"Kept: the champion's {len(features) or chosen.k:,} of {len(chosen.frequency):,} columns, with "
            f"a cross-validated {comparison.deciding_metric.label} of {score}.",
            f"The score is of as many columns, selected by {chosen.method} in each fold, since the "
            "champion's were chosen on the folds' test rows.",
        ]
    chance = comparison.deciding_metric.chance
    if chance is not None and estimate.low <= chance:
        sentences.append(f"The interval reaches down to chance, which scores {chance:g}.")
    return sentences


def _describe_trade_off(comparison: Comparison) -> list[str]:
    """The best score at a few sizes or costs, among them the chosen and the best one."""
    chosen = comparison.chosen
    curve = comparison.trade_off()
    best = min(curve, key=lambda each: each.rank_key(comparison.deciding_metric))
    shown = list(dict.fromkeys([chosen, best]))
    for each in reversed(curve):
        if all(
            max(each.price, other.price) > _MIN_SIZE_RATIO * min(each.price, other.price) for other in shown
        ):
            shown.append(each)
    shown.sort(key=lambda each: each.price)

    def point(candidate: Candidate) -> str:
        score = format_score(candidate.means[comparison.metric], comparison.metric)
        score = score if candidate in comparison.candidates else f"about {score}"
        is_all = candidate.method == ALL_COLUMNS
        if candidate.cost is None:
            return f"{score} with {'all ' * is_all}{candidate.k:,}{' (chosen)' * (candidate is chosen)}"
        remark = " (all columns)" if is_all else " (chosen)" * (candidate is chosen)
        has_twin = sum(each.cost == candidate.cost for each in shown) > 1 and not is_all
        return (
            f"{score} at {format_cost(candidate.cost)}{f' with {candidate.k:,} columns' * has_twin}{remark}"
        )

    points = [point(each) for each in (*shown, comparison.all_columns) if each]
    axis = "number of columns" if comparison.costs is None else "mean cost in the folds"
    line = f"Trade-off, {comparison.deciding_metric.label} by {axis}: {'; '.join(points)}."
    return [line] if points[1:] else []


def _name_size(candidate: Candidate) -> str:
    size = f"with {candidate.k:,} column{'s' * (candidate.k > 1)}"
    return size if candidate.budget is None else f"{size} at a cost of {format_cost(candidate.price)}"


def _describe_alternatives(comparison: Comparison) -> list[str]:
    """The paired tests against all columns and against the best other method."""
    sentences = []
    for test in comparison.tests:
        if test.other.method == ALL_COLUMNS:
            sentences.append(_describe_test("The model on all columns", test, comparison))
    other_methods = [test for test in comparison.tests if not test.other.is_baseline]
    if other_methods:
        test = min(other_methods, key=lambda test: test.other.size != comparison.chosen.size)
        other = test.other
        subject = f"The best other method at this size, {other.method},"
        if other.size != comparison.chosen.size or other.budget is not None:
            limit = " under this budget" if other.budget and other.budget == comparison.chosen.budget else ""
            subject = f"The best other method{limit}, {other.method} {_name_size(other)},"
        if other.method in comparison.sampled_rows:
            subject += " which selected on a sample,"
        sentences.append(_describe_test(subject, test, comparison))
    return sentences


def _describe_test(subject: str, test: PairedTest, comparison: Comparison) -> str:
    metric = comparison.metric
    start = f"{subject} scores {format_score(test.other.means[metric], metric)}"
    if math.isnan(test.p):
        return f"{start}; too few folds have a score to test the difference."
    gain = shown_gain(comparison.chosen.means[metric], test.other.means[metric], comparison.deciding_metric)
    if not gain:
        return f"{start}, the same."
    noise = "within the noise"
    if test.p < SIGNIFICANCE:
        noise = f"more than noise ({state_p(test.p)})"
    side = "better" if gain > 0 else "worse"
    return f"{start}: the chosen set is {format_score(abs(gain), metric)} {side}, {noise}."


def _describe_choice(comparison: Comparison) -> list[str]:
    """Why the top score was passed over, if it was, and the score corrected for the optimism of choosing."""
    chosen = comparison.chosen
    metric = comparison.metric
    sentences = []
    top = next((candidate for candidate in comparison.candidates if not candidate.is_baseline), chosen)
    best = comparison.best
    sign = comparison.deciding_metric.sign
    if comparison.is_refit:
        return []
    if best.method == ALL_COLUMNS and comparison.loses_to_all_columns:
        sentences.append(
            f"No size that was tried is within the tolerance of {comparison.tolerance:g} of all columns, so "
            "the best was chosen. Try larger sizes, or k: auto."
        )
    elif sign * (best.means[metric] - chosen.means[metric]) > 0 and len(comparison.eligible) > 1:
        why = f"is within the noise of the best, or keeps {KEPT_LEAD:.0%} of its lead over chance"
        if comparison.tolerance is not None:
            why = f"is within the tolerance of {comparison.tolerance:g} of the best"
        which = "all columns" if best.method == ALL_COLUMNS else f"{best.method} {_name_size(best)}"
        advice = "" if comparison.tolerance == 0 else " For the best score, set tolerance to 0."
        least = "smallest" if comparison.costs is None else "cheapest"
        if comparison.costs is not None and best.price == chosen.price:
            least = "cheapest, and of those the smallest,"
        limit = " within the budget" * (comparison.budget is not None and best.method != ALL_COLUMNS)
        sentences.append(f"The chosen set is the {least} that {why}. The best{limit} is {which}.{advice}")
    if top not in comparison.eligible and sign * (top.means[metric] - chosen.means[metric]) > 0:
        sentences.append(
            f"The best selection, {top.method} {_name_size(top)}, scores "
            f"{format_score(top.means[metric], metric)}, but the pinned method or size rules it out."
        )
    optimism = shown_gain(chosen.means[metric], comparison.corrected_score, comparison.deciding_metric)
    if optimism > 0:
        sentences.append(
            f"Picking one of {len(comparison.eligible) + len(comparison.stopped)} candidates makes its score "
            f"optimistic; corrected for that, it would be {format_score(optimism, metric)} worse."
        )
    return sentences
