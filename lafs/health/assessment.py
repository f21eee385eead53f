"""A version's status on some rows: broken, degraded, drifted or ok, whichever applies first.

Defects and the score are judged on the latest one, two, four and so on periods, so that a long healthy
past does not hide what began yesterday.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from ..errors import format_names
from ..evaluation.backtest import CLEAR_Z
from ..evaluation.verdict import format_score
from ..monitoring.defects import MIN_ROWS, Defect, find_defects
from ..monitoring.drift import Drift, measure_drift
from ..monitoring.effects import usual_spread
from .labels import describe_changed_past, describe_miscoded_labels, describe_missing_outcomes
from .periods import format_time, latest_windows, split_into_periods
from .rows import MonitoredRows, MonitoredVersion
from .scores import (
    Recorded,
    Score,
    only_varies_less,
    recorded_score,
    score_rows,
    spread_between,
    standardised_loss,
)

Status = Literal["ok", "drifted", "degraded", "broken"]

MIN_DRIFT = 0.2  # of the predictions, as a multiple of their usual spread
_LATEST_SHARE = 0.25  # of the rows, in which drift that is new still counts
_MAX_NAMED = 3


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """What `MonitorResult` and the report show."""

    status: Status
    findings: list[str]  # what happened
    remedy: str  # what production runs, and what to do
    new_rows: int
    columns: pd.DataFrame
    periods: pd.DataFrame
    shifts: pd.DataFrame  # (features, periods)
    prediction_drift: float
    drift_rows: str  # which rows it and `columns` describe
    prediction_label: str  # what `mean_prediction` is the mean of
    recorded: Recorded
    score: Score
    notes: list[str]

    @property
    def reason(self) -> str:
        return " ".join([*self.findings, self.remedy])


def assess(version: MonitoredVersion, rows: MonitoredRows) -> Assessment:
    """Judge the new rows or, if there are hardly any, all rows."""
    view = _Periods(version, rows)
    recorded = recorded_score(version, rows.dataset)
    numbers = range(view.n_periods)
    scores = [view.score(view.periods == number, recorded) for number in numbers]
    drifts = [view.drift(view.periods == number) for number in numbers]
    defect_start, defects = view.defects()
    drift_start, drift = (
        (defect_start, view.drift(view.since(defect_start))) if defects else view.main_drift()
    )
    columns = _describe_columns(version, drift, defects, view.spread)
    overall = view.score(view.since(0), recorded)

    broken = [defect.message for defect in defects[:_MAX_NAMED]]
    if others := [defect.column for defect in defects[_MAX_NAMED:]]:
        broken.append(f"Also check {format_names(others)}.")
    if broken:
        broken.insert(0, f"{view.name(defect_start).capitalize()} are broken.")
    label_problems = view.latest_finding(partial(describe_miscoded_labels, version, rows))
    label_problems += filter(None, [describe_changed_past(version, rows)])
    fall = _describe_fall(view, recorded, spread_between(scores))
    missing = view.latest_finding(
        partial(describe_missing_outcomes, version, rows, predictions=view.predictions)
    )
    moved = _describe_drift(view, drift_start, drift, columns)
    as_recorded = [] if fall else [_describe_score(view, recorded, overall), *_describe_dip(recorded, scores)]
    status: Status
    # Outcomes are also missing where a changed world has left the model behind, and then its score falls.
    if broken or label_problems or (missing and not fall):
        status, findings = "broken", [*broken, *(label_problems or missing), *fall]
    elif fall:
        status, findings = "degraded", [*fall, *missing, *moved]
    elif moved:
        status, findings = "drifted", [*moved, *as_recorded]
    else:
        fine = f"{view.name(0).capitalize()} have no defect, and no drift that shifts the predictions."
        status, findings = "ok", [fine, *as_recorded]

    bounds = [each.interval(recorded.metric) for each in scores]
    periods = pd.DataFrame(
        {
            "start": [view.time(number, np.min) for number in numbers],
            "end": [view.time(number, np.max) for number in numbers],
            "rows": [rows.count(view.periods == number) for number in numbers],
            "labelled": [rows.count((view.periods == number) & view.is_scored) for number in numbers],
            "score": [each.value for each in scores],
            "low": [low for low, _ in bounds],
            "high": [high for _, high in bounds],
            "mean_prediction": [view.mean(each.scores) for each in drifts],
            "mean_without_drift": [view.mean(each.restored_scores) for each in drifts],
            "prediction_drift": [each.distance / view.spread for each in drifts],
        }
    )
    return Assessment(
        status,
        findings,
        _remedy(version, status, has_broken_features=bool(broken), has_score=np.isfinite(overall.value)),
        rows.count(rows.is_new),
        columns,
        periods,
        pd.concat([each.columns.max(axis=1) for each in drifts], axis=1).loc[columns["column"]],
        drift.distance / view.spread,
        view.name(drift_start),
        view.prediction_label,
        recorded,
        overall,
        rows.notes,
    )


class _Periods:
    """The judged rows, by period."""

    def __init__(self, version: MonitoredVersion, rows: MonitoredRows) -> None:
        self.version, self.rows, self.dataset = version, rows, rows.dataset
        self.has_new_rows = bool(rows.is_new.sum() >= min(MIN_ROWS, len(rows.is_new)))
        is_judged = rows.is_new | (not self.has_new_rows)
        order = None if self.dataset.order is None else self.dataset.order[is_judged]
        self.periods = np.full(len(is_judged), -1)
        self.periods[is_judged] = split_into_periods(order, self.dataset.order_is_duration, is_judged.sum())
        self.n_periods = int(self.periods.max()) + 1
        self.is_scored = rows.has_label & rows.is_unseen
        predictor = version.model.predictor
        self.spread = usual_spread(predictor, version.model.profiles)
        self.predictions = predictor.scores(self.dataset.features)
        self.shown_class = 0
        self.prediction_label = "risk" if predictor.task == "survival" else "prediction"
        if predictor.classes:
            has_positive = predictor.positive is not None
            self.shown_class = predictor.classes.index(predictor.positive) if has_positive else -1
            self.prediction_label = f"probability of {str(predictor.classes[self.shown_class])!r}"

    def since(self, start: int) -> np.ndarray:
        return self.periods >= start

    def time(self, period: int, pick: Callable[[np.ndarray], float]) -> str | None:
        if self.dataset.order is None:
            return None
        return format_time(pick(self.dataset.order[self.periods == period]), self.dataset.order_is_duration)

    def name(self, start: int, is_counted: np.ndarray | bool = True, kind: str = "") -> str:
        """Such as "the 1,200 rows since 2024-03-01"."""
        count = self.rows.count(self.since(start) & is_counted)
        words = [f"the {count:,}", "new" * (self.has_new_rows and not start), kind, "rows"]
        if start:
            words.append(
                f"since {'' if self.dataset.order_is_duration else 'time '}{self.time(start, np.min)}"
            )
        return " ".join(filter(None, words))

    def mean(self, scores: np.ndarray) -> float:
        return float(np.mean(scores if scores.ndim == 1 else scores[:, self.shown_class]))

    def features(self, is_chosen: np.ndarray) -> pd.DataFrame:
        return self.dataset.features.iloc[self.rows.evenly(is_chosen)]

    def drift(self, is_chosen: np.ndarray) -> Drift:
        return measure_drift(
            self.version.model.predictor, self.version.model.profiles, self.features(is_chosen)
        )

    def score(self, is_chosen: np.ndarray, recorded: Recorded) -> Score:
        positions = np.flatnonzero(is_chosen & self.is_scored)
        return score_rows(self.dataset, positions, recorded.metric, self.predictions)

    def main_drift(self) -> tuple[int, Drift]:
        """That of all rows or, if only they have drifted, of the latest. Also returns their first period."""
        overall = self.drift(self.since(0))
        start = int(np.quantile(self.periods[self.rows.evenly(self.since(0))], 1 - _LATEST_SHARE))
        if start and overall.distance < MIN_DRIFT * self.spread:
            latest = self.drift(self.since(start))
            if latest.distance >= MIN_DRIFT * self.spread:
                return start, latest
        return 0, overall

    def latest_finding(self, describe: Callable[[np.ndarray], str | None]) -> list[str]:
        """What a test of the labels says of the longest run of the latest labelled periods that fails it."""
        periods = self.periods[(self.rows.has_label | self.rows.has_unknown_label) & self.since(0)]
        for start in reversed(latest_windows(periods)) if len(periods) else ():
            if finding := describe(self.since(start)):
                return [f"Check the labels of {self.name(start)}. {finding}"]
        return []

    def defects(self) -> tuple[int, list[Defect]]:
        """Those of the latest periods that have any, with the period in which they began."""

        def find(is_chosen: np.ndarray) -> list[Defect]:
            features, n_rows = self.features(is_chosen), self.rows.count(is_chosen)
            return find_defects(
                self.version.model.predictor, self.version.model.profiles, features, n_rows=n_rows
            )

        for start in latest_windows(self.periods):
            if found := find(self.since(start)):
                first = start
                while first and find(self.periods == first - 1):
                    first -= 1
                since_first = find(self.since(first)) if first < start else []
                return (first, since_first) if len(since_first) >= len(found) else (start, found)
        return 0, []


def _describe_columns(
    version: MonitoredVersion, drift: Drift, defects: list[Defect], spread: float
) -> pd.DataFrame:
    messages = {defect.column: defect.message for defect in defects}
    columns = drift.columns.reset_index()
    columns["effect"] = [
        drift.effect_of(name, version.model.predictor) / spread for name in columns["column"]
    ]
    columns["defect"] = pd.Series([messages.get(name) for name in columns["column"]], dtype=object)
    columns = columns.sort_values(["effect", "shift"], ascending=False, kind="stable", ignore_index=True)
    return columns[["column", "effect", "shift", "more_missing", "defect"]]


def _describe_fall(view: _Periods, recorded: Recorded, period_spread: float) -> list[str]:
    """Of the windows whose score is clearly below the recorded one, that in which the fall likely began."""
    periods = view.periods[view.is_scored & view.since(0)]
    falls = {}
    for start in latest_windows(periods) if len(periods) else ():
        positions = np.flatnonzero(view.since(start) & view.is_scored)
        found = view.score(view.since(start), recorded)
        period_error = period_spread / np.sqrt(periods.max() + 1 - start)
        loss = standardised_loss(recorded, found, len(positions), period_error)
        if loss > CLEAR_Z and not only_varies_less(recorded, view.dataset, positions, view.predictions):
            evidence = abs(recorded.score.value - found.value) * np.sqrt(len(positions))
            falls[evidence] = _score_text(view, start, recorded, found, "clearly worse than")
    return [falls[max(falls)]] if falls else []


def _score_text(view: _Periods, start: int, recorded: Recorded, found: Score, relation: str) -> str:
    metric = recorded.metric
    figures = [found.value, *found.interval(metric), recorded.score.value]
    value, low, high, earlier = (format_score(each, metric.name) for each in figures)
    return (
        f"On {view.name(start, view.is_scored, 'labelled')}, {metric.label} is {value} ({low} to {high}), "
        f"{relation} the recorded {earlier}."
    )


def _describe_score(view: _Periods, recorded: Recorded, found: Score) -> str:
    if np.isfinite(found.value):
        return _score_text(view, 0, recorded, found, "against")
    if view.rows.has_label.any() and not view.is_scored.any():
        return (
            "There is no score, since the version may have been trained on all rows that have a final label."
        )
    return "There is no score, since too few new rows have a final label."


def _describe_dip(recorded: Recorded, scores: list[Score]) -> list[str]:
    """A low latest period, which the score of all rows would hide."""
    metric, known = recorded.metric, [each for each in scores if np.isfinite(each.value)]
    if (
        not known[1:]
        or not metric.sign * (recorded.score.value - known[-1].value) > CLEAR_Z * known[-1].error
    ):
        return []
    value = format_score(known[-1].value, metric.name)
    return [f"The latest period with labels has only {value}, which may still be the swing between periods."]


def _describe_drift(view: _Periods, start: int, drift: Drift, columns: pd.DataFrame) -> list[str]:
    if drift.distance < MIN_DRIFT * view.spread:
        return []
    main = columns["column"][columns["effect"] >= columns["effect"].max() / _MAX_NAMED][:_MAX_NAMED]
    return [
        f"{view.name(start).capitalize()} have drifted, above all in {format_names(main)}, and that "
        f"shifts the predictions: the mean {view.prediction_label} is {view.mean(drift.scores):.3g}, "
        f"and would be {view.mean(drift.restored_scores):.3g} without the drift."
    ]


def _remedy(version: MonitoredVersion, status: Status, has_broken_features: bool, has_score: bool) -> str:
    runs = (
        f"Production runs version {version.model.version}."
        if version.is_champion
        else f"Version {version.model.version} is not in production."
    )
    if status == "broken" and has_broken_features:
        action = "Do not trust its predictions for these rows: mend the data, and score them again."
    elif status == "broken":
        action = "Mend the export before the next retraining. If it is right, retrain and `lafs promote`."
    elif status == "degraded":
        action = "Check the labels. If they are right, run `lafs retrain` on the latest rows."
    elif status == "drifted":
        action = "If the change is real, " + (
            "the next retraining will follow it." if has_score else "run `lafs retrain` once labels arrive."
        )
    else:
        action = "There is nothing to do."
    return f"{runs} {action}"
