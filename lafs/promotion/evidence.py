"""The gate's statistics: a paired bootstrap that repeats the choice of the winner in each resample."""

from dataclasses import dataclass

import numpy as np

from ..data.target import Target
from ..evaluation.comparison import Comparison, out_of_fold
from ..evaluation.metrics import Scorer, default_metric, direction, mean_defined, scorer
from ..evaluation.results import Fold, FoldResult
from ..evaluation.statistics.bootstrap import affordable_resamples, bootstrap_scores
from ..evaluation.statistics.choice import choose

CHANCE = {"auc": 0.5, "r2": 0.0, "concordance": 0.5}
_Z_95 = 1.645
_Z_ALARM = 3.5  # A champion that has merely gone stale scores at chance, and must not trip the alarm.


@dataclass(frozen=True)
class Sample:
    """The labelled rows, and how to resample them."""

    target: Target
    units: np.ndarray | None = None  # (n,) rows of one unit are drawn together
    weights: np.ndarray | None = None
    seed: int = 0

    def scorer(self, metric: str, predictions: np.ndarray, rows: np.ndarray) -> Scorer:
        """The metric on the rows where the mask `rows` is true."""
        return scorer(metric, self.target, np.where(rows, predictions.T, np.nan).T)

    def score(self, scorers: list[Scorer]) -> np.ndarray:
        weights = np.ones(len(self.target)) if self.weights is None else self.weights
        return np.array([each(weights) for each in scorers], dtype=float)

    def bootstrap(self, scorers: list[Scorer], resamples: int, out_of_bag: bool = False) -> np.ndarray:
        return bootstrap_scores(
            scorers,
            len(self.target),
            resamples=resamples,
            seed=self.seed,
            groups=self.units,
            weights=self.weights,
            out_of_bag=out_of_bag,
        )


@dataclass(frozen=True)
class Contest:
    """The candidates that the challenger was chosen from."""

    metric: str
    ks: list[int]
    scores: np.ndarray  # cross-validated
    standard_error: float
    predictions: list[np.ndarray]  # out of fold, NaN where a row was never tested

    @classmethod
    def of(
        cls, comparison: Comparison, folds: list[Fold], results: dict[str, list[FoldResult]], n_rows: int
    ) -> "Contest":
        metric, contenders = comparison.metric, comparison.contenders
        scores = np.array([each.means[metric] for each in contenders])
        predictions = [out_of_fold(folds, results[each.method], each.k, n_rows) for each in contenders]
        return cls(metric, [each.k for each in contenders], scores, comparison.standard_error, predictions)

    @property
    def winner(self) -> int:
        return choose(self.ks, direction(self.metric) * self.scores, self.standard_error)

    @property
    def tested(self) -> np.ndarray:
        return has_prediction(self.predictions[0])


@dataclass(frozen=True)
class Evidence:
    """Bounds are one-sided, at 95%. What cannot be measured is NaN."""

    challenger: float
    champion: float
    gain: float  # positive where the challenger is better, also for a metric where lower is better
    gain_bound: float
    above_chance_bound: float  # in the task's default metric, whose chance level is known


def has_prediction(predictions: np.ndarray) -> np.ndarray:
    return ~np.isnan(predictions.reshape(len(predictions), -1)).any(axis=1)


def weigh(sample: Sample, contest: Contest, champion: np.ndarray | None, rows: np.ndarray) -> Evidence:
    """Compare the contest's winner with chance, and with the champion's predictions, on the mask `rows`."""
    resamples = affordable_resamples(len(contest.ks) * contest.predictions[0].size, most=500)
    winners = np.append(_winners(sample, contest, resamples), contest.winner)
    chosen, column = np.unique(winners, return_inverse=True)
    own, picks = column[-1], (np.arange(resamples), column[:-1])

    def scorers(metric: str) -> list[Scorer]:
        return [sample.scorer(metric, contest.predictions[i], rows) for i in chosen]

    # On the rows that a resample left out, its winner has no advantage from having been chosen.
    plain = default_metric(sample.target.task)
    skill = sample.bootstrap(scorers(plain), resamples, out_of_bag=True)[picks] - CHANCE[plain]
    above_chance = _bound(skill, -_Z_95)
    if champion is None:
        return Evidence(
            float(sample.score(scorers(contest.metric))[own]), np.nan, np.nan, np.nan, above_chance
        )

    everyone = [*scorers(contest.metric), sample.scorer(contest.metric, champion, rows)]
    scores = sample.score(everyone)
    gains, inside, outside = (
        direction(contest.metric) * (each[..., :-1] - each[..., -1:])
        for each in (scores, *(sample.bootstrap(everyone, resamples, out) for out in (False, True)))
    )
    # Two estimates of how far being chosen flatters the challenger, and the larger counts: how far a
    # resample flatters its own winner, and how much worse that winner does on the rows left out.
    gain, errors = float(gains[own]), (inside - gains)[picks]
    flattery = np.fmax(_bound(errors, 0), gain - _bound(outside[picks], 0))
    bound = float(gain - flattery - _bound(errors - _bound(errors, 0), _Z_95))
    if np.array_equal(champion[rows], contest.predictions[contest.winner][rows]):
        bound = gain = 0.0  # The champion's own recipe has won again.
    return Evidence(float(scores[own]), float(scores[-1]), gain, bound, above_chance)


def is_below_chance(sample: Sample, predictions: np.ndarray, rows: np.ndarray) -> bool:
    """Whether the predictions clearly rank the rows backwards.

    R² would not do for regression: it is below 0 for any model whose target has moved on.
    """
    target = sample.target
    if target.task == "regression":
        as_times = Target("survival", target.values, event=np.ones(len(target), dtype=bool))
        sample, predictions = Sample(as_times, sample.units, sample.weights, sample.seed), -predictions
    metric = default_metric(sample.target.task)
    scores = sample.bootstrap([sample.scorer(metric, predictions, rows)], resamples=200)
    return _bound(scores[:, 0], _Z_ALARM) < CHANCE[metric]


def _winners(sample: Sample, contest: Contest, resamples: int) -> np.ndarray:
    if len(contest.ks) == 1:
        return np.zeros(resamples, dtype=int)
    scorers = [scorer(contest.metric, sample.target, predictions) for predictions in contest.predictions]
    pooled = sample.bootstrap(scorers, resamples)
    # The choice was made on means over folds, which differ a little from scores of pooled predictions.
    scores = direction(contest.metric) * (pooled - mean_defined(pooled, axis=0) + contest.scores)
    return np.array([choose(contest.ks, resample, contest.standard_error) for resample in scores])


def _bound(values: np.ndarray, z: float) -> float:
    """The mean plus `z` standard deviations."""
    defined = values[np.isfinite(values)]
    return float(defined.mean() + z * defined.std(ddof=1)) if len(defined) > 1 else np.nan
