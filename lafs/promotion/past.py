"""The gate's first question: is the past intact?

Two probes learn from the champion's training rows, one as they were then and one as the table has them now.
Both predict the rows as they were, out of fold. Whatever the accident, its harm is the rise in that loss.
New rows take no part, so drift cannot move it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..evaluation.backtest import CLEAR_Z
from ..evaluation.probe import N_FOLDS, ProbeRows, cross_predict, predict_constant, row_losses
from .past_rows import PastRows
from .table_summary import TableSummary

# As shares of the loss of a model with no columns, so that for regression they are a fall in R².
MAX_HARM = 0.015
MAX_HARM_IF_WEAK = 0.005
_MAX_LOST_SHARE = 0.15  # of what a weak model explains
_MIN_CHANGED_SHARE = 0.005
_MAX_CAUSES = 3


@dataclass(frozen=True)
class Harm:
    """What a changed past does to a model."""

    rise: float  # in the loss, as a share of what it was
    causes: list[str]  # what has changed, the largest change first

    def describe(self, version: int) -> str:
        causes = f" Likely cause: {'; '.join(self.causes)}." if self.causes else ""
        return (
            f"The rows that version {version} was trained on have changed: a model that learns from them now "
            f"has {self.rise:.0%} more loss on them as they were.{causes}"
        )


def find_harm(summary: TableSummary, past: PastRows, dataset: Dataset) -> Harm | None:
    """The harm to a model of the past's columns, if it is clear and matters."""
    if _is_unchanged(past):
        return None
    then, now = past.then, past.now
    rng = np.random.default_rng(0)
    folds = rng.permutation(len(then.target)) % N_FOLDS
    folds_now = np.where(past.partners >= 0, folds[past.partners], np.arange(len(now.target)) % N_FOLDS)
    # Where new rows have taken the place of lost ones, having fewer rows is no harm.
    n_learned = int(len(now.target) * max(1, summary.rows_as_in(dataset) / len(dataset)))
    learned = np.sort(rng.permutation(len(then.target))[:n_learned])

    def losses(training: ProbeRows, training_folds: np.ndarray) -> np.ndarray:
        return then.weights * row_losses(
            then.target, cross_predict(training, training_folds, then.matrix, folds)
        )

    old_losses = losses(then.take(learned), folds[learned])
    rises = losses(now, folds_now) - old_losses
    null_loss = np.mean(then.weights * row_losses(then.target, predict_constant(then, len(then.target))))
    limit = np.clip(
        _MAX_LOST_SHARE * (null_loss - old_losses.mean()), MAX_HARM_IF_WEAK * null_loss, MAX_HARM * null_loss
    )
    if not rises.mean() > max(limit, CLEAR_Z * rises.std() / np.sqrt(len(rises))):
        return None
    return Harm(float(rises.mean() / old_losses.mean()), _likely_causes(past, dataset))


def _is_unchanged(past: PastRows) -> bool:
    return np.array_equal(np.sort(past.partners), np.arange(len(past.then.target))) and not (
        any(changed.any() for changed in _changed_cells(past).values()) or _has_new_weights(past)
    )


def _has_new_weights(past: PastRows) -> bool:
    old, new = past.then.weights[past.partners], past.now.weights
    return not np.allclose(old * new.mean(), new * old.mean())


def _changed_cells(past: PastRows) -> dict[str | None, np.ndarray]:
    """For each column, and for the target under None, which of the paired rows have another value."""
    paired = np.flatnonzero(past.partners >= 0)
    then, now = past.then.take(past.partners[paired]), past.now.take(paired)
    is_same = (then.matrix == now.matrix) | (np.isnan(then.matrix) & np.isnan(now.matrix))
    changed: dict[str | None, np.ndarray] = {name: ~is_same[:, j] for j, name in enumerate(past.names)}
    return changed | {
        None: (then.target.values != now.target.values) | (then.target.event != now.target.event)
    }


def _likely_causes(past: PastRows, dataset: Dataset) -> list[str]:
    """What differs between the two, by the share of the rows that it touches."""
    then, now = past.then, past.now
    causes = {}
    for name, changed in _changed_cells(past).items():
        share = changed.mean() if len(changed) else 0.0
        if name is None:
            causes[f"the label has changed in {share:.0%} of them"] = share
        else:
            j = past.names.index(name)
            detail = _describe_values(then.matrix[:, j], now.matrix[:, j], dataset.features[name])
            causes[f"{name!r} has changed in {share:.0%} of them{detail}"] = share
    copies = np.bincount(past.partners[past.partners >= 0], minlength=len(then.target))
    lost, repeated = np.mean(copies == 0), np.mean(copies > 1)
    causes[f"{lost:.0%} of them are gone or cannot be recognised"] = lost
    causes[f"{repeated:.0%} of them are repeated"] = repeated
    causes["other rows have been added among them"] = np.mean(past.partners < 0) - lost
    causes["their weights have changed"] = float(_has_new_weights(past) and not lost)
    largest = sorted(causes, key=lambda cause: -causes[cause])[:_MAX_CAUSES]
    largest = [cause for cause in largest if causes[cause] >= _MIN_CHANGED_SHARE]
    return [*largest, *_describe_outcomes(past, dataset.target_name)]


def _describe_values(then: np.ndarray, now: np.ndarray, column: pd.Series) -> str:
    missing = [f"{np.isnan(values).mean():.0%}" for values in (then, now)]
    if abs(np.isnan(then).mean() - np.isnan(now).mean()) > 10 * _MIN_CHANGED_SHARE:
        return f" (missing in {missing[1]}, was {missing[0]})"
    if column.dtype.kind not in "fiu" or np.isnan(then).all() or np.isnan(now).all():
        return ""
    means = [f"{np.nanmean(values):.3g}" for values in (then, now)]
    is_moved = abs(np.nanmean(then) - np.nanmean(now)) > np.nanstd(then) / 10
    return f" (mean {means[1]}, was {means[0]})" if is_moved else ""


def _describe_outcomes(past: PastRows, target_name: str) -> list[str]:
    """The share of the class that has moved most, the share of events or the mean response, if it differs."""
    then, now = past.then.target, past.now.target
    if then.classes is not None:
        shares = np.array(
            [np.bincount(each.values, minlength=then.n_classes) / len(each) for each in (then, now)]
        )
        code = int(np.argmax(np.abs(shares[0] - shares[1]) / shares.max(axis=0).clip(0.01)))
        subject, old, new = (
            f"the share of {str(then.classes[code])!r}",
            *(f"{x:.1%}" for x in shares[:, code]),
        )
    elif then.event is not None and now.event is not None:
        subject, old, new = "the share of events", f"{then.event.mean():.0%}", f"{now.event.mean():.0%}"
    else:
        subject, old, new = (
            f"the mean of {target_name!r}",
            f"{then.values.mean():.3g}",
            f"{now.values.mean():.3g}",
        )
    return [] if old == new else [f"{subject} in them is {new}, and was {old}"]
