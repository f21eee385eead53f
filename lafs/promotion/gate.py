"""The gate: decides whether a challenger may replace the champion. Its rules are in `rules.py`."""

from dataclasses import asdict, dataclass, replace

import numpy as np

from ..config.promotion import PromotionSettings
from ..data.dataset import Dataset
from ..evaluation.comparison import finite_or_none
from ..validation.findings import Finding
from .bootstrap import Sample, paired_bootstrap
from .changes.review import review_data
from .changes.target import rows_of_common_classes
from .decision import Decision, Outcome, feature_changes
from .known_rows import find_known_rows
from .reference import (
    Challenger,
    Champion,
    PairedComparison,
    Reference,
    Refit,
    choose_reference,
    find_unseen_rows,
    has_same_target,
    predict_with_champion,
)
from .rules import HOLD_RULES, REJECT_RULES, GateInput, list_changes
from .version import has_same_settings
from .walk_forward import walk_forward_folds

_COMPARED_ON = {
    "unseen rows": "{rows:,} rows that the champion never saw",
    "recipe": "{rows:,} rows against the champion's recipe, refitted because too few rows are new to it",
    "features": "{rows:,} rows against the champion's features, refitted because too few rows are new to it",
    "chance": "{rows:,} rows",
}


@dataclass(frozen=True)
class Judgement:
    """The gate's decision, and what it has to say about the data whatever it decided."""

    decision: Decision
    warnings: list[Finding]


def judge(
    dataset: Dataset,
    sample: Sample,
    challenger: Challenger,
    champion: Champion | None,
    settings: PromotionSettings,
    refit: Refit,
) -> Judgement:
    """Compare the challenger with the champion, apply the rules, and return the decision unapplied."""
    paired = _compare(dataset, sample, challenger, champion, settings, refit)
    review = review_data(paired)
    gate = GateInput(**vars(paired), settings=settings, review=review)
    outcome, reason = _apply_rules(gate)
    sentences = [reason, _describe_scores(gate)]
    if review.changes and settings.on_data_change == "warn":
        sentences += ["The data has changed, which on_data_change lets pass.", list_changes(review.changes)]
    figures = {name: finite_or_none(value) for name, value in asdict(gate.bootstrap).items()}
    decision = Decision(
        decision=outcome,
        reason=" ".join([*sentences, *review.remarks]),
        version=challenger.version,
        previous=champion.version if champion else None,
        metric=challenger.record.metric,
        comparison=gate.reference.kind,
        figures={"rows": int(gate.reference.rows.sum()), "margin": finite_or_none(gate.margin), **figures},
        **feature_changes(gate.champion_features, challenger.record.features),
    )
    warnings = [Finding("data_change", "warning", text) for text in (*review.changes, *review.remarks)]
    return Judgement(decision, warnings)


def _compare(
    dataset: Dataset,
    sample: Sample,
    challenger: Challenger,
    champion: Champion | None,
    settings: PromotionSettings,
    refit: Refit,
) -> PairedComparison:
    scorable = rows_of_common_classes(dataset.target)
    tested = challenger.candidates.tested & scorable
    predictions = predict_with_champion(dataset, champion)
    unseen = np.ones(len(dataset), dtype=bool)
    known_rows = None
    reference = Reference("chance", tested)
    if champion is not None and has_same_target(champion.predictor, dataset):
        has_same_id = has_same_settings(challenger.record, champion.record, ["id"])
        known_rows = find_known_rows(champion.summary, dataset, has_same_id)
        unseen = find_unseen_rows(dataset, challenger, champion, known_rows)
        comparable = unseen
        if dataset.gap and dataset.order is not None and champion.rows.latest is not None:
            comparable = unseen & (dataset.order > champion.rows.latest + dataset.gap)
        reference = choose_reference(
            sample, challenger, champion, predictions, tested, comparable, settings, refit
        )
    if reference.kind == "unseen rows":
        challenger = _with_recent_training(dataset, challenger, reference.rows, refit)
    bootstrap = paired_bootstrap(sample, challenger.candidates, reference.predictions, reference.rows)
    return PairedComparison(
        dataset, sample, challenger, champion, predictions, unseen, known_rows, scorable, reference, bootstrap
    )


def _with_recent_training(
    dataset: Dataset, challenger: Challenger, new_rows: np.ndarray, refit: Refit
) -> Challenger:
    """On a time-ordered table, the challenger with the new rows predicted by its recipe, walking forward."""
    folds = walk_forward_folds(dataset, new_rows)
    refitted = refit(challenger.record, folds) if folds else None
    if refitted is None:
        return challenger
    candidates = challenger.candidates
    winner = candidates.winner
    predictions = candidates.chosen.copy()
    predictions[new_rows] = refitted[new_rows]
    alone = replace(
        candidates, ks=[candidates.ks[winner]], scores=candidates.scores[[winner]], predictions=[predictions]
    )
    return replace(challenger, candidates=alone)


def _apply_rules(gate: GateInput) -> tuple[Outcome, str]:
    """The outcome, and the reason for it."""
    reasons_to_hold = []
    for rule in HOLD_RULES:
        if reason := rule(gate):
            reasons_to_hold.append(reason)
    if reasons_to_hold:
        return "held", " ".join([*reasons_to_hold, "Check the data, then use `lafs promote` if it is right."])
    for rule in REJECT_RULES:
        if reason := rule(gate):
            return "rejected", reason
    if gate.settings.manual_approval:
        return "held", "It passed the gate, and manual_approval leaves it for `lafs promote`."
    if gate.champion is None:
        return "promoted", "It beats chance, and there was no champion."
    if gate.is_refresh:
        return "promoted", "It beats chance, and is the champion's model and features on today's data."
    return "promoted", "It beats chance, and is better than the champion or within the margin."


def _describe_scores(gate: GateInput) -> str:
    result = gate.bootstrap
    compared_on = _COMPARED_ON[gate.reference.kind].format(rows=int(gate.reference.rows.sum()))
    label = gate.challenger.candidates.metric.label
    text = f"On {compared_on}: {label} {result.challenger:.4g}"
    if not np.isfinite(result.gain_bound):
        return f"{text}."
    size = f"{abs(result.gain_bound):.3g}"
    bound = f"at worst {size} worse" if result.gain_bound < 0 else f"at least {size} better"
    return f"{text} against {result.champion:.4g}, and {bound} (95%)."
