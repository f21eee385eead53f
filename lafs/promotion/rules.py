"""What a challenger must show to be promoted. Each function returns the reason why it may not be, or None."""

from ..config.promotion import PromotionSettings
from ..evaluation.metrics import METRIC_LABELS, direction
from .evidence import Evidence
from .version import VersionRecord

# Comparisons are written `not a >= b` so that a figure which could not be measured (NaN) fails.


def missed_floor(challenger: VersionRecord, settings: PromotionSettings) -> str | None:
    metric, k = challenger.metric, len(challenger.features)
    score, stability = challenger.scores[metric], challenger.scores["stability"]
    if settings.min_score is not None and not direction(metric) * (score - settings.min_score) >= 0:
        return (
            f"Its {METRIC_LABELS[metric]} of {score:.4g} does not reach min_score ({settings.min_score:g})."
        )
    # Stability is undefined when every fold keeps every column, which is as stable as can be.
    if settings.min_stability is not None and stability is not None and stability < settings.min_stability:
        return f"Its stability of {stability:.2f} is below min_stability ({settings.min_stability:g})."
    if settings.max_k is not None and k > settings.max_k:
        return f"Its {k} features are more than max_k ({settings.max_k})."
    return None


def no_skill(evidence: Evidence) -> str | None:
    return None if evidence.above_chance_bound > 0 else "It is not clearly better than chance."


def lost_match(evidence: Evidence, margin: float, is_smaller: bool, champion_preferred: bool) -> str | None:
    if not evidence.gain_bound >= -margin:
        reason = f"It may be worse than the champion by more than the margin of {margin:g}."
        if evidence.gain >= -margin:
            reason += " More new rows would narrow that doubt, or a wider `margin` would accept it."
        return reason
    if evidence.gain < 0 and not is_smaller:
        return "It scores worse than the champion and has no fewer features."
    if champion_preferred and not evidence.gain_bound > 0:
        return "Its features are not clearly better than the champion's, and prefer_champion is set."
    return None
