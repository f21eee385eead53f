"""What `lafs.compare`, `lafs.run`, `lafs.retrain` and `lafs.monitor` return."""

import html
import math
from dataclasses import dataclass, fields
from typing import Any

import pandas as pd

from .config.run import RunConfig
from .data.dataset import Dataset
from .data.target import Task
from .evaluation.cross_validation import CrossValidation
from .evaluation.discovery import discovery_sentences
from .evaluation.verdict import verdict_sentences
from .explanation.explanation import Explanation
from .health.assessment import Assessment, Status
from .promotion.decision import Decision
from .promotion.figures import label_figures
from .promotion.history import Timeline
from .report.page import render_report
from .report.provenance import Provenance
from .validation.findings import Finding, messages

_NOTEBOOK_HEIGHT = 720  # pixels


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ComparisonResult:
    """The chosen features and the evidence for them. A notebook shows it as the report.

    Attributes
    ----------
    task : str
        "classification", "regression" or "survival".
    rows : int
        The number of labelled rows.
    metric : str
        The score that decided.
    method : str
        The method that selected `features`.
    k : int
        The number of features.
    features : list of str
        The chosen columns, best first.
    leaderboard : pandas.DataFrame
        One row for each method and size, best first: `method`, `k`, the mean of each metric, `low` and
        `high` (the 95% interval of `metric`), `stability`, `select_seconds`, `train_seconds` and `chosen`.
        With `costs`, also `cost` (the mean over the folds) and the `budget` that the row was given.
        `stopped` is "behind" or "level" if the race stopped the row after `folds` folds, and its scores are
        then estimates. `sampled_rows` is the size of the sample that a slow method selected on.
    failures : dict of str to str
        The reason for each method that failed.
    verdict : list of str
        The outcome in plain sentences.
    warnings : list of str
        What validation found, possible leaks first.
    beats_chance : bool
        False if no set of columns clearly predicts the target. `features` is then empty, unless the
        config pins the set.
    cost : float or None
        What `features` cost together. None without `costs`.
    """

    task: Task
    rows: int
    metric: str
    method: str
    k: int
    features: list[str]
    leaderboard: pd.DataFrame
    failures: dict[str, str]
    verdict: list[str]
    warnings: list[str]
    beats_chance: bool = True
    cost: float | None = None
    _page: str = ""  # the report

    def to_dict(self) -> dict[str, Any]:
        """The fields that the command prints with `--json`.

        Returns
        -------
        dict
            Plain values only. `leaderboard` is a list of rows, with None where a value is undefined.
        """
        return _plain_fields(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(method={self.method!r}, k={self.k}, features={self.features!r})"

    def _repr_html_(self) -> str:
        return _in_frame(self._page)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RunResult(ComparisonResult):
    """A `ComparisonResult` whose features and model were registered. It has these attributes too.

    Attributes
    ----------
    name : str
        The registered model, and the MLflow experiment.
    run_id : str
        The MLflow run.
    version : int or None
        The version that was registered as the challenger. None if there are no features.
    report : str
        The path of the HTML report.
    """

    name: str
    run_id: str
    version: int | None
    report: str


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RetrainResult(RunResult):
    """A `RunResult` with the gate's decision. It has these attributes too.

    Attributes
    ----------
    decision : {"promoted", "rejected", "held", "unchanged"}
        What the gate decided.
    reason : str
        Why, in plain sentences.
    previous, champion : int or None
        The champion's version before and after the decision.
    comparison : str or None
        What the challenger was compared with: "unseen rows", "recipe", "features" or "chance".
    figures : dict of str to float or None
        The gate's measurements.
    added, removed : list of str
        The features that the challenger has and the previous champion lacks, and the reverse.
    churn : float
        The share of the two versions' features that only one of them has.
    """

    decision: str
    reason: str
    previous: int | None
    champion: int | None
    comparison: str | None
    figures: dict[str, float | None]
    added: list[str]
    removed: list[str]
    churn: float
    _decision: Decision

    def __repr__(self) -> str:
        return (
            f"RetrainResult(decision={self.decision!r}, version={self.version}, features={self.features!r})"
        )

    def _repr_html_(self) -> str:
        # After "unchanged", the report is that of the earlier retraining.
        return f"<p>{html.escape(self._decision.lines()[0])}</p>{super()._repr_html_()}"


def summarise_comparison(
    config: RunConfig,
    dataset: Dataset,
    cross_validation: CrossValidation,
    explanation: Explanation,
    findings: list[Finding],
    provenance: Provenance,
    decision: Decision | None = None,
    timeline: Timeline | None = None,
) -> ComparisonResult:
    """The result of a comparison, with its report."""
    comparison = cross_validation.comparison
    features = explanation.features
    warnings = messages(findings, "warning")
    headline, *details = verdict_sentences(comparison, features)
    doubts = explanation.doubts() if comparison.beats_chance else []
    verdict = [headline, *doubts, *details]
    verdict += discovery_sentences(config, dataset, cross_validation, len(features))
    page = render_report(
        config=config,
        provenance=provenance,
        dataset=dataset,
        cross_validation=cross_validation,
        verdict=verdict,
        explanation=explanation,
        warnings=warnings,
        decision=None if decision is None else vars(decision) | {"figures": label_figures(decision)},
        timeline=timeline,
    )
    return ComparisonResult(
        task=dataset.target.task,
        rows=dataset.table_rows,
        metric=comparison.metric,
        method=comparison.chosen.method,
        k=len(features),
        features=features,
        leaderboard=_as_frame(comparison.leaderboard()),
        failures=comparison.failures,
        verdict=verdict,
        beats_chance=comparison.beats_chance,
        cost=comparison.cost_of(features),
        warnings=warnings,
        _page=page,
    )


def decision_of(result: RetrainResult) -> Decision:
    """The gate's full decision."""
    return result._decision


def report_page(result: ComparisonResult) -> str:
    """The result's report, as HTML."""
    return result._page


def with_decision(run: RunResult, decision: Decision) -> RetrainResult:
    """The run's result, with the decision's fields."""
    return RetrainResult(
        **vars(run),
        decision=decision.decision,
        reason=decision.reason,
        previous=decision.previous,
        champion=decision.champion,
        comparison=decision.comparison,
        figures=decision.figures,
        added=decision.added,
        removed=decision.removed,
        churn=decision.churn,
        _decision=decision,
    )


def load_run_result(stored: dict[str, Any], page: str) -> RunResult:
    """Rebuild a result from the output of `to_dict`, and its report."""
    values = {each.name: stored[each.name] for each in fields(RunResult) if each.name in stored}
    values["leaderboard"] = _as_frame(stored["leaderboard"])
    return RunResult(**values, _page=page)


def _as_frame(leaderboard: list[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(leaderboard)
    figures = table.columns.difference(["method", "k", "chosen", "folds", "stopped"])
    return table.astype(dict.fromkeys(figures, float))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MonitorResult:
    """How a version fares on some rows. A notebook shows it as the report.

    Attributes
    ----------
    name : str
        The registered model.
    version : int
        The version that was checked.
    status : {"ok", "drifted", "degraded", "broken"}
        The worst that applies: inputs that have moved enough to shift the predictions, a score clearly below
        the recorded one, or a defect in the rows.
    reason : str
        What happened, what production runs, and what to do.
    rows, new_rows : int
        The table's rows, and those of them that are no copy of a training row.
    metric : str
        The metric of the scores.
    score, recorded_score : float or None
        On the new rows that have a final label, and from the version's cross-validation.
    prediction_drift : float
        How far drift has moved the predictions' distribution, as a multiple of their usual spread.
    columns : pandas.DataFrame
        One row for each feature, the largest `effect` first: `column`, `effect` (how far its drift moves a
        prediction, in that unit), `shift` (the share of its values that moved), `more_missing` and `defect`.
    periods : pandas.DataFrame
        One row for each period, oldest first: `start`, `end`, `rows`, `labelled`, `score`, `low` and `high`
        (its 95% interval), `mean_prediction`, `mean_without_drift` and `prediction_drift`.
    notes : list of str
        What was assumed or left out.
    run_id : str
        The MLflow run.
    report : str
        The path of the HTML report.
    """

    name: str
    version: int
    status: Status
    reason: str
    rows: int
    new_rows: int
    metric: str
    score: float | None
    recorded_score: float | None
    prediction_drift: float
    columns: pd.DataFrame
    periods: pd.DataFrame
    notes: list[str]
    run_id: str
    report: str
    _page: str

    def to_dict(self) -> dict[str, Any]:
        """The fields that the command prints with `--json`.

        Returns
        -------
        dict
            Plain values only. `columns` and `periods` are lists of rows, with None for what is undefined.
        """
        return _plain_fields(self)

    def __repr__(self) -> str:
        return f"MonitorResult(status={self.status!r}, reason={self.reason!r})"

    def _repr_html_(self) -> str:
        return _in_frame(self._page)


def summarise_monitoring(
    name: str, version: int, n_rows: int, assessment: Assessment, run_id: str, report: str, page: str
) -> MonitorResult:
    scores = [assessment.score.value, assessment.recorded.score.value]
    score, recorded_score = (value if math.isfinite(value) else None for value in scores)
    return MonitorResult(
        name=name,
        version=version,
        status=assessment.status,
        reason=assessment.reason,
        rows=n_rows,
        new_rows=assessment.new_rows,
        metric=assessment.recorded.metric.name,
        score=score,
        recorded_score=recorded_score,
        prediction_drift=assessment.prediction_drift,
        columns=assessment.columns,
        periods=assessment.periods,
        notes=assessment.notes,
        run_id=run_id,
        report=report,
        _page=page,
    )


def _plain_fields(result: Any) -> dict[str, Any]:
    values = {
        each.name: getattr(result, each.name) for each in fields(result) if not each.name.startswith("_")
    }
    for name, value in values.items():
        if isinstance(value, pd.DataFrame):
            values[name] = value.astype(object).where(value.notna(), None).to_dict("records")
    return values


def _in_frame(page: str) -> str:
    """So that the report's style does not reach the notebook."""
    style = f"width: 100%; height: {_NOTEBOOK_HEIGHT}px; border: 0; background: white"
    return f'<iframe title="LAFS report" style="{style}" srcdoc="{html.escape(page)}"></iframe>'
