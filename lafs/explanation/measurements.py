"""Which models to refit for an explanation, and what the refits and the tests of association found."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..data.dataset import Dataset
from ..evaluation.candidates import mean_score
from ..evaluation.comparison import KEPT_LEAD, Comparison
from ..evaluation.cross_validation import CrossValidation
from ..evaluation.rechecks import RecheckOutcome
from ..evaluation.recipe import Selection
from ..evaluation.results import Fold
from ..validation.findings import Finding
from .drop_loss import MAX_FULL_REFIT_CELLS, DropLoss, Refits, estimate_drop_losses
from .near_copies import NearCopies, find_near_copies
from .prices import BundleValue

MAX_MEASURED_FEATURES = 50  # Each costs a model in every fold.
MIN_REFITTED_FEATURES = 3


@dataclass(frozen=True)
class FoldSubset:
    """What one fold selected, and how that bears on the final features."""

    columns: list[str]
    # For each final feature that the fold used: the feature itself, or the near-copies that stood in for it.
    matches: dict[str, list[str]]


@dataclass(frozen=True)
class RefitPlan:
    """The models to train in one fold: on `columns`, and without each entry of `removals`."""

    fold_index: int
    fold: Fold
    columns: list[str]
    removals: dict[str, list[str]]  # by the feature that they measure


@dataclass(frozen=True)
class ExplanationPlan:
    """What is known before any model is trained for the explanation."""

    features: list[str]
    measured: list[str]  # the features that get a drop loss and an effect
    near_copies: NearCopies
    subsets: list[FoldSubset]  # of all folds
    refits: list[RefitPlan]  # of the folds of the first repeat
    minor: list[str] = field(default_factory=list)  # measured features that matter too little for refits

    @property
    def is_slow(self) -> bool:
        """Whether it pays to find the minor features first."""
        cells = max((len(each.fold.train) * len(each.removals) for each in self.refits), default=0)
        return cells > MAX_FULL_REFIT_CELLS and len(self.measured) > 2 * MIN_REFITTED_FEATURES


@dataclass(frozen=True)
class Measurements:
    """The figures by column. `notes` says why some are absent, or do not hold."""

    plan: ExplanationPlan
    q_values: dict[str, float]
    drop_losses: dict[str, DropLoss]
    notes: list[str]
    rechecks: list[RecheckOutcome] = field(default_factory=list)
    bundles: list[BundleValue] = field(default_factory=list)
    if_free: list[str] = field(default_factory=list)  # what the method selects if it ignores the fees
    half_sample: list[str] = field(default_factory=list)  # whether half of a sample chooses as well

    @property
    def findings(self) -> list[Finding]:
        return [recheck.finding for recheck in self.rechecks if recheck.finding]


def plan_explanation(
    dataset: Dataset, cross_validation: CrossValidation, selection: Selection
) -> ExplanationPlan:
    """Match each fold's subset to the final features, and say which models to refit."""
    comparison = cross_validation.comparison
    chosen = comparison.chosen
    names = dataset.features.columns
    features = names[selection.subsets[chosen.size]].tolist()
    measured = features[:MAX_MEASURED_FEATURES] if comparison.beats_chance else []
    near_copies = find_near_copies(dataset.features, features) if features else {}
    subsets = [
        match_subset(names[result.subsets[chosen.size]].tolist(), features, near_copies)
        for result in cross_validation.results[chosen.method]
    ]
    refits = []
    for index, (fold, subset) in enumerate(zip(cross_validation.folds, subsets, strict=True)):
        if fold.repeat == cross_validation.folds[0].repeat:
            removals = {name: subset.matches[name] for name in measured if name in subset.matches}
            refits.append(RefitPlan(index, fold, subset.columns, removals))
    return ExplanationPlan(features, measured, near_copies, subsets, refits)


def without_minor_features(
    dataset: Dataset, comparison: Comparison, plan: ExplanationPlan, fold: Fold, shuffled: Refits
) -> ExplanationPlan:
    """The plan with no refits for a feature whose shuffling costs less than the choice would give up.

    A refit can make up for a feature and a shuffled model cannot, so its drop loss is seldom larger.
    """
    metric = comparison.deciding_metric
    full, *scores = (
        mean_score(dataset, [fold], [each], metric) for each in (shuffled.full, *shuffled.reduced)
    )
    losses = metric.sign * (full - np.array(scores))
    lead = metric.sign * (comparison.chosen.means[metric.name] - comparison.chance)
    limit = np.minimum((1 - KEPT_LEAD) * lead, np.sort(losses)[-MIN_REFITTED_FEATURES])
    minor = [name for name, loss in zip(plan.measured, losses, strict=True) if loss < limit]
    refits = [
        replace(each, removals={name: each.removals[name] for name in each.removals if name not in minor})
        for each in plan.refits
    ]
    return replace(plan, refits=refits, minor=minor)


def match_subset(columns: list[str], features: list[str], near_copies: NearCopies) -> FoldSubset:
    """Match a fold's columns to the final features.

    >>> match_subset(["a", "b2", "z"], ["a", "b", "c"], {"b": [("b2", 0.99)]}).matches
    {'a': ['a'], 'b': ['b2']}
    """
    selected = set(columns)
    others = selected - set(features)
    matches = {}
    for feature in features:
        own = [feature] if feature in selected else []
        stand_ins = [name for name, _ in near_copies.get(feature, []) if name in others]
        if own or stand_ins:
            matches[feature] = own + stand_ins
    return FoldSubset(columns, matches)


def score_refits(
    dataset: Dataset, comparison: Comparison, plan: ExplanationPlan, refits: dict[int, Refits]
) -> dict[str, DropLoss]:
    """The features' drop losses. `refits` has an entry for each fold that had something to remove."""
    return estimate_drop_losses(
        dataset,
        comparison.deciding_metric,
        [name for name in plan.measured if name not in plan.minor],
        folds=[each.fold for each in plan.refits],
        refits=[refits.get(each.fold_index) for each in plan.refits],
        removed=[list(each.removals) for each in plan.refits],
    )
