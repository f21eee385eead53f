"""What steers the annealing besides the inputs: the first attention, the targets, and other evidence.

Shapes: n rows, s features, q column groups.
"""

from dataclasses import dataclass

import numpy as np

from ..data.problem import Problem
from ..data.responses import weights_of
from .column_groups import ColumnGroups
from .inputs import Inputs
from .objectives import Classification, Objective, PointwiseObjective
from .rows import strata_of
from .settings import Settings
from .survey import Survey
from .teacher import teach

FACTOR_LOGIT = 1.0  # the first attention logit of a group in a product; the others start at 0 or below
MAX_TEACHER_ROWS = 20_000  # with more rows, the target's noise averages out by itself
MAX_TEACHER_FEATURES = 200  # for its trees


@dataclass(frozen=True)
class Guidance:
    """For the groups of the shortlist."""

    logits: np.ndarray  # of the first attention
    bonus: np.ndarray  # added to the saliency of a preferred group; infinite for a forced one
    prior: np.ndarray  # evidence from outside the network; added as far as the group is not redundant
    objective: Objective
    weights: np.ndarray  # (n,) how often each row is drawn


def guide(
    problem: Problem,
    groups: ColumnGroups,
    survey: Survey,
    chosen: np.ndarray,
    inputs: Inputs,
    objective: Objective,
    settings: Settings,
    rng: np.random.Generator,
) -> Guidance:
    """Return the guidance for the `chosen` (q,) groups."""
    weights = weights_of(problem)
    # Saliencies that differ by less than this are level, and other evidence decides between them.
    standard_error = np.sqrt(np.mean(survey.scan.residuals**2) / len(weights))
    bonus = settings.preference_bonus * standard_error * groups.preferred
    bonus[groups.forced] = np.inf
    prior = settings.relevance_prior * standard_error * np.log(survey.relevance)

    wants_teacher = settings.tree_repeats > 0 and len(weights) <= MAX_TEACHER_ROWS
    if wants_teacher and isinstance(objective, PointwiseObjective):
        features = np.flatnonzero(chosen[groups.of_feature])
        features = features[
            np.argsort(-survey.curves.relevance[features], kind="stable")[:MAX_TEACHER_FEATURES]
        ]
        levels = groups.features.levels[features]
        teacher = teach(levels, inputs, objective, strata_of(problem.target), weights, settings, rng)
        objective = objective.with_targets(teacher.targets)
        explained = np.bincount(groups.of_feature[features], teacher.explained, len(groups))
        prior += settings.tree_prior * teacher.influence * np.sqrt(explained)
    if isinstance(objective, Classification):
        objective, weights = objective.rebalanced(weights, settings.class_balance)

    logits = settings.attention_prior * _prior_logits(groups, survey, len(weights))
    return Guidance(logits[chosen], bonus[chosen], prior[chosen], objective, weights)


def _prior_logits(groups: ColumnGroups, survey: Survey, n_rows: int) -> np.ndarray:
    """With far more groups than rows the network would fit noise first, so relevance sets the attention."""
    strength = (len(groups) / (len(groups) + n_rows)) ** 2
    logits = strength * np.log(survey.relevance / survey.relevance.max())
    logits[groups.forced | groups.preferred] = 0
    logits[survey.is_factor] = FACTOR_LOGIT
    return logits
