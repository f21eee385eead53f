"""Run every check of the new table against the champion's training table."""

from dataclasses import dataclass, field, replace

import numpy as np

from ...data.dataset import Dataset
from ...data.values import as_text
from ...monitoring.profile import sample_size
from ..anchor import ScoreChange, compare_with_record
from ..calibration import is_biased
from ..distributions import is_sorted
from ..known_rows import describe_relabelling, describe_rewriting
from ..reference import Champion, PairedComparison, can_bootstrap, has_same_target
from ..table_summary import TableSummary, count_units, measure_repeated_share, target_column
from ..version import has_same_settings
from .associations import find_leaking_new_columns, find_rises, is_leak
from .columns import describe_column_change
from .scope import Scope
from .target import describe_class_change, describe_mixed_labels, describe_target_change

MIN_ROW_SHARE = 0.6
MAX_REPEATED_RISE = 0.15
MIN_NEW_ROWS = 30  # to be checked by themselves
_MIN_LATEST_ROWS = 150
_LATEST_SHARE = 0.2  # of the new rows
_MIN_OUTDOING_GAIN = 0.02


@dataclass(frozen=True)
class DataReview:
    """What the checks found, in sentences."""

    changes: list[str] = field(default_factory=list)  # of meaning
    remarks: list[str] = field(default_factory=list)  # what was let through, or could not be checked
    may_signal_have_moved: bool = False  # whether a feature of the challenger tells more than it did
    collapse: str | None = None  # about new rows that neither model predicts


def review_data(paired: PairedComparison) -> DataReview:
    """Compare the table with the champion's, as a whole, in its new rows, and in the rows that both have."""
    dataset = paired.dataset
    champion = paired.champion
    subject = f"The target {dataset.target_name!r}"
    labels = [] if champion is None else [as_text(label) for label in champion.predictor.classes]
    mixed_labels = describe_mixed_labels(dataset.target, labels)
    changes = [f"{subject} {mixed_labels}."] if mixed_labels else []
    if champion is None or not has_same_target(champion.predictor, dataset):
        return DataReview(changes)

    summary = champion.summary
    scopes = _make_scopes(paired, champion)
    changes += _check_rows(summary, dataset)
    if not mixed_labels and (class_change := describe_class_change(summary.target, labels, dataset.target)):
        changes.append(f"{subject} {class_change}.")
    changes += _check_target(summary, scopes)[:1]
    changes += _check_columns(paired, champion, scopes)
    remarks = []
    if relabelling := _check_known_labels(paired, champion):
        if _is_new_signal_without_id(paired, scopes[-1]):
            remarks.append(f"{relabelling} With an `id`, that would hold the challenger.")
        else:
            changes.append(relabelling)
    if not changes:
        changes += _check_creep(champion, scopes[-1])
    if summary.target is None:
        remarks.append(
            "The champion has no summary of its table, and the table is no longer in the workspace. "
            "So the target's distribution, repeated rows and each row's old values could not be checked."
        )
        return DataReview(changes, remarks, may_signal_have_moved=True)
    risen = {rise.column for scope in scopes for rise in find_rises(summary, scope)}
    may_signal_have_moved = not risen.isdisjoint(paired.challenger.record.features)
    return DataReview(changes, remarks, may_signal_have_moved, _find_collapse(scopes[:-1]))


def _make_scopes(paired: PairedComparison, champion: Champion) -> list[Scope]:
    """The latest rows and the new rows, where there are enough, and last the whole table."""
    unseen = paired.unseen
    scopes = []
    # After nights without a promotion, tonight's rows are a small part of those that the champion never saw.
    n_latest = max(_MIN_LATEST_ROWS, int(_LATEST_SHARE * unseen.sum()))
    order = _arrival_order(paired.dataset, _used_columns(paired, champion))
    if order is not None and unseen.sum() >= 2 * n_latest:
        latest = unseen & (order >= np.sort(order[unseen])[-n_latest])
        scopes.append(_make_scope(paired, champion, f"In the latest {latest.sum():,} rows", latest))
    if MIN_NEW_ROWS <= unseen.sum() < len(unseen):
        scopes.append(_make_scope(paired, champion, f"In the {unseen.sum():,} new rows", unseen))
    scopes.append(_make_scope(paired, champion, "In the whole table", np.ones_like(unseen)))
    return scopes


def _used_columns(paired: PairedComparison, champion: Champion) -> list[str]:
    used = dict.fromkeys([*champion.record.features, *paired.challenger.record.features])
    return [name for name in used if name in paired.dataset.features]


def _arrival_order(dataset: Dataset, used: list[str]) -> np.ndarray | None:
    """The rows' times, or else their positions, unless the table is sorted by its target or a used column."""
    if dataset.order is not None:
        return dataset.order
    columns = [target_column(dataset.target), *(dataset.features[name] for name in used)]
    return None if any(map(is_sorted, columns)) else np.arange(len(dataset))


def _make_scope(paired: PairedComparison, champion: Champion, name: str, rows: np.ndarray) -> Scope:
    dataset = paired.dataset
    names = _used_columns(paired, champion)
    positions = np.random.default_rng(0).permutation(np.flatnonzero(rows))[: sample_size(len(names))]
    part = replace(dataset, features=dataset.features[names]).take(positions)
    n_units = count_units(part)

    def score(predictions: np.ndarray | None, scored: np.ndarray) -> ScoreChange | None:
        is_comparable = has_same_settings(paired.challenger.record, champion.record, ["group"])
        if predictions is None or not is_comparable or not can_bootstrap(paired.sample, scored):
            return None
        return compare_with_record(paired.sample, predictions, scored, champion.record)

    predictions = paired.champion_predictions
    champion_score = score(predictions, rows & paired.scorable)
    challenger_score = score(paired.challenger.candidates.chosen, rows & paired.tested)
    is_champion_biased = None
    if predictions is not None and not champion.record.is_reweighted:
        is_champion_biased = is_biased(part.target, predictions[positions], n_units)
    is_champion_outdone = False
    if champion_score is not None and challenger_score is not None and paired.bootstrap.is_superior():
        is_champion_outdone = challenger_score.now - champion_score.now > _MIN_OUTDOING_GAIN
    return Scope(
        name,
        part,
        n_units,
        champion.summary.sampled_units,
        new_share=float(paired.unseen[rows].mean()),
        champion_score=champion_score,
        challenger_score=challenger_score,
        is_champion_biased=is_champion_biased,
        is_champion_outdone=is_champion_outdone,
    )


def _check_rows(summary: TableSummary, dataset: Dataset) -> list[str]:
    changes = []
    if len(dataset) < MIN_ROW_SHARE * summary.rows:
        changes.append(f"The table has {len(dataset):,} rows, against {summary.rows:,}.")
    if summary.repeated_share is not None:
        share = measure_repeated_share(dataset)
        if share - summary.repeated_share > MAX_REPEATED_RISE:
            changes.append(f"{share:.0%} of the rows repeat another, against {summary.repeated_share:.0%}.")
    return changes


def _check_target(summary: TableSummary, scopes: list[Scope]) -> list[str]:
    changes = []
    for scope in reversed(scopes):
        subject = f"{scope.name}, the target {scope.dataset.target_name!r}"
        if summary.target is None:
            # The champion's predictions are all that is left of its target.
            if scope.is_champion_biased and scope.new_share == 0:
                changes.append(f"{subject} is far from the champion's predictions for its own training rows.")
        elif change := describe_target_change(summary.target, scope):
            changes.append(f"{subject} {change}.")
    return changes


def _check_columns(paired: PairedComparison, champion: Champion, scopes: list[Scope]) -> list[str]:
    """One sentence for each column that has changed, from the first check that finds it."""
    summary = champion.summary
    champion_features = set(champion.record.features)
    changes: dict[str, str] = {}
    for scope in reversed(scopes):
        for rise in find_rises(summary, scope):
            if is_leak(rise, summary, scope, rise.column in champion_features):
                changes.setdefault(
                    rise.column,
                    f"{scope.name}, {rise.column!r} may give the target away: "
                    f"alone it explains {rise.now:.0%} of it, against {rise.before:.0%}.",
                )
        for name in find_leaking_new_columns(summary, scope):
            changes.setdefault(
                name,
                f"{scope.name}, the new column {name!r} may give the target away: {scope.challenger_score}.",
            )
        if summary.target is None and scope.challenger_score is not None and scope.challenger_score.rose():
            for name in sorted(paired.challenger.leaks & champion_features):
                changes.setdefault(name, f"{name!r} may give the target away: {scope.challenger_score}.")
        for name in scope.dataset.names:
            if name in summary.columns and name not in changes:
                is_harmful = name in champion_features and scope.is_champion_harmed
                column = scope.dataset.features[name]
                if change := describe_column_change(summary.columns[name], column, scope, is_harmful):
                    changes[name] = f"{scope.name}, {name!r} {change}."
    if paired.known_rows is not None:
        for name in scopes[-1].dataset.names:
            if change := describe_rewriting(summary, paired.dataset.features[name], paired.known_rows):
                changes.setdefault(name, f"{name!r} {change}.")
    return list(changes.values())


def _check_known_labels(paired: PairedComparison, champion: Champion) -> str | None:
    """A sentence if the champion's training rows have other labels, or it no longer predicts them."""
    dataset = paired.dataset
    if paired.known_rows is not None:
        change = describe_relabelling(champion.summary, dataset, paired.known_rows)
        return f"The target {dataset.target_name!r} {change}." if change else None
    seen = ~paired.unseen & paired.scorable
    if paired.champion_predictions is None or not can_bootstrap(paired.sample, seen):
        return None
    score = compare_with_record(paired.sample, paired.champion_predictions, seen, champion.record)
    # A row that is known only by its group or its time may be new, and harder.
    if not (score.collapsed() if _has_loose_keys(dataset) else score.fell()):
        return None
    return (
        f"The target {dataset.target_name!r} or the features have changed in the rows that the champion "
        f"was trained on, where it scores {score}."
    )


def _has_loose_keys(dataset: Dataset) -> bool:
    """Whether rows count as seen for their group or time, with no id to tell them apart."""
    return dataset.ids is None and (dataset.groups is not None or dataset.order is not None)


def _is_new_signal_without_id(paired: PairedComparison, whole_table: Scope) -> bool:
    """Whether other labels on rows without an id are left to the rules that compare the models.

    Equal values do not prove that a row is the same, so the labels alone hold nothing if other columns now
    predict them as well as ever, or if nothing does and the challenger is rejected anyway.
    """
    has_id = paired.champion is not None and paired.champion.record.config.get("id")
    if has_id and paired.dataset.ids is not None:
        return False
    if not paired.bootstrap.is_above_chance():
        return True
    if paired.known_rows is None and _has_loose_keys(paired.dataset):
        return False  # It may be the features that changed.
    challenger_score = whole_table.challenger_score
    return whole_table.has_champion_fallen and challenger_score is not None and not challenger_score.fell()


def _find_collapse(scopes: list[Scope]) -> str | None:
    for scope in scopes:
        scores = [scope.champion_score, scope.challenger_score]
        if all(score is not None and score.collapsed() for score in scores):
            return f"{scope.name}, it scores {scope.challenger_score}, and the champion does as badly."
    return None


def _check_creep(champion: Champion, whole_table: Scope) -> list[str]:
    """Small steps, each of which was promoted, may add up to a change since an earlier champion."""
    earlier = champion.earlier
    if earlier is None or not has_same_settings(earlier.record, champion.record, ("target", "time", "event")):
        return []
    dataset = whole_table.dataset
    changes = []
    if len(dataset) < MIN_ROW_SHARE * earlier.record.rows and len(dataset) < champion.record.rows:
        changes.append(f"The table has {len(dataset):,} rows, against {earlier.record.rows:,}")
    target = earlier.summary.target
    if target is not None and target.task == dataset.target.task:
        scope = Scope(whole_table.name, dataset, whole_table.n_units, earlier.summary.sampled_units, 1.0)
        if change := describe_target_change(target, scope):
            changes.append(f"The target {dataset.target_name!r} {change}")
    return [f"{change} in version {earlier.version}, after smaller steps." for change in changes]
