"""Compare the methods' cross-validated results, and choose a method and a size."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..errors import InputError, suggest
from .candidates import Candidate, score_candidates
from .metrics import DEFAULT_METRICS, METRICS, check_metric, metric_names, scorer
from .results import Fold, FoldResult
from .scorers import mean_defined
from .splits import split_units
from .statistics.bootstrap import affordable_resamples, bootstrap_scores
from .statistics.choice import bias_corrected_score, choose
from .statistics.significance import Estimate, corrected_estimate, holm
from .verdict import verdict_sentences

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

    metric: str
    candidates: list[Candidate]  # best first
    eligible: list[Candidate]  # those that could be chosen: no baselines, and only a pinned method or k
    chosen: Candidate
    standard_error: float  # of the best eligible candidate's score
    corrected_score: float  # the chosen score, less the optimism of choosing
    tests: list[PairedTest]  # against all columns, and each other method at the chosen size
    failures: dict[str, str]  # why a method has no candidates
    test_to_train: float  # the ratio of test rows to training rows

    def estimate(self, candidate: Candidate) -> Estimate:
        """A candidate's mean score with its interval, cut to what the metric can reach."""
        raw = corrected_estimate(candidate.fold_scores[self.metric], self.test_to_train)
        low, high = np.clip([raw.low, raw.high], *METRICS[self.metric].limits).tolist()
        return replace(raw, low=low, high=high)

    def at_chosen_size(self) -> list[Candidate]:
        """The chosen candidate, then each other method's nearest in size, best first."""
        return [self.chosen, *(test.other for test in self.tests)]

    def leaderboard(self) -> list[dict[str, Any]]:
        """One JSON-safe row for each candidate, best first. What is undefined is None."""
        rows = []
        for candidate in self.candidates:
            estimate = self.estimate(candidate)
            figures = {
                **candidate.means,
                "low": estimate.low,
                "high": estimate.high,
                "stability": candidate.stability,
                "select_seconds": candidate.select_seconds,
                "train_seconds": candidate.train_seconds,
            }
            defined = {key: finite_or_none(value) for key, value in figures.items()}
            chosen = candidate is self.chosen
            rows.append({"method": candidate.method, "k": candidate.k, **defined, "chosen": chosen})
        return rows

    def verdict(self) -> list[str]:
        """The outcome in plain sentences."""
        return verdict_sentences(self)


def compare(
    dataset: Dataset,
    folds: list[Fold],
    results: dict[str, list[FoldResult]],
    *,
    failures: dict[str, str],
    metric: str | None = None,
    method: str | None = None,
    k: int | None = None,
    seed: int = 0,
) -> Comparison:
    """Score every method and size, and choose one. `metric`, `method` and `k` pin the choice."""
    candidates = [
        candidate
        for name, per_fold in results.items()
        if name not in failures
        for candidate in score_candidates(dataset, folds, name, per_fold)
    ]
    eligible = _eligible_candidates(candidates, failures, method, k)
    metric = _usable_metric(metric, dataset, eligible)
    sign = METRICS[metric].sign
    ks = [candidate.k for candidate in eligible]
    scores = sign * np.array([candidate.means[metric] for candidate in eligible])

    best = eligible[int(np.nanargmax(scores))]
    n_repeats = len({fold.repeat for fold in folds})
    standard_error = _standard_error(best.fold_scores[metric], n_repeats)
    winner = choose(ks, scores, standard_error)

    corrected_score = scores[winner]
    if len(eligible) > 1:
        in_bag, out_of_bag = _bootstrap_candidates(dataset, folds, results, eligible, metric, seed)
        unbiased = bias_corrected_score(ks, scores, standard_error, sign * in_bag, sign * out_of_bag)
        # Resamples may choose a larger, better set, which must not raise the score of this one.
        corrected_score = np.minimum(corrected_score, unbiased)

    def best_first(candidate: Candidate) -> tuple[float, int]:
        loss = np.nan_to_num(-sign * candidate.means[metric], nan=np.inf)
        return float(loss), candidate.k

    candidates.sort(key=best_first)
    test_to_train = sum(len(fold.test) for fold in folds) / sum(len(fold.train) for fold in folds)
    return Comparison(
        metric=metric,
        candidates=candidates,
        eligible=eligible,
        chosen=eligible[winner],
        standard_error=standard_error,
        corrected_score=float(sign * corrected_score),
        tests=_paired_tests(eligible[winner], candidates, metric, test_to_train),
        failures=dict(failures),
        test_to_train=test_to_train,
    )


def finite_or_none(value: float | None) -> float | None:
    """The value as JSON can hold it: None in place of NaN or infinity."""
    return value if value is not None and np.isfinite(value) else None


def out_of_fold(folds: list[Fold], results: list[FoldResult], k: int, n_rows: int) -> np.ndarray:
    """Each row's prediction by a model that did not train on it, or NaN if the row was never tested.

    Of several repeats the first is used: their average would be an ensemble, and score better than one model.
    """
    predictions = np.full((n_rows, *results[0].predictions[k].shape[1:]), np.nan)
    for fold, result in zip(folds, results, strict=True):
        if fold.repeat == folds[0].repeat:
            predictions[fold.test] = result.predictions[k]
    return predictions


def _eligible_candidates(
    candidates: list[Candidate], failures: dict[str, str], method: str | None, k: int | None
) -> list[Candidate]:
    """The candidates that may be chosen: those that are no baseline and have the pinned method and k."""
    if method in failures:
        raise InputError(f"The pinned method {method!r} failed: {failures[str(method)]}")
    eligible = [candidate for candidate in candidates if not candidate.is_baseline]
    if not eligible:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in failures.items())
        remedy = f"Every one failed ({reasons})." if failures else "Add one: 'all' and 'random' never win."
        raise InputError(f"There is no selection method to choose from. {remedy}")
    for field, pinned in {"method": method, "k": k}.items():
        if pinned is None:
            continue
        available = dict.fromkeys(getattr(candidate, field) for candidate in eligible)
        if pinned not in available:
            raise InputError(f"The pinned {field} {pinned!r} cannot be chosen. {suggest(pinned, available)}")
        eligible = [candidate for candidate in eligible if getattr(candidate, field) == pinned]
    return eligible


def _usable_metric(pinned: str | None, dataset: Dataset, eligible: list[Candidate]) -> str:
    """The pinned metric, or else the task's default, or else the first that is defined in some fold.

    The default can be undefined in every fold: AUC is, when each group holds a single class.
    """
    task = dataset.target.task
    wanted = [pinned] if pinned else [DEFAULT_METRICS[task], *metric_names(task)]
    for metric in wanted:
        check_metric(metric, task)
        if any(np.isfinite(candidate.means[metric]) for candidate in eligible):
            return metric
    raise InputError(
        f"The metric {wanted[0]!r} is undefined in every fold, because no fold tests rows with different "
        "outcomes. Use fewer folds or more rows."
    )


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
    metric: str,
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
            predictions = out_of_fold(repeat_folds, repeat_results, candidate.k, n_rows)
            scorers.append(scorer(metric, dataset.target, predictions))

    units = split_units(dataset, sum(fold.repeat == repeats[0] for fold in folds))
    n_predictions = n_rows * len(scorers) * max(1, dataset.target.n_classes - 1)
    resamples = affordable_resamples(_COST_PER_PREDICTION * n_predictions, _MIN_RESAMPLES, _MAX_RESAMPLES)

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
    chosen: Candidate, candidates: list[Candidate], metric: str, test_to_train: float
) -> list[PairedTest]:
    """Test the chosen candidate against each other method's candidate that is nearest to it in size."""
    nearest: dict[str, Candidate] = {}
    for candidate in sorted(candidates, key=lambda candidate: abs(candidate.k - chosen.k)):
        nearest.setdefault(candidate.method, candidate)
    others = [other for other in candidates if other is nearest[other.method] and other is not chosen]
    gains = []
    for other in others:
        differences = METRICS[metric].sign * (chosen.fold_scores[metric] - other.fold_scores[metric])
        gains.append(corrected_estimate(differences, test_to_train))
    p_values = holm(np.array([gain.p for gain in gains])).tolist()
    return [PairedTest(other, gain, p) for other, gain, p in zip(others, gains, p_values, strict=True)]
