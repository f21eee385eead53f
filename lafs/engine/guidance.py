"""What steers the annealing besides the inputs: the first attention, the targets, and other evidence.

Shapes: n rows, s sources, q units.
"""

from dataclasses import dataclass

import numpy as np

from ..data.problem import Problem
from ..data.responses import weights_of
from .inputs import Inputs
from .objectives import Classification, Objective, PointwiseObjective
from .rows import strata_of
from .settings import Settings
from .survey import Survey
from .teacher import teach
from .units import Units

FACTOR_LOGIT = 1.0  # the first attention logit of a unit in a product; the others start at 0 or below
MAX_TEACHER_ROWS = 20_000  # with more rows, the target's noise averages out by itself
MAX_TEACHER_SOURCES = 200  # for its trees


@dataclass(frozen=True)
class Guidance:
    """For the units of the shortlist."""

    logits: np.ndarray  # of the first attention
    bonus: np.ndarray  # added to the saliency of a preferred unit; infinite for a forced one
    credit: np.ndarray  # for other evidence; added as far as the unit is not redundant
    objective: Objective
    weights: np.ndarray  # (n,) how often each row is drawn


def guide(
    problem: Problem,
    units: Units,
    survey: Survey,
    chosen: np.ndarray,
    inputs: Inputs,
    objective: Objective,
    settings: Settings,
    rng: np.random.Generator,
) -> Guidance:
    """Return the guidance for the `chosen` (q,) units."""
    weights = weights_of(problem)
    # Saliencies that differ by less than this are level, and other evidence decides between them.
    standard_error = np.sqrt(np.mean(survey.scan.residuals**2) / len(weights))
    bonus = settings.preference_bonus * standard_error * units.preferred
    bonus[units.forced] = np.inf
    credit = settings.relevance_credit * standard_error * np.log(survey.relevance)

    wants_teacher = settings.tree_repeats > 0 and len(weights) <= MAX_TEACHER_ROWS
    if wants_teacher and isinstance(objective, PointwiseObjective):
        sources = np.flatnonzero(chosen[units.of_source])
        sources = sources[np.argsort(-survey.curves.relevance[sources], kind="stable")[:MAX_TEACHER_SOURCES]]
        levels = units.sources.levels[sources]
        lesson = teach(levels, inputs, objective, strata_of(problem.target), weights, settings, rng)
        objective = objective.with_targets(lesson.targets)
        explained = np.bincount(units.of_source[sources], lesson.explained, len(units))
        credit += settings.tree_credit * lesson.influence * np.sqrt(explained)
    if isinstance(objective, Classification):
        objective, weights = objective.rebalanced(weights, settings.class_balance)

    logits = settings.prior * _prior_logits(units, survey, len(weights))
    return Guidance(logits[chosen], bonus[chosen], credit[chosen], objective, weights)


def _prior_logits(units: Units, survey: Survey, n_rows: int) -> np.ndarray:
    """With far more units than rows the network would fit noise first, so relevance sets the attention."""
    strength = (len(units) / (len(units) + n_rows)) ** 2
    logits = strength * np.log(survey.relevance / survey.relevance.max())
    logits[units.forced | units.preferred] = 0
    logits[survey.is_factor] = FACTOR_LOGIT
    return logits
