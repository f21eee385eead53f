"""The rules of the gate.

A rule takes a `GateInput`, and returns a sentence that says why the challenger may not be promoted, or None.
To add one, write its function and list it in `HOLD_RULES` or `REJECT_RULES`, at the end of this file.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..config.promotion import PromotionSettings
from ..errors import format_names
from ..evaluation.metrics import DEFAULT_METRICS
from ..validation.findings import FOLLOWS_TIME, LATE_LABELS
from .anchor import MIN_FALL, ScoreChange, compare_with_record
from .bootstrap import is_below_chance, is_clearly_worse
from .calibration import measure_miscalibration
from .changes.review import DataReview
from .reference import PairedComparison, can_bootstrap, has_same_target
from .version import SCORING_KEYS, VersionRecord, has_same_settings

MAX_GRADUAL_FALL = 0.05  # since an earlier champion
MAX_ADDED_MISCALIBRATION = 0.02
_MAX_LISTED_CHANGES = 6
_REMEDY = "Labels or values may be wrong. Check the data, then use `lafs promote` if it is right."
_MODEL_KEYS = ("model", "model_params", "class_weight", "weight")


@dataclass(frozen=True)
class GateInput(PairedComparison):
    """All that a rule may look at."""

    settings: PromotionSettings
    review: DataReview

    @property
    def margin(self) -> float:
        """The configured margin, or else one that suits the metric."""
        if self.settings.margin is not None:
            return self.settings.margin
        return self.challenger.candidates.metric.default_margin(self.bootstrap.champion)

    @property
    def champion_features(self) -> list[str]:
        return self.champion.record.features if self.champion else []

    @property
    def is_refresh(self) -> bool:
        """Whether the challenger is the champion's model, on the same features, trained on today's table."""
        record = self.challenger.record
        if self.champion is None or set(record.features) != set(self.champion_features):
            return False
        return has_same_settings(record, self.champion.record, _MODEL_KEYS)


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
    for rows in (gate.unseen & gate.scorable, gate.scorable):
        if can_bootstrap(gate.sample, rows) and is_below_chance(gate.sample, predictions, rows):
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
    """A feature that is neither the champion's nor in `keep` must have no leak warning."""
    leaking = _new_features_among(gate, gate.challenger.leaks)
    if not leaking:
        return None
    return (
        f"Newly selected, {format_names(leaking)} may give the target away. Put it in `drop` if it is not "
        "known at prediction time, and in `keep` if it is."
    )


def check_holds_forward(gate: GateInput) -> str | None:
    """A new feature that follows time must not be all that beats chance."""
    for finding in gate.challenger.findings:
        if finding.check == FOLLOWS_TIME and _new_features_among(gate, set(finding.columns)):
            return finding.message
    return None


def check_labels_final(gate: GateInput) -> str | None:
    """Under `on_data_change: hold`, no class may fall away at the end of the table."""
    if gate.settings.on_data_change == "warn":
        return None
    return next((each.message for each in gate.challenger.findings if each.check == LATE_LABELS), None)


def check_data_unchanged(gate: GateInput) -> str | None:
    """Under `on_data_change: hold`, the table must mean what the champion's did."""
    if gate.settings.on_data_change == "warn":
        return None
    return list_changes(gate.review.changes) or None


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


def check_recorded_score(gate: GateInput) -> str | None:
    """The table must be as predictable as it was, unless the challenger has followed a new signal."""
    champion = gate.champion
    if champion is None or gate.champion_predictions is None or gate.settings.on_data_change == "warn":
        return None
    anchors = [(champion.version, champion.record, MIN_FALL)]
    if champion.earlier is not None and set(champion.earlier.record.features) <= set(gate.dataset.names):
        anchors.append((champion.earlier.version, champion.earlier.record, MAX_GRADUAL_FALL))
    for version, record, min_fall in anchors:
        if not _is_comparable(gate, record):
            continue
        reference_score = _score_against(gate, gate.reference.predictions, record)
        if not reference_score.fell(min_fall):
            continue
        challenger_score = _score_against(gate, gate.challenger.candidates.chosen, record)
        has_followed_signal = gate.bootstrap.is_superior() and gate.review.may_signal_have_moved
        if challenger_score.fell(min_fall) and not has_followed_signal:
            fall = f"It scores {challenger_score} of version {version}, and the champion does as badly."
            return f"{fall} {_REMEDY}"
    return None


def check_new_rows_predictable(gate: GateInput) -> str | None:
    """One of the models must predict the new rows, however few, unless their signal has moved."""
    if gate.settings.on_data_change == "warn" or gate.review.may_signal_have_moved:
        return None
    return None if gate.review.collapse is None else f"{gate.review.collapse} {_REMEDY}"


def check_non_inferiority(gate: GateInput) -> str | None:
    """The challenger must be within `margin` of the champion: at its lower bound, unless it is a refresh."""
    margin = gate.margin
    if gate.reference.predictions is None or gate.bootstrap.is_non_inferior(margin):
        return None
    if gate.is_refresh and gate.bootstrap.gain >= -margin:
        return None
    reason = f"It may be worse than the champion by more than the margin of {margin:.3g}."
    if gate.bootstrap.gain >= -margin:
        reason += " More new rows would narrow that doubt, or a wider `margin` would accept it."
    return reason


def check_smaller_if_worse(gate: GateInput) -> str | None:
    """A challenger that scores worse than the champion must have fewer features, or be a refresh."""
    is_smaller = len(gate.challenger.record.features) < len(gate.champion_features)
    if gate.bootstrap.gain < 0 and not is_smaller and not gate.is_refresh:
        return "It scores worse than the champion and has no fewer features."
    return None


def check_prefer_champion(gate: GateInput) -> str | None:
    """Other features must be clearly better than the champion's, unless they are clearly fewer."""
    if not gate.reference.must_be_better:
        return None
    if gate.settings.prefer_champion:
        if gate.bootstrap.is_superior():
            return None
        return "Its features are not clearly better than the champion's, and prefer_champion is set."
    if not gate.bootstrap.is_superior():
        return "Its features differ from the champion's, and are neither clearly better nor clearly fewer."
    # Otherwise the smaller set would be within the margin, and would win the next night.
    if (
        len(gate.challenger.record.features) > len(gate.champion_features)
        and gate.bootstrap.gain <= gate.margin
    ):
        return f"It has more features, and is not better by more than the margin of {gate.margin:.3g}."
    return None


def check_calibration(gate: GateInput) -> str | None:
    """Its probabilities must be about as well calibrated as the champion's, unless classes are weighted."""
    reference = gate.reference
    record = gate.challenger.record
    if (
        gate.dataset.target.task != "classification"
        or reference.predictions is None
        or record.has_class_weights
    ):
        return None
    predictions = gate.challenger.candidates.chosen
    if not is_clearly_worse(gate.sample, "brier", predictions, reference.predictions, reference.rows):
        return None
    target = gate.dataset.target.take(reference.rows)
    weights = None if gate.sample.weights is None else gate.sample.weights[reference.rows]
    own = measure_miscalibration(target, predictions[reference.rows], weights)
    champions = measure_miscalibration(target, reference.predictions[reference.rows], weights)
    if own - champions <= max(MAX_ADDED_MISCALIBRATION, gate.margin):
        return None
    return (
        f"Its probabilities are less well calibrated: that costs {own:.1%} of the base rates' Brier score, "
        f"against the champion's {champions:.1%}."
    )


def list_changes(changes: list[str]) -> str:
    """The first few sentences about the data, and the number of the rest."""
    n_more = len(changes) - _MAX_LISTED_CHANGES
    rest = [f"The warnings list {n_more:,} more."] if n_more > 0 else []
    return " ".join([*changes[:_MAX_LISTED_CHANGES], *rest])


def _new_features_among(gate: GateInput, suspects: set[str]) -> list[str]:
    """The challenger's features among the suspects, but for those that a person has accepted."""
    record = gate.challenger.record
    accepted = {*gate.champion_features, *record.config.get("keep", [])}
    return [name for name in record.features if name in suspects and name not in accepted]


def _is_comparable(gate: GateInput, record: VersionRecord) -> bool:
    """Whether the reference's score today measures what the version's recorded score did."""
    current = gate.challenger.record
    if gate.reference.predictions is None or not has_same_settings(current, record, SCORING_KEYS):
        return False
    # Fewer folds leave a refitted recipe fewer rows to learn from.
    has_fewer_folds = current.config.get("folds", 0) < record.config.get("folds", 0)
    return gate.reference.kind == "unseen rows" or not has_fewer_folds


def _score_against(gate: GateInput, predictions: np.ndarray | None, record: VersionRecord) -> ScoreChange:
    """The score on the compared rows, beside the version's recorded one."""
    assert predictions is not None
    change = compare_with_record(gate.sample, predictions, gate.reference.rows, record)
    metric = DEFAULT_METRICS[gate.dataset.target.task]
    mean_of_folds = gate.challenger.record.scores.get(metric)
    if gate.reference.kind == "unseen rows" or mean_of_folds is None:
        return change
    # A recorded score is a mean over folds. Pooling the folds' predictions can cost a little.
    pooled = gate.sample.scorer(metric, gate.challenger.candidates.chosen, gate.reference.rows)
    return replace(change, now=change.now + max(0.0, mean_of_folds - gate.sample.score([pooled])[0]))


# The data is in doubt, so a person must look. These come first, and every reason is reported.
HOLD_RULES: list[GateRule] = [
    check_same_target,
    check_labels_not_inverted,
    check_champion_compared,
    check_no_new_leak,
    check_holds_forward,
    check_labels_final,
    check_data_unchanged,
]
# The challenger is not good enough. The first reason is reported.
REJECT_RULES: list[GateRule] = [
    check_min_score,
    check_min_stability,
    check_max_k,
    check_above_chance,
    check_recorded_score,
    check_new_rows_predictable,
    check_non_inferiority,
    check_smaller_if_worse,
    check_prefer_champion,
    check_calibration,
]
