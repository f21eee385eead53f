"""The rules of the gate.

A rule takes a `GateInput`, and returns a sentence that says why the challenger may not be promoted, or None.
To add one, write its function and list it in `HOLD_RULES` or `REJECT_RULES`, at the end of this file.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..config.promotion import PromotionSettings
from ..data.dataset import Dataset
from ..errors import format_names
from .bootstrap import BootstrapResult, Sample, is_below_chance
from .reference import Challenger, Champion, ChampionPredictions, Reference, can_bootstrap, has_same_target


@dataclass(frozen=True)
class GateInput:
    """All that a rule may look at."""

    dataset: Dataset  # the table that the challenger was trained on
    sample: Sample
    settings: PromotionSettings
    challenger: Challenger
    champion: Champion | None
    champion_predictions: ChampionPredictions | None  # None if its model cannot score this table
    reference: Reference
    bootstrap: BootstrapResult  # the challenger against the reference

    @property
    def margin(self) -> float:
        """The configured margin, or else one that suits the metric."""
        if self.settings.margin is not None:
            return self.settings.margin
        return self.challenger.candidates.metric.default_margin(self.bootstrap.champion)

    @property
    def champion_features(self) -> list[str]:
        return self.champion.record.features if self.champion else []


GateRule = Callable[[GateInput], str | None]


def check_same_target(gate: GateInput) -> str | None:
    """The table must have the champion's task and labels."""
    if gate.champion is None or has_same_target(gate.champion.predictor, gate.dataset):
        return None
    return "The task or the labels are not those of the champion."


def check_labels_not_inverted(gate: GateInput) -> str | None:
    """The champion must not rank the new rows, or the whole table, backwards."""
    predictions = gate.champion_predictions
    if predictions is None:
        return None
    # Its training rows can only help the champion, so they cause no false alarm here.
    all_rows = np.ones_like(predictions.unseen)
    for rows in (predictions.unseen, all_rows):
        if can_bootstrap(gate.sample, rows) and is_below_chance(gate.sample, predictions.values, rows):
            return "The champion scores clearly below chance, so the labels may be inverted."
    return None


def check_champion_compared(gate: GateInput) -> str | None:
    """A champion of the same target must have been compared, on new rows or by its recipe."""
    if gate.champion is None or gate.reference.predictions is not None:
        return None
    if not has_same_target(gate.champion.predictor, gate.dataset):
        return None  # `check_same_target` gives the reason.
    return "Too few rows are new to the champion, and its recipe could not be refitted."


def check_no_new_leak(gate: GateInput) -> str | None:
    """A feature that the champion lacks must have no leak warning."""
    new_leaks = gate.challenger.leaks - set(gate.champion_features)
    leaking = [name for name in gate.challenger.record.features if name in new_leaks]
    if not leaking:
        return None
    return f"Newly selected, {format_names(leaking)} may give the target away."


def check_min_score(gate: GateInput) -> str | None:
    """The cross-validated score must reach `min_score`."""
    record = gate.challenger.record
    metric = gate.challenger.candidates.metric
    score = record.scores[record.metric]
    min_score = gate.settings.min_score
    if min_score is None or metric.sign * (score - min_score) >= 0:
        return None
    return f"Its {metric.label} of {score:.4g} does not reach min_score ({min_score:g})."


def check_min_stability(gate: GateInput) -> str | None:
    """The stability across folds must reach `min_stability`."""
    stability = gate.challenger.record.scores["stability"]
    min_stability = gate.settings.min_stability
    # Stability is undefined when every fold keeps every column, which is as stable as can be.
    if min_stability is None or stability is None or stability >= min_stability:
        return None
    return f"Its stability of {stability:.2f} is below min_stability ({min_stability:g})."


def check_max_k(gate: GateInput) -> str | None:
    """There must be no more features than `max_k`."""
    k = len(gate.challenger.record.features)
    max_k = gate.settings.max_k
    if max_k is None or k <= max_k:
        return None
    return f"Its {k} features are more than max_k ({max_k})."


def check_above_chance(gate: GateInput) -> str | None:
    """The lower bound of the score must be above chance."""
    if gate.bootstrap.is_above_chance():
        return None
    return "It is not clearly better than chance."


def check_non_inferiority(gate: GateInput) -> str | None:
    """At its lower bound, the challenger must be within `margin` of the champion."""
    margin = gate.margin
    if gate.reference.predictions is None or gate.bootstrap.is_non_inferior(margin):
        return None
    reason = f"It may be worse than the champion by more than the margin of {margin:.3g}."
    if gate.bootstrap.gain >= -margin:
        reason += " More new rows would narrow that doubt, or a wider `margin` would accept it."
    return reason


def check_smaller_if_worse(gate: GateInput) -> str | None:
    """A challenger that scores worse than the champion must have fewer features."""
    is_smaller = len(gate.challenger.record.features) < len(gate.champion_features)
    if gate.bootstrap.gain < 0 and not is_smaller:
        return "It scores worse than the champion and has no fewer features."
    return None


def check_prefer_champion(gate: GateInput) -> str | None:
    """With `prefer_champion`, other features must be clearly better than the champion's."""
    if gate.reference.is_preferred and not gate.bootstrap.is_superior():
        return "Its features are not clearly better than the champion's, and prefer_champion is set."
    return None


# The data is in doubt, so a person must look. These come first, and every reason is reported.
HOLD_RULES: list[GateRule] = [
    check_same_target,
    check_labels_not_inverted,
    check_champion_compared,
    check_no_new_leak,
]
# The challenger is not good enough. The first reason is reported.
REJECT_RULES: list[GateRule] = [
    check_min_score,
    check_min_stability,
    check_max_k,
    check_above_chance,
    check_non_inferiority,
    check_smaller_if_worse,
    check_prefer_champion,
]
