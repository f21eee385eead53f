"""Racing: which candidates are worth scoring in full.

The methods first meet in heats, on ever more folds, where a quick model scores them. After each heat a
candidate is stopped if it is unlikely to beat the leader of its size by more than the choice would give up
for a smaller set. A size that trails a larger one is put off until the search for the least size needs it.
No figure of a finalist comes from a quick model.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..config.run import RunConfig
from ..data.dataset import Dataset
from .backtest import CLEAR_Z, bootstrap_on_rows, standard_error
from .candidates import Candidate, Stopped, score_candidates
from .chance import beats_chance
from .comparison import KEPT_LEAD, chance_score, out_of_fold
from .metrics import DEFAULT_METRICS, Metric
from .pricing import costs_of
from .results import Failure, Fold, FoldResult, Size, limit_of
from .scoring import resolve_scoring
from .splits import split_units
from .statistics.choice import bias_corrected_score

# The standard errors that a candidate is allowed after each heat. An early look sees few selections, and a
# wrong stop there has no later look to mend it.
ALLOWANCES = (2.0, 1.0, 1.0)
_RESAMPLES = 50

Entry = tuple[str, Size]  # a method and a size


@dataclass(frozen=True)
class _Stop:
    own: Candidate
    rival: Candidate  # on the same folds
    n_folds: int
    is_behind: bool


def plan_heats(folds: list[Fold], is_ordered: bool) -> list[list[int]]:
    """The positions of each heat's folds: one, another, and the rest of the first repeat.

    In time order the latest come first, since they are most like the rows to come.
    """
    positions = [index for index, fold in enumerate(folds) if fold.repeat == folds[0].repeat]
    if is_ordered:
        positions.reverse()
    return [heat for heat in (positions[:1], positions[1:2], positions[2:]) if heat]


class Race:
    """What the heats have shown. Without any heat, nothing is stopped.

    `skipped` has the methods that do not start, each with the version in which it lost.
    """

    def __init__(self, folds: list[Fold], skipped: Mapping[str, int] | None = None) -> None:
        self.folds = folds
        self.skipped = dict(skipped or {})
        self.results: dict[str, dict[int, FoldResult]] = {}  # by method and fold, with the quick model
        self.failures: dict[str, Failure] = {}
        self.running: list[Candidate] = []  # as the last heat of their size scored them, best first
        self._stops: dict[Entry, _Stop] = {}
        self._optimism: dict[Size, float] = {}

    def going_on(self, method: str, sizes: Collection[Size]) -> list[Size]:
        """Those of the sizes at which the method has not been stopped."""
        return [size for size in sizes if (method, size) not in self._stops]

    def withdraw(self, method: str, failure: Failure) -> None:
        """Take out a method that has failed. Those that it stopped go on."""
        self.failures[method] = failure
        self.results.pop(method, None)
        self.running = [each for each in self.running if each.method != method]
        self._stops = {
            entry: stop for entry, stop in self._stops.items() if method not in (entry[0], stop.rival.method)
        }

    def selections(self) -> dict[str, dict[int, FoldResult]]:
        """The heats' subsets, without the quick model's predictions."""
        return {
            method: {
                index: replace(each, predictions={}, train_seconds={}) for index, each in by_fold.items()
            }
            for method, by_fold in self.results.items()
        }

    def judge(self, config: RunConfig, dataset: Dataset, positions: list[int], allowance: float) -> None:
        """Stop what need not go on, of the candidates that have run in all of these folds."""
        metrics = resolve_scoring(config, dataset).metrics
        metric = deciding_metric(config, dataset)
        folds = [self.folds[index] for index in positions]
        results = self._results_on(positions)
        costs = costs_of(config.costs, dataset.names)
        candidates = [
            candidate
            for method, by_fold in results.items()
            for candidate in score_candidates(dataset, folds, method, by_fold, metrics, False, costs)
        ]
        candidates.sort(key=lambda each: each.rank_key(metric))
        if not candidates:
            return
        by_fold = [[result.predictions[each.size] for result in results[each.method]] for each in candidates]
        # Until a signal is certain all go on, so that the final test against chance allows for all of them.
        units = split_units(dataset, config.folds)
        if self._stops or beats_chance(dataset.target, folds, by_fold, units, dataset.order, is_early=True):
            rows = np.concatenate([fold.test for fold in folds])
            predictions = [
                out_of_fold(folds, results[each.method], each.size, len(dataset)) for each in candidates
            ]
            resampled = metric.sign * bootstrap_on_rows(dataset, rows, metric, predictions, _RESAMPLES)[1]
            chance = chance_score(dataset, folds, metric, config.class_weight)
            lead = metric.sign * (candidates[0].means[metric.name] - chance)
            slack = (1 - KEPT_LEAD) * lead if config.tolerance is None else config.tolerance
            for size in dict.fromkeys(each.size for each in candidates):
                field = {each: resampled[:, j] for j, each in enumerate(candidates) if each.size == size}
                self._judge_size(field, metric, len(folds), allowance, slack)
            if "auto" in config.k and config.choose_method is None:
                # This can be undone, so it takes less evidence.
                allowance = allowance if len(folds) == 1 else 0.0
                self._defer_sizes(
                    dict(zip(candidates, resampled.T, strict=True)), metric, len(folds), allowance
                )
        judged = {each.size for each in candidates}
        self.running = [each for each in self.running if each.size not in judged]
        self.running += [each for each in candidates if (each.method, each.size) not in self._stops]
        self.running.sort(key=lambda each: each.rank_key(metric))

    def stopped(self, finished: list[Candidate], metrics: Mapping[str, Metric]) -> list[Stopped]:
        """The stopped candidates, each scored as its rival's final score plus its gain over that rival.

        Their own means are of another model on fewer folds, and would not compare with those of the others.
        """
        means = {(each.method, each.size): each.means for each in finished}
        found = []
        for entry, stop in reversed(self._stops.items()):  # A rival is stopped later, if at all.
            rival = means.get((stop.rival.method, stop.rival.size))
            if entry in means or rival is None:
                continue
            means[entry] = {
                name: float(
                    np.clip(rival[name] + stop.own.means[name] - stop.rival.means[name], *metric.limits)
                )
                for name, metric in metrics.items()
            }
            is_deferred = stop.rival.size != stop.own.size
            found.append(
                Stopped(replace(stop.own, means=means[entry]), stop.n_folds, stop.is_behind, is_deferred)
            )
        return found

    def optimism(self, size: Size) -> float:
        """What a finalist's score owes to its luck in the heats of the nearest size."""
        nearest = min(self._optimism, key=lambda each: abs(limit_of(each) - limit_of(size)), default=None)
        return 0.0 if nearest is None else self._optimism[nearest]

    def _results_on(self, positions: list[int]) -> dict[str, list[FoldResult]]:
        """Each method's results on these folds, at the sizes that it ran in all of them."""
        results = {}
        for method, by_fold in self.results.items():
            if all(index in by_fold for index in positions):
                own = [by_fold[index] for index in positions]
                sizes = [size for size in own[0].predictions if all(size in each.predictions for each in own)]
                sizes = self.going_on(method, sizes)
                results[method] = [
                    replace(each, predictions={size: each.predictions[size] for size in sizes})
                    for each in own
                ]
        return results

    def _judge_size(
        self,
        field: dict[Candidate, np.ndarray],
        metric: Metric,
        n_folds: int,
        allowance: float,
        margin: float,
    ) -> None:
        """`field` has the candidates of one size, best first, with their scores on the same resamples."""
        scores = {each: metric.sign * each.means[metric.name] for each in field}
        kept: list[Candidate] = []
        for each in field:
            # A dearer set is no reason to stop one, since the choice saves on the cost.
            rival = next((other for other in kept if other.price <= each.price), None)
            if rival is not None:
                gain, error = scores[each] - scores[rival], standard_error(field[each] - field[rival])
                if gain + allowance * error <= margin:
                    is_behind = bool(gain + CLEAR_Z * error < 0)
                    self._stops[each.method, each.size] = _Stop(each, rival, n_folds, is_behind)
                    continue
            kept.append(each)

        # The final correction sees only the finalists. Luck on the rows drawn is bad luck on those left out.
        beaten = [kept[0], *(each for each in field if each not in kept)]
        in_bag = np.column_stack([field[each] for each in beaten])
        means = np.array([scores[each] for each in beaten])
        luck = means[0] - bias_corrected_score([0] * len(beaten), means, 0.0, in_bag, -in_bag)
        share = n_folds / sum(fold.repeat == self.folds[0].repeat for fold in self.folds)
        self._optimism[kept[0].size] = self._optimism.get(kept[0].size, 0.0) + share * float(np.fmax(0, luck))

    def _defer_sizes(
        self, field: dict[Candidate, np.ndarray], metric: Metric, n_folds: int, allowance: float
    ) -> None:
        """Stop each smaller size at which all that are left trail the overall leader."""
        leader, *others = [each for each in field if (each.method, each.size) not in self._stops]
        for size in {each.size for each in others if limit_of(each.size) < limit_of(leader.size)}:
            gains = {
                each: (
                    metric.sign * (each.means[metric.name] - leader.means[metric.name]),
                    standard_error(field[each] - field[leader]),
                )
                for each in others
                if each.size == size
            }
            if all(gain + allowance * error < 0 for gain, error in gains.values()):
                for each, (gain, error) in gains.items():
                    self._stops[each.method, size] = _Stop(each, leader, n_folds, gain + CLEAR_Z * error < 0)


def deciding_metric(config: RunConfig, dataset: Dataset) -> Metric:
    scoring = resolve_scoring(config, dataset)
    return scoring.metrics[scoring.deciding or DEFAULT_METRICS[dataset.target.task]]
