"""The gate: decides whether a challenger may replace the champion. Its rules are in `rules.py`."""

from dataclasses import asdict

import numpy as np

from ..config.promotion import PromotionSettings
from ..data.dataset import Dataset
from ..evaluation.comparison import finite_or_none
from .bootstrap import Sample, paired_bootstrap
from .decision import Decision, Outcome, feature_changes
from .reference import Challenger, Champion, Refit, choose_reference, predict_with_champion
from .rules import HOLD_RULES, REJECT_RULES, GateInput

_COMPARED_ON = {
    "unseen rows": "{rows:,} rows that the champion never saw",
    "recipe": "{rows:,} rows against the champion's recipe, refitted because too few rows are new to it",
    "features": "{rows:,} rows against the champion's features, refitted because too few rows are new to it",
    "chance": "{rows:,} rows",
}


def judge(
    dataset: Dataset,
    sample: Sample,
    challenger: Challenger,
    champion: Champion | None,
    settings: PromotionSettings,
    refit: Refit,
) -> Decision:
    """Compare the challenger with the champion, apply the rules, and return the decision unapplied."""
    predictions = predict_with_champion(dataset, challenger, champion)
    reference = choose_reference(dataset, sample, challenger, champion, predictions, settings, refit)
    bootstrap = paired_bootstrap(sample, challenger.candidates, reference.predictions, reference.rows)
    gate = GateInput(dataset, sample, settings, challenger, champion, predictions, reference, bootstrap)
    outcome, reason = _apply_rules(gate)
    figures = {name: finite_or_none(value) for name, value in asdict(bootstrap).items()}
    return Decision(
        decision=outcome,
        reason=f"{reason} {_describe_scores(gate)}",
        version=challenger.version,
        previous=champion.version if champion else None,
        metric=challenger.record.metric,
        comparison=reference.kind,
        figures={"rows": int(reference.rows.sum()), "margin": finite_or_none(gate.margin), **figures},
        **feature_changes(gate.champion_features, challenger.record.features),
    )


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
