"""The gate's tests of the past and of new labels, on those of the monitored rows that have a final label."""

from datetime import UTC, datetime

import numpy as np

from ..config.run import RunConfig
from ..errors import format_names
from ..promotion.known_rows import KnownRows
from ..promotion.new_rows import describe_rare_outcomes, describe_response
from ..promotion.past import find_harm
from ..promotion.past_rows import MIN_ROWS, pair_past
from .rows import MonitoredRows, MonitoredVersion


def describe_changed_past(version: MonitoredVersion, rows: MonitoredRows) -> str | None:
    """Harm in the training rows that the table has. It need not have them all."""
    model, at = version.model, np.flatnonzero(rows.has_label)
    if model.past.summary is None or not (rows.partners[at] >= 0).any():
        return None
    known = KnownRows(rows.partners[at], rows.is_unseen[at], rows.is_unseen[at])
    nights = (datetime.now(UTC) - model.trained_at).days + 1
    dataset = rows.dataset.take(at)
    past = pair_past(model.past.summary, known, dataset, model.record.features, nights, is_whole=False)
    harm = past and find_harm(model.past.summary, past, dataset)
    return harm.describe(model.version) if harm else None


def describe_miscoded_labels(
    version: MonitoredVersion, rows: MonitoredRows, is_chosen: np.ndarray
) -> str | None:
    """Classes that the model does not know, or a response that is dead or in another unit."""
    n_unknown, n_known = (rows.count(each & is_chosen) for each in (rows.has_unknown_label, rows.has_label))
    if n_unknown > max(n_known, MIN_ROWS):
        classes = format_names(map(str, version.model.predictor.classes))
        return (
            f"{n_unknown:,} have a label other than {classes}; check whether the codes of "
            f"{rows.dataset.target_name!r} have changed."
        )
    old, new = _old_and_new(rows, is_chosen)
    if len(new) < MIN_ROWS:
        return None
    return describe_response(rows.dataset.take(old), rows.dataset.take(new), version.model)


def describe_missing_outcomes(
    version: MonitoredVersion, rows: MonitoredRows, is_chosen: np.ndarray, predictions: np.ndarray
) -> str | None:
    """A class, or the events, far rarer than the model expects."""
    old, new = _old_and_new(rows, is_chosen)
    if len(new) < MIN_ROWS:
        return None
    config = RunConfig.model_construct(label_delay=version.model.record.config.get("label_delay"))
    return describe_rare_outcomes(
        config, rows.dataset.take(old), rows.dataset.take(new), version.model, predictions[new]
    )


def _old_and_new(rows: MonitoredRows, is_chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.flatnonzero(rows.has_label & ~rows.is_new), np.flatnonzero(
        rows.has_label & rows.is_new & is_chosen
    )
