"""The gate: decides whether a challenger may replace the champion."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field

import numpy as np

from ..config.promotion import PromotionSettings
from ..data.dataset import Dataset
from ..data.values import as_text
from ..errors import format_names
from ..evaluation.metrics import METRIC_LABELS
from ..models.predictor import ModelInputError, Predictor
from .decision import Decision, Outcome, feature_changes
from .evidence import Contest, Evidence, Sample, has_prediction, is_below_chance, weigh
from .rows import TrainingRows
from .rules import lost_match, missed_floor, no_skill
from .version import VersionRecord, row_roles

_MIN_UNITS = 20  # A bootstrap over fewer groups means little.
_MIN_OUTCOMES = 10  # events, or rows outside the largest class
_COMPARED_ON = {
    "unseen rows": "{rows:,} rows that the champion never saw",
    "recipe": "{rows:,} rows against the champion's recipe, refitted because too few rows are new to it",
    "features": "{rows:,} rows against the champion's features, refitted because too few rows are new to it",
    "chance": "{rows:,} rows",
}


@dataclass(frozen=True)
class Challenger:
    version: int
    record: VersionRecord
    contest: Contest
    leaks: set[str]  # the columns with a leak warning


@dataclass(frozen=True)
class Champion:
    version: int
    record: VersionRecord
    predictor: Predictor
    rows: TrainingRows


# The out-of-fold predictions of a version's recipe on the challenger's folds, or None if the recipe fails.
Refit = Callable[[VersionRecord], np.ndarray | None]


@dataclass
class _Match:
    """What the challenger is compared with, and on which rows."""

    rows: np.ndarray
    comparison: str = "chance"
    predictions: np.ndarray | None = None
    preferred: bool = False  # whether the challenger must be clearly better
    alarms: list[str] = field(default_factory=list)


def judge(
    dataset: Dataset,
    sample: Sample,
    challenger: Challenger,
    champion: Champion | None,
    settings: PromotionSettings,
    refit: Refit,
) -> Decision:
    record, old = challenger.record, champion.record.features if champion else []
    changes = feature_changes(old, record.features)
    match = _Match(challenger.contest.tested)
    if champion:
        match = _arrange(dataset, sample, challenger, champion, settings, refit)
    if leaking := [name for name in changes["added"] if name in challenger.leaks]:
        match.alarms.append(f"Newly selected, {format_names(leaking)} may give the target away.")

    evidence = weigh(sample, challenger.contest, match.predictions, match.rows)
    objection = missed_floor(record, settings) or no_skill(evidence)
    if match.predictions is not None:
        is_smaller = len(record.features) < len(old)
        objection = objection or lost_match(evidence, settings.margin, is_smaller, match.preferred)
    outcome, reason = _conclude(match.alarms, objection, champion is None, settings)
    measured = {key: value if np.isfinite(value) else None for key, value in asdict(evidence).items()}
    rows = int(match.rows.sum())
    return Decision(
        outcome,
        f"{reason} {_describe(evidence, record.metric, _COMPARED_ON[match.comparison].format(rows=rows))}",
        challenger.version,
        champion.version if champion else None,
        metric=record.metric,
        comparison=match.comparison,
        figures={"rows": rows, "margin": settings.margin, **measured},
        **changes,
    )


def _arrange(
    dataset: Dataset,
    sample: Sample,
    challenger: Challenger,
    champion: Champion,
    settings: PromotionSettings,
    refit: Refit,
) -> _Match:
    tested, alarms, record = challenger.contest.tested, [], champion.record
    if not _predicts_the_same(champion.predictor, dataset):
        return _Match(tested, alarms=["The task or the labels are not those of the champion."])
    preferred = False
    if (scores := _predict(champion.predictor, dataset)) is not None:
        preferred = settings.prefer_champion and set(record.features) != set(challenger.record.features)
        unseen = champion.rows.unseen(dataset, row_roles(challenger.record.config))
        # Remembered rows can only help the champion, so they cause no false alarm here.
        checked = [rows for rows in (unseen, np.ones_like(unseen)) if _is_enough(sample, rows, 0)]
        if any(is_below_chance(sample, scores, rows) for rows in checked):
            alarms.append("The champion scores clearly below chance, so the labels may be inverted.")
        if _is_enough(sample, tested & unseen, settings.min_unseen_rows):
            return _Match(tested & unseen, "unseen rows", scores, preferred, alarms)
    # Its recipe may well pick the challenger's features, and would then say nothing about its own.
    if (scores := refit(record.with_features_forced() if preferred else record)) is None:
        alarms.append("Too few rows are new to the champion, and its recipe could not be refitted.")
        return _Match(tested, alarms=alarms)
    return _Match(
        tested & has_prediction(scores), "features" if preferred else "recipe", scores, preferred, alarms
    )


def _conclude(
    alarms: list[str], objection: str | None, is_first: bool, settings: PromotionSettings
) -> tuple[Outcome, str]:
    if alarms:
        return "held", " ".join([*alarms, "Check the data, then use `lafs promote` if it is right."])
    if objection:
        return "rejected", objection
    if settings.manual_approval:
        return "held", "It passed the gate, and manual_approval leaves it for `lafs promote`."
    if is_first:
        return "promoted", "It beats chance, and there was no champion."
    return "promoted", "It beats chance, and is better than the champion or within the margin."


def _describe(evidence: Evidence, metric: str, where: str) -> str:
    text = f"On {where}: {METRIC_LABELS[metric]} {evidence.challenger:.4g}"
    if np.isfinite(evidence.gain_bound):
        bound = "at worst {:.3g} worse" if evidence.gain_bound < 0 else "at least {:.3g} better"
        text += f" against {evidence.champion:.4g}, and {bound.format(abs(evidence.gain_bound))} (95%)"
    return f"{text}."


def _class_matches(predictor: Predictor, dataset: Dataset) -> np.ndarray:
    """(the champion's classes, the table's classes), 1 where they are the same."""
    assert dataset.target.classes is not None
    old, new = (
        np.array([as_text(c) for c in labels]) for labels in (predictor.classes, dataset.target.classes)
    )
    return (old[:, None] == new).astype(float)


def _predicts_the_same(predictor: Predictor, dataset: Dataset) -> bool:
    if predictor.task != dataset.target.task:
        return False
    return not predictor.classes or _class_matches(predictor, dataset).sum() >= 2


def _predict(predictor: Predictor, dataset: Dataset) -> np.ndarray | None:
    """The champion's scores for the table's classes, or None if it cannot read the table."""
    try:
        scores = predictor.scores(dataset.features)
    except ModelInputError:
        return None
    return scores @ _class_matches(predictor, dataset) if predictor.classes else scores


def _is_enough(sample: Sample, rows: np.ndarray, fewest_rows: int) -> bool:
    target = sample.target.take(rows)
    units = len(target) if sample.units is None else len(np.unique(sample.units[rows]))
    if len(target) < fewest_rows or units < _MIN_UNITS:
        return False
    commonest = np.unique(target.values, return_counts=True)[1].max()
    return (len(target) - commonest if target.event is None else target.event.sum()) >= _MIN_OUTCOMES
