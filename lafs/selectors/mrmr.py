"""Minimum redundancy, maximum relevance (Peng, Long and Ding 2005)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..data.problem import Problem, Ranking
from ..data.responses import response, weights_of
from ..errors import check_choice
from .base import RankingSelector
from .design import best_of_inputs, build_design, by_first_input
from .information import DiscreteTable, bin_count, mutual_information

MIN_REDUNDANCY = 0.001


@dataclass(eq=False, repr=False, kw_only=True)
class MRMRSelector(RankingSelector):
    """Greedily picks columns that say much about the target and little about the earlier picks.

    `criterion` is "mid" (mutual information less the mean with the picks), "miq" (their quotient) or "fcq"
    (the F statistic over the mean absolute correlation). `RankingSelector` describes the other parameters.
    """

    criterion: str = "mid"

    def _rank(self, problem: Problem) -> Ranking:
        check_choice("criterion", self.criterion, ("mid", "miq", "fcq"))
        if self.criterion == "fcq":
            return _rank_by_correlation(problem)
        table = DiscreteTable(problem, bin_count(len(problem.target)))
        relevance, codes = table.relevance(), table.codes
        order = _pick(
            problem,
            np.arange(len(codes)),
            relevance,
            lambda pick: mutual_information(codes, codes[pick], problem.weights),
            quotient=self.criterion == "miq",
        )
        return Ranking(order, relevance.clip(0))


def _rank_by_correlation(problem: Problem) -> Ranking:
    design = build_design(problem)
    inputs, shares = design.inputs.astype(float), weights_of(problem) / len(problem.target)
    inputs /= np.sqrt(np.maximum(inputs**2 @ shares, 1e-30))[:, None]
    if problem.target.task == "classification":
        in_class = (problem.target.values[:, None] == np.unique(problem.target.values)) * shares[:, None]
        explained = ((inputs @ in_class) ** 2 / in_class.sum(axis=0)).sum(axis=1)
    else:
        explained = (inputs @ (shares * response(problem))) ** 2
    relevance = explained / np.maximum(1 - explained, 1e-12)  # F, up to a factor that all columns share
    order = _pick(
        problem, design.owner, relevance, lambda pick: np.abs(inputs @ (shares * inputs[pick])), quotient=True
    )
    return Ranking(order, best_of_inputs(relevance, design.owner))


def _pick(
    problem: Problem,
    owner: np.ndarray,
    relevance: np.ndarray,
    redundancy_with: Callable[[int], np.ndarray],
    quotient: bool,
) -> np.ndarray:
    """The columns in the order of picking. Those after the k-th follow in the order of the last round."""
    total, merit = np.zeros(len(owner)), relevance
    waiting, forced, picks = np.ones(len(owner), bool), problem.forced[owner], list[int]()
    # Without this, the difference prefers a constant to a useful column that overlaps with the picks.
    useful = relevance > 0
    while len(picks) < problem.k:
        pool = next(np.flatnonzero(waiting & m) for m in (forced, useful, waiting) if (waiting & m).any())
        picks.append(int(pool[np.argmax(merit[pool])]))
        waiting[owner == owner[picks[-1]]] = False
        redundancy = redundancy_with(picks[-1])
        total += np.maximum(redundancy, MIN_REDUNDANCY) if quotient else redundancy
        merit = relevance / (total / len(picks)) if quotient else relevance - total / len(picks)
    return by_first_input(np.concatenate([picks, np.lexsort((-merit, ~useful))]), owner)
