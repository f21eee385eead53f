"""Minimum redundancy, maximum relevance (Peng, Long and Ding 2005)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..data.problem import Problem, Ranking
from ..data.responses import response, weights_of
from .base import RankingSelector
from .checks import Check, one_of
from .design import best_of_inputs, build_design, by_first_input
from .docstrings import fill_docstring
from .information import DiscreteTable, bin_count, mutual_information

MIN_REDUNDANCY = 0.001  # keeps the quotient finite


@fill_docstring
@dataclass(eq=False, repr=False, kw_only=True)
class MRMRSelector(RankingSelector):
    """Select columns by minimum redundancy and maximum relevance. This is the method `mrmr`.

    It greedily picks columns that say much about the target and little about the earlier picks.
    The importances are relevance alone, so they need not fall along the ranking.

    Parameters
    ----------
    {shared_parameters}
    criterion : {"mid", "miq", "fcq"}, default="mid"
        "mid" is the mutual information with the target less the mean with the earlier picks, and "miq" is
        their quotient. "fcq" is the F statistic over the mean absolute correlation with the earlier picks.

    Attributes
    ----------
    {shared_attributes}

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(200, 5))
    >>> MRMRSelector(k=1, random_state=0).fit(X, X[:, 3] > 0).get_support(indices=True)
    array([3])
    """

    criterion: str = "mid"

    _parameter_checks: ClassVar[dict[str, Check]] = {
        **RankingSelector._parameter_checks,
        "criterion": one_of("mid", "miq", "fcq"),
    }

    def _rank(self, problem: Problem) -> Ranking:
        if self.criterion == "fcq":
            return _rank_by_correlation(problem)
        table = DiscreteTable(problem, bin_count(len(problem.target)))
        relevance = table.relevance()
        codes = table.codes
        order = _greedy_order(
            problem,
            np.arange(len(codes)),
            relevance,
            lambda pick: mutual_information(codes, codes[pick], problem.weights),
            quotient=self.criterion == "miq",
        )
        return Ranking(order, relevance.clip(0))


def _rank_by_correlation(problem: Problem) -> Ranking:
    design = build_design(problem)
    inputs = design.inputs.astype(float)
    weights = weights_of(problem) / len(problem.target)
    inputs /= np.sqrt(np.maximum(inputs**2 @ weights, 1e-30))[:, None]
    if problem.target.task == "classification":
        in_class = (problem.target.values[:, None] == np.unique(problem.target.values)) * weights[:, None]
        r_squared = ((inputs @ in_class) ** 2 / in_class.sum(axis=0)).sum(axis=1)
    else:
        r_squared = (inputs @ (weights * response(problem))) ** 2
    relevance = r_squared / np.maximum(1 - r_squared, 1e-12)  # F, up to a factor that all columns share
    order = _greedy_order(
        problem,
        design.owner,
        relevance,
        lambda pick: np.abs(inputs @ (weights * inputs[pick])),
        quotient=True,
    )
    return Ranking(order, best_of_inputs(relevance, design.owner))


def _greedy_order(
    problem: Problem,
    owner: np.ndarray,
    relevance: np.ndarray,
    redundancy_with: Callable[[int], np.ndarray],
    quotient: bool,
) -> np.ndarray:
    """Return the columns in the order of picking. After the k-th, they follow the last round's scores."""
    total_redundancy = np.zeros(len(owner))
    scores = relevance
    unpicked = np.ones(len(owner), bool)
    forced = problem.forced[owner]
    # Without this, the difference ranks a constant above a relevant column that overlaps with the picks.
    relevant = relevance > 0
    picks: list[int] = []
    while len(picks) < problem.k:
        for pool in (forced, relevant, unpicked):
            candidates = np.flatnonzero(unpicked & pool)
            if len(candidates):
                break
        pick = int(candidates[np.argmax(scores[candidates])])
        picks.append(pick)
        unpicked[owner == owner[pick]] = False
        redundancy = redundancy_with(pick)
        total_redundancy += np.maximum(redundancy, MIN_REDUNDANCY) if quotient else redundancy
        mean_redundancy = total_redundancy / len(picks)
        scores = relevance / mean_redundancy if quotient else relevance - mean_redundancy
    rest = np.lexsort((-scores, ~relevant))
    return by_first_input(np.concatenate([picks, rest]), owner)
