"""The gate's statistics: a paired bootstrap that repeats the choice of the challenger in each resample."""

from dataclasses import dataclass, replace

import numpy as np

from ..data.target import Target
from ..evaluation.comparison import Comparison, out_of_fold
from ..evaluation.formulas import Scorer, mean_defined
from ..evaluation.metrics import DEFAULT_METRICS, METRICS, Metric, has_prediction, scorer
from ..evaluation.results import Fold, FoldResult
from ..evaluation.statistics.bootstrap import affordable_resamples, bootstrap_scores
from ..evaluation.statistics.choice import choose

_MIN_RESAMPLES = 200
_MAX_RESAMPLES = 500
_Z_95 = 1.645  # one-sided
_Z_BELOW_CHANCE = 3.5  # Strict, since a champion that has merely gone stale scores at chance.


@dataclass(frozen=True)
class Sample:
    """The labelled rows, and how to resample them."""

    target: Target
    units: np.ndarray | None = None  # (n,) rows of one unit are drawn together
    weights: np.ndarray | None = None
    seed: int = 0

    def scorer(self, metric: Metric | str, predictions: np.ndarray, rows: np.ndarray) -> Scorer:
        """The metric on the rows where the mask `rows` is true."""
        return scorer(metric, self.target, np.where(rows, predictions.T, np.nan).T)

    def score(self, scorers: list[Scorer]) -> np.ndarray:
        """(scorers,) the scores on the rows as they are."""
        weights = np.ones(len(self.target)) if self.weights is None else self.weights
        return np.array([each(weights) for each in scorers], dtype=float)

    def bootstrap(self, scorers: list[Scorer], resamples: int, out_of_bag: bool = False) -> np.ndarray:
        """(resamples, scorers) the scores on each resample. Every call draws the same resamples."""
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
class CandidatePredictions:
    """The eligible candidates that the challenger was chosen from, with their predictions."""

    metric: Metric
    ks: list[int]
    scores: np.ndarray  # cross-validated
    slack: float  # The smallest one within this much of the best score was chosen.
    predictions: list[np.ndarray]  # out of fold, NaN where a row was never tested

    @classmethod
    def of(
        cls, comparison: Comparison, folds: list[Fold], results: dict[str, list[FoldResult]], n_rows: int
    ) -> "CandidatePredictions":
        eligible = comparison.eligible
        return cls(
            metric=comparison.deciding_metric,
            ks=[each.k for each in eligible],
            scores=np.array([each.means[comparison.metric] for each in eligible]),
            slack=comparison.slack,
            predictions=[out_of_fold(folds, results[each.method], each.k, n_rows) for each in eligible],
        )

    @property
    def winner(self) -> int:
        """The position of the challenger among the candidates."""
        return choose(self.ks, self.metric.sign * self.scores, self.slack)

    @property
    def chosen(self) -> np.ndarray:
        """The challenger's predictions."""
        return self.predictions[self.winner]

    @property
    def tested(self) -> np.ndarray:
        """(n,) True for the rows that have an out-of-fold prediction."""
        return has_prediction(self.predictions[0])


@dataclass(frozen=True)
class BootstrapResult:
    """The two scores, and one-sided 95% lower bounds. What cannot be measured is NaN, and passes no test.

    The names of the fields are stored, as keys of `Decision.figures`.
    """

    challenger: float
    champion: float
    gain: float  # positive where the challenger is better, also for a metric where lower is better
    gain_bound: float
    above_chance_bound: float  # in the task's default metric, whose chance level is known

    def is_above_chance(self) -> bool:
        return self.above_chance_bound > 0

    def is_non_inferior(self, margin: float) -> bool:
        return self.gain_bound >= -margin

    def is_superior(self) -> bool:
        return self.gain_bound > 0


def paired_bootstrap(
    sample: Sample, candidates: CandidatePredictions, champion: np.ndarray | None, rows: np.ndarray
) -> BootstrapResult:
    """Compare the chosen candidate with chance, and with the champion's predictions, on the mask `rows`."""
    cells = len(candidates.ks) * candidates.predictions[0].size
    resamples = affordable_resamples(cells, _MIN_RESAMPLES, _MAX_RESAMPLES)
    if candidates.metric.is_slow:
        resamples = _MIN_RESAMPLES

    # Only candidates that win somewhere are scored. Each has a column in the arrays below.
    winners = np.append(_resample_winners(sample, candidates, resamples), candidates.winner)
    distinct_winners, columns = np.unique(winners, return_inverse=True)
    challenger_column = columns[-1]
    winner_cells = (np.arange(resamples), columns[:-1])  # each resample's own winner

    def winner_scorers(metric: Metric | str) -> list[Scorer]:
        return [sample.scorer(metric, candidates.predictions[i], rows) for i in distinct_winners]

    # On the rows that a resample left out, its winner has no advantage from having been chosen.
    default_metric = DEFAULT_METRICS[sample.target.task]
    default_scores = sample.bootstrap(winner_scorers(default_metric), resamples, out_of_bag=True)
    above_chance = default_scores[winner_cells] - _chance_level(default_metric)
    above_chance_bound = _normal_bound(above_chance, -_Z_95)

    scorers = winner_scorers(candidates.metric)
    challenger_score = float(sample.score(scorers)[challenger_column])
    if champion is None:
        return BootstrapResult(challenger_score, np.nan, np.nan, np.nan, above_chance_bound)

    scorers.append(sample.scorer(candidates.metric, champion, rows))
    scores = sample.score(scorers)
    champion_score = float(scores[-1])
    if np.array_equal(champion[rows], candidates.chosen[rows]):
        # The champion's own recipe was chosen again.
        return BootstrapResult(challenger_score, champion_score, 0.0, 0.0, above_chance_bound)

    def gains_over_champion(scores: np.ndarray) -> np.ndarray:
        return candidates.metric.sign * (scores[..., :-1] - scores[..., -1:])

    gains = gains_over_champion(scores)
    in_bag_gains = gains_over_champion(sample.bootstrap(scorers, resamples))
    out_of_bag_gains = gains_over_champion(sample.bootstrap(scorers, resamples, out_of_bag=True))
    gain = float(gains[challenger_column])
    errors = (in_bag_gains - gains)[winner_cells]
    # Two estimates of the optimism of choosing, of which the larger counts: how far a resample overrates
    # its own winner, and how much worse that winner does on the rows left out.
    optimism = np.fmax(_finite_mean(errors), gain - _finite_mean(out_of_bag_gains[winner_cells]))
    sampling_error = _normal_bound(errors - _finite_mean(errors), _Z_95)
    gain_bound = float(gain - optimism - sampling_error)
    return BootstrapResult(challenger_score, champion_score, gain, gain_bound, above_chance_bound)


def is_below_chance(sample: Sample, predictions: np.ndarray, rows: np.ndarray) -> bool:
    """Whether the predictions clearly rank the rows backwards.

    Regression is scored by concordance, since R² is below 0 for any model whose target has shifted.
    """
    if sample.target.task == "regression":
        values = sample.target.values
        sample = replace(sample, target=Target("survival", values, event=np.ones(len(values), dtype=bool)))
        predictions = -predictions  # A high risk stands for a low value.
    metric = DEFAULT_METRICS[sample.target.task]
    scores = sample.bootstrap([sample.scorer(metric, predictions, rows)], _MIN_RESAMPLES)
    return _normal_bound(scores[:, 0], _Z_BELOW_CHANCE) < _chance_level(metric)


def is_clearly_worse(
    sample: Sample, metric: str, predictions: np.ndarray, other: np.ndarray, rows: np.ndarray
) -> bool:
    """Whether the predictions score worse than the other ones on the mask `rows`, by the 95% bound."""
    scorers = [sample.scorer(metric, each, rows) for each in (predictions, other)]
    scores = METRICS[metric].sign * sample.bootstrap(scorers, _MIN_RESAMPLES)
    return _normal_bound(scores[:, 0] - scores[:, 1], _Z_95) < 0


def _resample_winners(sample: Sample, candidates: CandidatePredictions, resamples: int) -> np.ndarray:
    """(resamples,) the position of the candidate that each resample would choose."""
    if len(candidates.ks) == 1:
        return np.zeros(resamples, dtype=int)
    scorers = [scorer(candidates.metric, sample.target, each) for each in candidates.predictions]
    pooled = sample.bootstrap(scorers, resamples)
    # The choice was made on means over folds, which differ a little from scores of pooled predictions.
    centred = pooled - mean_defined(pooled, axis=0) + candidates.scores
    scores = candidates.metric.sign * centred
    return np.array([choose(candidates.ks, resample, candidates.slack) for resample in scores])


def _chance_level(default_metric: str) -> float:
    chance = METRICS[default_metric].chance
    assert chance is not None
    return chance


def _finite_mean(values: np.ndarray) -> float:
    return _normal_bound(values, z=0)


def _normal_bound(values: np.ndarray, z: float) -> float:
    """The mean of the finite values plus `z` standard deviations. NaN if there are fewer than two."""
    finite = values[np.isfinite(values)]
    if len(finite) < 2:
        return np.nan
    return float(finite.mean() + z * finite.std(ddof=1))
