"""Compare the methods' cross-validated results, and choose a method and a size."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..data.costs import Costs, is_within
from ..data.dataset import Dataset
from ..errors import InputError, suggest
from .candidates import Candidate, Stopped, mean_score, score_candidates
from .chance import beats_chance
from .fold import predict_without_columns
from .formulas import mean_defined
from .metrics import DEFAULT_METRICS, Metric, built_in_metrics, scorer
from .recipe import Recipe
from .results import ALL_COLUMNS, Fold, FoldResult, Size
from .scoring import Scoring
from .splits import split_units
from .statistics.bootstrap import affordable_resamples, bootstrap_scores
from .statistics.choice import bias_corrected_score, choose
from .statistics.significance import SIGNIFICANCE, Estimate, corrected_estimate, holm

KEPT_LEAD = 0.98  # A set that keeps this share of the best one's lead over chance is good enough.
# The resamples of the bias correction. Fewer than the gate's will do, since only their mean is used.
_MIN_RESAMPLES = 20
_MAX_RESAMPLES = 500
_COST_PER_PREDICTION = 8  # Each is scored in bag and out of bag, within a quarter of the usual budget.


@dataclass(frozen=True)
class PairedTest:
    """The chosen candidate against another, fold by fold."""

    other: Candidate
    gain: Estimate  # positive where the chosen one is better, also for a metric where lower is better
    p: float  # after Holm's correction


@dataclass(frozen=True)
class Comparison:
    """Every candidate's cross-validated scores, the chosen one, and how it differs from the others."""

    scoring: Scoring
    metric: str  # the name of the one that decided
    candidates: list[Candidate]  # best first
    eligible: list[Candidate]  # those that could be chosen: no baselines, and only a pinned method or k
    chosen: Candidate
    best: Candidate  # what the chosen one had to come close to: an eligible one, or all columns
    standard_error: float  # of the best one's score
    chance: float  # the score of a model that knows nothing
    slack: float  # The smallest or cheapest candidate within this much of the best eligible score was chosen.
    tolerance: float | None  # the configured one
    beats_chance: bool  # whether any candidate clearly does
    corrected_score: float  # the chosen score, less the optimism of choosing
    tests: list[PairedTest]  # against all columns, and each other method at the chosen size
    failures: dict[str, str]  # why a method has no candidates
    test_to_train: float  # the ratio of test rows to training rows
    loses_to_all_columns: bool  # whether no eligible candidate comes close to them
    costs: Costs | None = None
    budget: float | None = None  # the configured one
    is_refit: bool = False  # whether the features are a champion's, and `chosen` only stands for them
    k_is_cap: bool = False  # whether a selected set may be smaller than its k
    is_pinned: bool = False  # whether the user named the very columns
    stopped: list[Stopped] = field(default_factory=list)  # by the race; they are not among the `candidates`
    skipped: dict[str, int] = field(default_factory=dict)  # methods, each with the version in which it lost
    sampled_rows: dict[str, int] = field(default_factory=dict)  # of the methods that select on a sample

    @property
    def has_features(self) -> bool:
        """Whether the run ends with a feature set. Without a signal, only the user's own is one."""
        return self.beats_chance or self.is_pinned

    @property
    def deciding_metric(self) -> Metric:
        return self.scoring.metrics[self.metric]

    @property
    def all_columns(self) -> Candidate | None:
        return _all_columns(self.candidates)

    def trade_off(self) -> list[Candidate]:
        """The chosen candidate, and the selections that beat every smaller or cheaper one, smallest first.

        A pinned size or set hides no other size, since the curve is there to show what the pin costs.
        A size at which the race stopped every candidate has its best estimate.
        """
        methods = {each.method for each in self.eligible}
        front: list[Candidate] = []
        finished = {each.size for each in self.candidates if not each.is_baseline}
        for each, stop in self.standings():
            is_shown = not each.is_baseline and (each.method in methods or self.chosen.is_feature_set)
            is_shown = each.size not in finished if stop else is_shown
            is_shown &= not self.all_columns or each.k < self.all_columns.k  # or it is that very model
            if is_shown and (not front or each.price < front[-1].price):
                front.append(each)
        return sorted(dict.fromkeys([self.chosen, *front]), key=lambda each: each.price)

    def cost_of(self, features: Collection[str]) -> float | None:
        """What these columns cost together, or None without costs."""
        if self.costs is None:
            return None
        wanted = set(features)
        return self.costs.total(j for j, name in enumerate(self.costs.names) if name in wanted)

    def is_over_budget(self, candidate: Candidate) -> bool:
        """Only all columns and the user's own lists can be."""
        return self.budget is not None and not is_within(candidate.price, self.budget)

    def estimate(self, candidate: Candidate) -> Estimate:
        """A candidate's mean score with its interval, cut to what the metric can reach."""
        raw = corrected_estimate(candidate.fold_scores[self.metric], self.test_to_train)
        low, high = np.clip([raw.low, raw.high], *self.deciding_metric.limits).tolist()
        return replace(raw, low=low, high=high)

    def selections_at_chosen_size(self) -> list[Candidate]:
        """The chosen candidate, then each other selection method's nearest in size, best first."""
        tested = [test.other for test in self.tests if not test.other.is_baseline]
        return [self.chosen, *tested, *(each.candidate for each in self.stopped_methods())]

    def stopped_methods(self) -> list[Stopped]:
        """For each method that finished at no size, its candidate nearest to the chosen size, best first."""
        finished = {each.method for each in self.candidates}
        stops = [stop for each, stop in self.standings() if stop and each.method not in finished]
        nearest: dict[str, Stopped] = {}
        for stop in sorted(stops, key=lambda stop: abs(stop.candidate.price - self.chosen.price)):
            nearest.setdefault(stop.candidate.method, stop)
        return [stop for stop in stops if stop is nearest[stop.candidate.method]]

    def standings(self) -> list[tuple[Candidate, Stopped | None]]:
        """Every candidate, best first, with its stop if it did not finish."""
        rows = [
            *((each, None) for each in self.candidates),
            *((each.candidate, each) for each in self.stopped),
        ]
        return sorted(rows, key=lambda row: row[0].rank_key(self.deciding_metric))

    def leaderboard(self) -> list[dict[str, Any]]:
        """One JSON-safe row for each candidate, best first. What is undefined is None."""
        rows = []
        for candidate, stop in self.standings():
            estimate = None if stop else self.estimate(candidate)
            figures = {
                **candidate.means,
                "low": estimate.low if estimate else None,
                "high": estimate.high if estimate else None,
                "stability": candidate.stability,
                "select_seconds": candidate.select_seconds,
                "train_seconds": candidate.train_seconds,
            }
            if self.costs is not None:
                figures |= {"cost": candidate.cost, "budget": candidate.budget}
            rows.append(
                {
                    "method": candidate.method,
                    "k": candidate.k,
                    **{key: finite_or_none(value) for key, value in figures.items()},
                    "chosen": candidate is self.chosen,  # With no signal too: the verdict's score is its own.
                    "folds": len(candidate.fold_scores[self.metric]),
                    "stopped": stop.standing if stop else None,
                    "sampled_rows": self.sampled_rows.get(candidate.method),
                }
            )
        return rows


def compare(
    dataset: Dataset,
    folds: list[Fold],
    results: dict[str, list[FoldResult]],
    *,
    failures: dict[str, str],
    scoring: Scoring | None = None,
    method: str | None = None,
    k: int | None = None,
    feature_sets: Collection[str] = (),
    tolerance: float | None = None,
    class_weight: str | dict[str, float] | None = None,
    costs: Costs | None = None,
    budget: float | None = None,
    seed: int = 0,
    refit: tuple[str, Size] | None = None,
    n_stopped_methods: int = 0,
) -> Comparison:
    """Score every method and size, and choose one.

    `method` and `k` pin the choice. `feature_sets` names the results that are the user's own lists.
    `refit` is the method and size that stand for a champion's features, if those are kept.
    `n_stopped_methods` have no results, and still count as comparisons that were made.
    """
    scoring = scoring or Scoring(built_in_metrics(dataset.target.task))
    candidates = [
        candidate
        for name, per_fold in results.items()
        if name not in failures
        for candidate in score_candidates(
            dataset, folds, name, per_fold, scoring.metrics, name in feature_sets, costs
        )
    ]
    eligible = _eligible_candidates(candidates, failures, method, k)
    metric = _usable_metric(scoring, dataset, eligible)
    # Ranks, from the cheapest up. Of equal cost, fewer columns are better.
    ranks = np.unique([(each.price, each.k) for each in eligible], axis=0, return_inverse=True)[1].tolist()
    scores = metric.sign * np.array([candidate.means[metric.name] for candidate in eligible])
    test_to_train = sum(len(fold.test) for fold in folds) / sum(len(fold.train) for fold in folds)
    has_signal = _any_beats_chance(dataset, folds, results, candidates)

    chance = chance_score(dataset, folds, metric, class_weight)
    n_repeats = len({fold.repeat for fold in folds})

    def close_to(best: Candidate) -> tuple[float, np.ndarray]:
        """The least score that will do if this is the best, and which eligible candidates are good enough."""
        top = metric.sign * best.means[metric.name]
        if tolerance is not None:
            return top - tolerance, scores >= top - tolerance
        by_lead = top - np.fmax(0, (1 - KEPT_LEAD) * (top - metric.sign * chance))
        by_noise = top - _standard_error(best.fold_scores[metric.name], n_repeats)
        # Folds that differ much widen the standard error, though a set may lose in every one of them.
        is_worse = np.array([_is_clear_loss(_gain(each, best, metric, test_to_train)) for each in eligible])
        return min(by_lead, by_noise), (scores >= by_lead) | ((scores >= by_noise) & ~is_worse)

    best = eligible[int(np.nanargmax(scores))]
    all_columns = _all_columns(candidates)
    loses_to_all_columns = False
    if has_signal and all_columns and metric.sign * all_columns.means[metric.name] > np.nanmax(scores):
        loses_to_all_columns = not close_to(all_columns)[1].any()
        is_affordable = budget is None or is_within(all_columns.price, budget)
        if (tolerance is not None and is_affordable) or not loses_to_all_columns:
            best = all_columns
    least, is_good_enough = close_to(best)
    slack = _slack_without_losses(ranks, scores, max(0.0, float(np.nanmax(scores) - least)), ~is_good_enough)
    winner = choose(ranks, scores, slack)
    if refit is not None:
        winner = [(each.method, each.size) for each in eligible].index(refit)

    corrected_score = scores[winner]
    if len(eligible) > 1:
        in_bag, out_of_bag = _bootstrap_candidates(dataset, folds, results, eligible, metric, seed)
        unbiased = bias_corrected_score(ranks, scores, slack, metric.sign * in_bag, metric.sign * out_of_bag)
        # Resamples may choose a larger, better set, which must not raise the score of this one.
        corrected_score = np.minimum(corrected_score, unbiased)

    candidates.sort(key=lambda each: each.rank_key(metric))
    return Comparison(
        scoring=scoring,
        metric=metric.name,
        candidates=candidates,
        eligible=eligible,
        chosen=eligible[winner],
        best=best,
        standard_error=_standard_error(best.fold_scores[metric.name], n_repeats),
        chance=chance,
        slack=slack,
        tolerance=tolerance,
        beats_chance=has_signal,
        corrected_score=float(metric.sign * corrected_score),
        tests=_paired_tests(eligible[winner], candidates, metric, test_to_train, n_stopped_methods),
        failures=dict(failures),
        test_to_train=test_to_train,
        loses_to_all_columns=loses_to_all_columns,
        costs=costs,
        budget=budget,
        is_refit=refit is not None,
    )


def finite_or_none(value: float | None) -> float | None:
    """The value as JSON can hold it: None in place of NaN or infinity."""
    return value if value is not None and np.isfinite(value) else None


def out_of_fold(folds: list[Fold], results: list[FoldResult], size: Size, n_rows: int) -> np.ndarray:
    """Each row's prediction by a model that did not train on it, or NaN if the row was never tested.

    Of several repeats the first is used: their average would be an ensemble, and score better than one model.
    """
    predictions = np.full((n_rows, *results[0].predictions[size].shape[1:]), np.nan)
    for fold, result in zip(folds, results, strict=True):
        if fold.repeat == folds[0].repeat:
            predictions[fold.test] = result.predictions[size]
    return predictions


def _eligible_candidates(
    candidates: list[Candidate], failures: dict[str, str], method: str | None, k: int | None
) -> list[Candidate]:
    """The candidates that may be chosen: those that are no baseline and have the pinned method and k."""
    if method in failures:
        raise InputError(f"The pinned method {method!r} failed: {failures[str(method)]}")
    eligible = [
        candidate
        for candidate in candidates
        if not candidate.is_baseline or (candidate.is_feature_set and candidate.method == method)
    ]
    if not eligible:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in failures.items())
        remedy = f"Every one failed ({reasons})." if failures else "Add one: 'all' and 'random' never win."
        raise InputError(f"There is no selection method to choose from. {remedy}")
    for key, pinned in {"method": method, "k": k}.items():
        if pinned is None:
            continue
        available = dict.fromkeys(getattr(candidate, key) for candidate in eligible)
        if pinned not in available:
            raise InputError(f"The pinned {key} {pinned!r} cannot be chosen. {suggest(pinned, available)}")
        eligible = [candidate for candidate in eligible if getattr(candidate, key) == pinned]
    return eligible


def _usable_metric(scoring: Scoring, dataset: Dataset, eligible: list[Candidate]) -> Metric:
    """The pinned metric, or else the task's default, or else the first that is defined in some fold.

    The default can be undefined in every fold: AUC is, when each group holds a single class.
    """
    wanted = (
        [scoring.deciding] if scoring.deciding else [DEFAULT_METRICS[dataset.target.task], *scoring.metrics]
    )
    for name in wanted:
        if any(np.isfinite(candidate.means[name]) for candidate in eligible):
            return scoring.metrics[name]
    raise InputError(
        f"The metric {wanted[0]!r} is undefined in every fold, because no fold tests rows with different "
        "outcomes. Use fewer folds or more rows."
    )


def _all_columns(candidates: list[Candidate]) -> Candidate | None:
    return next((candidate for candidate in candidates if candidate.method == ALL_COLUMNS), None)


def _any_beats_chance(
    dataset: Dataset, folds: list[Fold], results: dict[str, list[FoldResult]], candidates: list[Candidate]
) -> bool:
    first_repeat = [index for index, fold in enumerate(folds) if fold.repeat == folds[0].repeat]
    predictions = [
        [results[candidate.method][index].predictions[candidate.size] for index in first_repeat]
        for candidate in candidates
    ]
    folds = [folds[index] for index in first_repeat]
    return beats_chance(dataset.target, folds, predictions, split_units(dataset, len(folds)), dataset.order)


def _gain(candidate: Candidate, other: Candidate, metric: Metric, test_to_train: float) -> Estimate:
    """How much better `candidate` is than `other`, fold by fold."""
    differences = metric.sign * (candidate.fold_scores[metric.name] - other.fold_scores[metric.name])
    return corrected_estimate(differences, test_to_train)


def _is_clear_loss(gain: Estimate) -> bool:
    return gain.mean < 0 and gain.p < SIGNIFICANCE


def chance_score(dataset: Dataset, folds: list[Fold], metric: Metric, class_weight: Any) -> float:
    """The score of a model that knows nothing."""
    if metric.chance is not None:
        return metric.chance
    bare = replace(dataset, features=dataset.features[[]])
    recipe = Recipe(ALL_COLUMNS, [], class_weight=class_weight)
    constants = [predict_without_columns(bare.take(fold.train), recipe, len(fold.test)) for fold in folds]
    return mean_score(dataset, folds, constants, metric)


def _slack_without_losses(ranks: list[int], scores: np.ndarray, slack: float, losses: np.ndarray) -> float:
    """Narrow the slack until the candidate that it chooses is not marked in `losses`, or is the best."""
    while slack > 0:
        winner = choose(ranks, scores, slack)
        if not losses[winner]:
            break
        better = scores[scores > scores[winner]]
        slack = float(better.max() - (better.min() + scores[winner]) / 2) if len(better) else 0.0
    return slack


def _standard_error(fold_scores: np.ndarray, n_repeats: int) -> float:
    """The standard error of the mean score. Repeats reuse the same rows, so they do not shrink it."""
    defined = fold_scores[~np.isnan(fold_scores)]
    if len(defined) < 2:
        return 0.0
    folds_per_repeat = max(1, len(defined) / n_repeats)
    return float(defined.std(ddof=1) / np.sqrt(folds_per_repeat))


def _bootstrap_candidates(
    dataset: Dataset,
    folds: list[Fold],
    results: dict[str, list[FoldResult]],
    candidates: list[Candidate],
    metric: Metric,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """In-bag and out-of-bag scores, (resamples, candidates) each, as means over the repeats."""
    n_rows = len(dataset)
    repeats = sorted({fold.repeat for fold in folds})
    scorers = []
    for candidate in candidates:
        for repeat in repeats:
            positions = [i for i, fold in enumerate(folds) if fold.repeat == repeat]
            repeat_folds = [folds[i] for i in positions]
            repeat_results = [results[candidate.method][i] for i in positions]
            predictions = out_of_fold(repeat_folds, repeat_results, candidate.size, n_rows)
            scorers.append(scorer(metric, dataset.target, predictions))

    units = split_units(dataset, sum(fold.repeat == repeats[0] for fold in folds))
    n_predictions = n_rows * len(scorers) * max(1, dataset.target.n_classes - 1)
    resamples = affordable_resamples(_COST_PER_PREDICTION * n_predictions, _MIN_RESAMPLES, _MAX_RESAMPLES)
    if metric.is_slow:
        resamples = _MIN_RESAMPLES

    def mean_scores(out_of_bag: bool) -> np.ndarray:
        scores = bootstrap_scores(
            scorers,
            n_rows,
            resamples=resamples,
            seed=seed,
            groups=units,
            weights=dataset.weights,
            out_of_bag=out_of_bag,
        )
        return mean_defined(scores.reshape(resamples, len(candidates), len(repeats)))

    return mean_scores(out_of_bag=False), mean_scores(out_of_bag=True)


def _paired_tests(
    chosen: Candidate, candidates: list[Candidate], metric: Metric, test_to_train: float, n_untested: int
) -> list[PairedTest]:
    """Test the chosen candidate against each other method's candidate that is nearest to it in size."""
    nearest: dict[str, Candidate] = {}
    for candidate in sorted(
        candidates, key=lambda each: (each.size != chosen.size, abs(each.price - chosen.price))
    ):
        nearest.setdefault(candidate.method, candidate)
    others = [other for other in candidates if other is nearest[other.method] and other is not chosen]
    gains = [_gain(chosen, other, metric, test_to_train) for other in others]
    # The user's own lists are a question apart, so the number of methods takes no power from it.
    p_values = np.array([gain.p for gain in gains])
    is_feature_set = np.array([other.is_feature_set for other in others], dtype=bool)
    for family, untested in ((is_feature_set, []), (~is_feature_set, [1.0] * n_untested)):
        p_values[family] = holm(np.r_[p_values[family], untested])[: family.sum()]
    return [PairedTest(*test) for test in zip(others, gains, p_values.tolist(), strict=True)]
