"""The gate: the past is fixed, and the present is followed.

A night's version is promoted unless the past has changed (`past.py`) or the new rows are unusable
(`new_rows.py`), which holds it, or it is not good enough, which rejects it. `contest.py` chose its features.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from ..config.run import RunConfig
from ..data.dataset import Dataset
from ..data.target import Target
from ..data.values import as_number, as_text
from ..errors import format_names
from ..evaluation.backtest import CLEAR_Z, Gain, bootstrap_on_rows, standard_error
from ..evaluation.comparison import finite_or_none, out_of_fold
from ..evaluation.cross_validation import CrossValidation
from ..evaluation.metrics import DEFAULT_METRICS, METRICS, Metric, has_prediction
from ..validation.findings import FOLLOWS_TIME, LATE_LABELS, Finding, leaking_columns
from .champion import Champion
from .contest import Contest, describe_scores, margin_for
from .decision import Decision, Outcome, feature_changes
from .new_columns import describe_new_leak
from .new_rows import MIN_NEW_ROWS, find_unusable
from .past import find_harm
from .past_rows import pair_past
from .policy import PASSED
from .version import SCORING_KEYS, VersionRecord, has_same_settings, row_roles

_MIN_MISSPELT_ROWS = 10


@dataclass(frozen=True)
class Challenger:
    """The version that was just trained."""

    version: int
    record: VersionRecord
    cross_validation: CrossValidation
    findings: list[Finding]  # about its table and its features
    contest: Contest | None  # None without a champion


@dataclass(frozen=True)
class Judgement:
    """The gate's decision, whose reason says only what happened. `policy.settle` completes it."""

    decision: Decision
    staleness: str  # what production runs if the version is not promoted, and what that costs
    warnings: list[Finding]


def judge(
    config: RunConfig, dataset: Dataset, challenger: Challenger, champion: Champion | None
) -> Judgement:
    """Decide about the challenger. Nothing is stored."""
    metric = challenger.cross_validation.comparison.deciding_metric
    contest = challenger.contest
    gain, kind = _compare_with_champion(dataset, challenger, champion)
    figures = _figures(config, dataset, challenger, gain)
    changes, untested = _find_changes(config, dataset.uniform(), challenger, champion)
    changes += [
        finding.message for finding in challenger.findings if finding.check == LATE_LABELS and not changes
    ]
    doubts = [
        *(changes if config.on_data_change == "hold" else []),
        *_find_doubts(config, dataset, challenger, champion),
    ]

    outcome: Outcome = "promoted"
    sentences = [contest.reason if contest else "It beats chance, and there was no champion."]
    if doubts:
        outcome, sentences = "held", doubts
    elif shortfall := _find_shortfall(config, challenger, figures, gain):
        outcome, sentences = "rejected", [shortfall]
    elif config.manual_approval:
        outcome, sentences = "held", [f"{PASSED}, and manual_approval is set.", *sentences]
    elif champion and gain and kind == "unseen rows":
        scores = describe_scores(gain, metric, "this version", f"version {champion.version}")
        sentences.append(f"On {gain.n_rows:,} new rows: {scores}.")
    if changes and config.on_data_change == "warn":
        sentences += ["The data has changed, which on_data_change lets pass.", *changes]
    decision = Decision(
        outcome,
        " ".join([*sentences, *untested]),
        challenger.version,
        previous=champion.version if champion else None,
        metric=metric.name,
        comparison=kind,
        figures=figures,
        **feature_changes(champion.record.features if champion else [], challenger.record.features),
    )
    warnings = [Finding("data_change", "warning", " ".join(changes))] if changes and champion else []
    return Judgement(
        decision, describe_staleness(champion, contest.over_champion if contest else None, metric), warnings
    )


def describe_staleness(champion: Champion | None, gain: Gain | None, metric: Metric) -> str:
    """What production runs, for how long it has not been replaced, and what that costs."""
    if champion is None:
        return "Nothing is in production."
    days = (datetime.now(UTC) - champion.trained_at).days
    age = f"{days:,} day{'s' * (days > 1)} ago" if days > 0 else "less than a day ago"
    missed = f", and has now missed {champion.n_missed + 1} retrainings" if champion.n_missed else ""
    text = f"Production still runs version {champion.version}, which was trained {age}{missed}."
    if gain is None:
        return f"{text} What that costs could not be measured on new rows."
    scores = describe_scores(gain, metric, "this version", f"version {champion.version}")
    # The scores are on tonight's rows, so a broken table can flatter the version that learned from it.
    cost = "has a clear cost" if gain.low > 0 else "has no clear cost"
    return f"{text} If tonight's data is right, keeping it {cost} (on {gain.n_rows:,} new rows: {scores})."


def _find_changes(
    config: RunConfig, dataset: Dataset, challenger: Challenger, champion: Champion | None
) -> tuple[list[str], list[str]]:
    """What the first two questions find, and which of them the rows cannot answer."""
    if champion is None or not champion.has_target_of(dataset):
        return [], []
    roles = row_roles(challenger.record.config)
    features = [
        name
        for name in dict.fromkeys([*champion.record.features, *challenger.record.features])
        if name in dataset.names
    ]
    changes = []
    untested = ["The past was not tested: too few of the champion's rows are known in this table."]
    for reference in champion.references:
        if reference.summary is None:
            continue
        is_whole = has_same_settings(challenger.record, reference.record, ["label_delay"])
        known = reference.find_rows(dataset, roles)
        past = pair_past(reference.summary, known, dataset, features, reference.nights, is_whole)
        if past is None:
            continue
        untested = []
        if harm := find_harm(reference.summary, past, dataset):
            changes.append(harm.describe(reference.version))
            break
    # A column that came after the features were chosen is new, unless it is in `keep` or replaces a feature.
    if champion.origin.summary is not None and set(champion.record.features) <= set(features):
        added = [name for name in features if name not in {*champion.origin.summary.columns, *config.keep}]
        changes += filter(None, [describe_new_leak(dataset, features, added)])
    is_new = champion.past.find_rows(dataset, roles).is_new | (champion.past.summary is None)
    n_new = np.count_nonzero(is_new)
    if n_new >= MIN_NEW_ROWS:
        changes = changes or find_unusable(config, dataset, is_new, champion, features)
    elif n_new:
        untested.append(f"The new rows were not checked: there are fewer than {MIN_NEW_ROWS}.")
    elif champion.past.rows.reach and dataset.order is None and dataset.table_rows > champion.record.rows:
        untested.append("The new rows were not checked: this sample cannot tell them. Set id or order_by.")
    return changes, untested


def _find_doubts(
    config: RunConfig, dataset: Dataset, challenger: Challenger, champion: Champion | None
) -> list[str]:
    """What needs a person whatever the table was before, unless one has accepted it."""
    doubts = []
    if champion is not None and not champion.has_target_of(dataset):
        task, was = dataset.target.task, champion.predictor.task
        change = "has other classes" if task == was else f"is read as {task}, and was read as {was}"
        doubts.append(f"The target {dataset.target_name!r} {change}, so the champion cannot be compared.")
    if spellings := _find_spellings(dataset.target, champion):
        doubts.append(f"The labels {format_names(spellings)} seem to write one class in two ways.")
    accepted = {*config.keep, *(champion.record.features if champion else [])}
    added = [name for name in challenger.record.features if name not in accepted]
    if leaking := [name for name in added if name in leaking_columns(challenger.findings)]:
        doubts.append(
            f"Newly selected, {format_names(leaking)} may give the target away. Put it in `drop` if it is "
            "not known at prediction time, and in `keep` if it is."
        )
    follows_time = [each for each in challenger.findings if each.check == FOLLOWS_TIME]
    return [*doubts, *(each.message for each in follows_time if set(each.columns) & set(added))]


def _find_spellings(target: Target, champion: Champion | None) -> list[str]:
    """The labels of a yes-or-no target that mean the same, such as yes and 1."""
    if target.classes is None:
        return []
    by_meaning = defaultdict(list)
    for label in map(
        as_text, target.classes[np.bincount(target.values, minlength=target.n_classes) >= _MIN_MISSPELT_ROWS]
    ):
        by_meaning[as_number(label)].append(label)
    if by_meaning.keys() != {0, 1}:  # Among other labels, "f" and "n" need not both mean false.
        return []
    accepted = set(map(as_text, champion.predictor.classes)) if champion else set()
    return next((labels for labels in by_meaning.values() if labels[1:] and not set(labels) <= accepted), [])


def _find_shortfall(
    config: RunConfig, challenger: Challenger, figures: dict[str, float | None], gain: Gain | None
) -> str | None:
    """Why the version is not good enough: a floor, chance, or a score clearly below the champion's."""
    record, comparison = challenger.record, challenger.cross_validation.comparison
    metric = comparison.deciding_metric
    score, stability = record.scores[metric.name], record.scores["stability"]
    if config.min_score is not None and metric.sign * (score - config.min_score) < 0:
        return f"Its {metric.label} of {score:.4g} does not reach min_score ({config.min_score:g})."
    # Stability is undefined when every fold keeps every column, which is as stable as can be.
    if config.min_stability is not None and stability is not None and stability < config.min_stability:
        return f"Its stability of {stability:.2f} is below min_stability ({config.min_stability:g})."
    if config.max_k is not None and len(record.features) > config.max_k:
        return f"Its {len(record.features)} features are more than max_k ({config.max_k})."
    # Only a first version needs a clear lead: a champion gives way to any fresher model that is no worse.
    contest = challenger.contest
    if not comparison.beats_chance or (contest is None and not (figures["above_chance_bound"] or 0) > 0):
        return "It is not clearly better than chance."
    margin = figures["margin"] or 0
    if contest and gain and not contest.is_forced and gain.high < -margin:
        scores = describe_scores(gain, metric, "this version", "the champion")
        details = "" if contest.over_champion else f": {scores}"  # The staleness gives those on new rows.
        return f"It is clearly worse than the champion, by more than the margin of {margin:.3g}{details}."
    return None


def _compare_with_champion(
    dataset: Dataset, challenger: Challenger, champion: Champion | None
) -> tuple[Gain | None, str]:
    """The best comparison that the rows allow, and its name for `Decision.comparison`."""
    contest, comparison = challenger.contest, challenger.cross_validation.comparison
    if champion is None or contest is None:
        return None, "chance"
    if contest.over_champion:
        return contest.over_champion, "unseen rows"
    if contest.over_features and not contest.is_refit:
        return contest.over_features, "features"
    metric, record = comparison.deciding_metric, champion.record
    if record.metric != metric.name or not has_same_settings(challenger.record, record, SCORING_KEYS):
        return None, "chance"
    if dataset.sample and not (
        champion.past.rows.reach and has_same_settings(challenger.record, record, ["sample"])
    ):
        return None, "chance"  # The recorded score is of models with another number of rows.
    score, recorded = comparison.chosen.means[metric.name], record.scores[metric.name]
    _, error, n_rows = _score_out_of_fold(dataset, challenger, metric)
    # The two scores are not paired, and each is taken to be as uncertain as tonight's.
    return Gain(score, recorded, metric.sign * (score - recorded), np.sqrt(2) * error, n_rows), "recipe"


def _score_out_of_fold(dataset: Dataset, challenger: Challenger, metric: Metric) -> tuple[float, float, int]:
    """The score of the folds' pooled test rows, its standard error, and the number of those rows."""
    cross_validation = challenger.cross_validation
    chosen = cross_validation.comparison.chosen
    results = cross_validation.results[chosen.method]
    predictions = out_of_fold(cross_validation.folds, results, chosen.size, len(dataset))
    rows = np.flatnonzero(has_prediction(predictions))
    (score,), resampled = bootstrap_on_rows(dataset, rows, metric, [predictions])
    return score, standard_error(resampled[:, 0]), len(rows)


def _figures(
    config: RunConfig, dataset: Dataset, challenger: Challenger, gain: Gain | None
) -> dict[str, float | None]:
    """`Decision.figures`."""
    comparison = challenger.cross_validation.comparison
    default = METRICS[DEFAULT_METRICS[dataset.target.task]]
    score, error, n_rows = _score_out_of_fold(dataset, challenger, default)
    figures = {
        "rows": gain.n_rows if gain else n_rows,
        "margin": margin_for(config, comparison.deciding_metric, gain.other if gain else np.nan),
        "challenger": gain.score if gain else comparison.chosen.means[comparison.metric],
        "champion": gain.other if gain else None,
        "gain": gain.value if gain else None,
        "gain_bound": gain.low if gain else None,
        "above_chance_bound": score - CLEAR_Z * error - (default.chance or 0),
    }
    return {name: finite_or_none(value) for name, value in figures.items()}
