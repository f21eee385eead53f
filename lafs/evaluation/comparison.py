"""Compare the methods' cross-validated results, and choose a method and a size."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..errors import InputError, suggest
from .candidates import Candidate, score_candidates
from .metrics import METRICS, check_metric, default_metric, direction, mean_defined, scorer
from .results import Fold, FoldResult
from .splits import split_units
from .statistics.bootstrap import affordable_resamples, bootstrap_scores
from .statistics.choice import bias_corrected_score, choose
from .statistics.significance import Estimate, corrected_estimate, holm
from .verdict import word_verdict


@dataclass(frozen=True)
class PairedTest:
    """The chosen candidate against another, fold by fold."""

    other: Candidate
    gain: Estimate  # positive where the chosen one is better, also for a metric where lower is better
    p: float  # after Holm's correction


@dataclass(frozen=True)
class Comparison:
    metric: str
    candidates: list[Candidate]  # best first
    contenders: list[Candidate]  # those that could be chosen: no yardsticks, and only what the pins allow
    chosen: Candidate
    standard_error: float  # of the best contender's score
    corrected_score: float  # the chosen score, less the optimism of choosing
    tests: list[PairedTest]  # against all columns, and each other method at the chosen size
    failures: dict[str, str]  # why a method has no candidates
    test_to_train: float

    def estimate(self, candidate: Candidate) -> Estimate:
        """A candidate's mean score with its interval, cut to what the metric can reach."""
        raw = corrected_estimate(candidate.fold_scores[self.metric], self.test_to_train)
        limits = {"r2": (-np.inf, 1), "rmse": (0, np.inf)}.get(self.metric, (0, 1))
        low, high = np.clip([raw.low, raw.high], *limits).tolist()
        return Estimate(raw.mean, low, high, raw.t, raw.p)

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
            defined = {key: x if x is not None and np.isfinite(x) else None for key, x in figures.items()}
            chosen = candidate is self.chosen
            rows.append({"method": candidate.method, "k": candidate.k, **defined, "chosen": chosen})
        return rows

    def verdict(self) -> list[str]:
        """The outcome in plain sentences."""
        return word_verdict(self)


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
    contenders = _contenders(candidates, failures, method, k)
    metric = _usable_metric(metric, dataset, contenders)
    sign, ks = direction(metric), [contender.k for contender in contenders]
    scores = sign * np.array([contender.means[metric] for contender in contenders])
    repeats = len({fold.repeat for fold in folds})
    error = _standard_error(contenders[int(np.nanargmax(scores))].fold_scores[metric], repeats)
    winner = choose(ks, scores, error)
    corrected = scores[winner]
    if len(contenders) > 1:
        bags = _resample(dataset, folds, [(results[c.method], c.k) for c in contenders], metric, seed)
        # Resamples may choose a larger, better set. That is no reason to think more of this one.
        corrected = np.minimum(corrected, bias_corrected_score(ks, scores, error, *(sign * b for b in bags)))
    candidates.sort(key=lambda c: (np.nan_to_num(-sign * c.means[metric], nan=np.inf), c.k))
    test_to_train = sum(len(fold.test) for fold in folds) / sum(len(fold.train) for fold in folds)
    return Comparison(
        metric=metric,
        candidates=candidates,
        contenders=contenders,
        chosen=contenders[winner],
        standard_error=error,
        corrected_score=float(sign * corrected),
        tests=_paired_tests(contenders[winner], candidates, metric, test_to_train),
        failures=dict(failures),
        test_to_train=test_to_train,
    )


def out_of_fold(folds: list[Fold], results: list[FoldResult], k: int, n_rows: int) -> np.ndarray:
    """Each row's prediction by a model that did not train on it, or NaN if the row was never tested.

    Of several repeats the first is used: their average would be an ensemble, and score better than one model.
    """
    predictions = np.full((n_rows, *results[0].predictions[k].shape[1:]), np.nan)
    for fold, result in zip(folds, results, strict=True):
        if fold.repeat == folds[0].repeat:
            predictions[fold.test] = result.predictions[k]
    return predictions


def _contenders(
    candidates: list[Candidate], failures: dict[str, str], method: str | None, k: int | None
) -> list[Candidate]:
    allowed = [candidate for candidate in candidates if not candidate.is_baseline]
    if method in failures:
        raise InputError(f"The pinned method {method!r} failed: {failures[str(method)]}")
    if not allowed:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in failures.items())
        remedy = f"Every one failed ({reasons})." if failures else "Add one: 'all' and 'random' never win."
        raise InputError(f"There is no selection method to choose from. {remedy}")
    for field, pin in (("method", method), ("k", k)):
        offered = dict.fromkeys(getattr(candidate, field) for candidate in allowed)
        if pin is not None and pin not in offered:
            raise InputError(f"The pinned {field} {pin!r} cannot be chosen. {suggest(pin, offered)}")
        allowed = [candidate for candidate in allowed if pin in (None, getattr(candidate, field))]
    return allowed


def _usable_metric(pinned: str | None, dataset: Dataset, contenders: list[Candidate]) -> str:
    """The pinned metric, else the default, else the next that a fold defines (groups may fix the class)."""
    task = dataset.target.task
    wanted = [pinned] if pinned else [default_metric(task), *METRICS[task]]
    for metric in wanted:
        check_metric(metric, task)
        if any(np.isfinite(contender.means[metric]) for contender in contenders):
            return metric
    raise InputError(
        f"The metric {wanted[0]!r} is undefined in every fold, because no fold tests rows with different "
        "outcomes. Use fewer folds or more rows."
    )


def _standard_error(fold_scores: np.ndarray, repeats: int) -> float:
    """Repeats reuse the same rows, so they steady this figure but do not shrink it."""
    defined = fold_scores[~np.isnan(fold_scores)]
    return float(defined.std(ddof=1) / np.sqrt(max(1, len(defined) / repeats))) if len(defined) > 1 else 0.0


def _resample(
    dataset: Dataset,
    folds: list[Fold],
    contenders: list[tuple[list[FoldResult], int]],
    metric: str,
    seed: int,
) -> list[np.ndarray]:
    """In-bag and out-of-bag scores (resamples, contenders), each the mean over the repeats."""
    n = len(dataset)
    repeats = [[i for i, fold in enumerate(folds) if fold.repeat == r] for r in {f.repeat for f in folds}]
    units = split_units(dataset, len(repeats[0]))
    cells = 2 * n * len(repeats) * len(contenders) * max(1, dataset.target.n_classes - 1)
    resamples = affordable_resamples(4 * cells, most=500, least=20)
    scorers = [
        scorer(metric, dataset.target, out_of_fold([folds[i] for i in own], [results[i] for i in own], k, n))
        for results, k in contenders
        for own in repeats
    ]
    bags = [
        bootstrap_scores(
            scorers, n, resamples=resamples, seed=seed, groups=units, weights=dataset.weights, out_of_bag=out
        )
        for out in (False, True)
    ]
    return [mean_defined(bag.reshape(resamples, len(contenders), len(repeats))) for bag in bags]


def _paired_tests(
    chosen: Candidate, candidates: list[Candidate], metric: str, test_to_train: float
) -> list[PairedTest]:
    nearest: dict[str, Candidate] = {}
    for candidate in sorted(candidates, key=lambda c: abs(c.k - chosen.k)):
        nearest.setdefault(candidate.method, candidate)
    others = [c for c in candidates if c is nearest[c.method] and c is not chosen]
    differences = [direction(metric) * (chosen.fold_scores[metric] - c.fold_scores[metric]) for c in others]
    gains = [corrected_estimate(difference, test_to_train) for difference in differences]
    adjusted = holm(np.array([gain.p for gain in gains])).tolist()
    return [PairedTest(*parts) for parts in zip(others, gains, adjusted, strict=True)]
