"""The gate: decides whether a challenger may replace the champion."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ..config.promotion import PromotionSettings
from ..dataset import Dataset
from ..errors import name_some
from ..evaluation.metrics import METRIC_LABELS
from ..predictor import ModelInputError, Predictor, as_number, as_text
from .decision import Decision, Outcome, feature_changes
from .evidence import Contest, Evidence, Sample, has_prediction, is_below_chance, weigh
from .rows import TrainingRows
from .rules import failed_test, missed_floor
from .version import VersionRecord, row_roles

_FEWEST_UNITS = 20  # A bootstrap over fewer groups means little.
_FEWEST_OUTCOMES = 10  # events, or rows outside the largest class
_COMPARED_ON = {
    "unseen rows": "{rows:,} rows that the champion never saw",
    "recipe": "{rows:,} rows against the champion's recipe, refitted because too few rows are new to it",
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


def judge(
    dataset: Dataset,
    sample: Sample,
    challenger: Challenger,
    champion: Champion | None,
    settings: PromotionSettings,
    refit_recipe: Callable[[VersionRecord], np.ndarray | None],
) -> Decision:
    """`refit_recipe` gives the out-of-fold predictions of the champion's recipe, or None if that fails."""
    record, rows = challenger.record, challenger.contest.tested
    changes = feature_changes(champion.record.features if champion else [], record.features)
    alarms, rival, kind = [], None, "chance"
    if leaking := [name for name in changes["added"] if name in challenger.leaks]:
        alarms.append(f"Newly selected, {name_some(leaking)} may give the target away.")
    if champion and not _predicts_the_same(champion.predictor, dataset):
        alarms.append("The task or the labels are not those of the champion.")
    elif champion:
        rival = _predict(champion.predictor, dataset)
        unseen = champion.rows.unseen(dataset, row_roles(record.config))
        # Remembered rows can only help the champion, so they cause no false alarm here.
        checked = [mask for mask in (unseen, np.ones_like(unseen)) if _is_enough(sample, mask, 0)]
        if rival is not None and any(is_below_chance(sample, rival, mask) for mask in checked):
            alarms.append("The champion scores clearly below chance, so the labels may be inverted.")
        if rival is not None and _is_enough(sample, rows & unseen, settings.min_unseen_rows):
            rows, kind = rows & unseen, "unseen rows"
        elif (rival := refit_recipe(champion.record)) is not None:
            rows, kind = rows & has_prediction(rival), "recipe"
        else:
            alarms.append("Too few rows are new to the champion, and its recipe could not be refitted.")

    evidence = weigh(sample, challenger.contest, rival, rows)
    rival_features = champion.record.features if champion and rival is not None else None
    objection = missed_floor(record, settings) or failed_test(
        evidence, record.features, rival_features, settings
    )
    outcome, reason = _conclude(alarms, objection, champion is None, settings)
    figures: dict[str, Any] = {
        "rows": int(rows.sum()),
        "margin": settings.margin,
        **{key: value if np.isfinite(value) else None for key, value in asdict(evidence).items()},
    }
    reason = f"{reason} {_describe(evidence, record.metric, _COMPARED_ON[kind].format_map(figures))}"
    previous = champion.version if champion else None
    return Decision(
        outcome,
        reason,
        challenger.version,
        previous,
        metric=record.metric,
        comparison=kind,
        figures=figures,
        **changes,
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
        text += f" against {evidence.champion:.4g}, a gain of at least {evidence.gain_bound:+.3g} (95%)"
    return f"{text}."


def _label(value: Any) -> Any:
    """Under this key, True, "yes" and 1 are one class."""
    number = as_number(text := as_text(value))
    return text.casefold() if np.isnan(number) else number


def _class_matches(predictor: Predictor, dataset: Dataset) -> np.ndarray:
    """(the champion's classes, the table's classes), 1 where they are the same."""
    assert dataset.target.classes is not None
    old, new = predictor.classes, dataset.target.classes.tolist()
    if list(map(as_text, old)) == list(map(as_text, new)):
        return np.eye(len(new))
    return np.array([[_label(a) == _label(b) for b in new] for a in old], dtype=float)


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
    if len(target) < fewest_rows or units < _FEWEST_UNITS:
        return False
    commonest = np.unique(target.values, return_counts=True)[1].max()
    return (len(target) - commonest if target.event is None else target.event.sum()) >= _FEWEST_OUTCOMES
