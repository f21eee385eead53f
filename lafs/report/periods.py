"""The score by period. With a time order, each fold tests one period after training on earlier rows."""

from datetime import timedelta
from typing import Any

import numpy as np

from ..config.run import RunConfig
from ..data.dataset import Dataset
from ..data.numbers import CLOCK_UNIT
from ..evaluation.cross_validation import CrossValidation
from ..evaluation.results import ALL_COLUMNS
from ..explanation.bins import digits_to_tell_apart, format_value
from ..explanation.outcome import Outcome
from ..io.names import find_column


def score_by_period(
    config: RunConfig, dataset: Dataset, cross_validation: CrossValidation
) -> dict[str, Any] | None:
    """A row for each period, with the scores of `candidates`. None without a time order."""
    if dataset.order is None:
        return None
    comparison = cross_validation.comparison
    folds = cross_validation.folds
    others = [each for each in comparison.candidates if each.is_feature_set or each.method == ALL_COLUMNS]
    candidates = list(dict.fromkeys([comparison.chosen, *others]))
    ends = np.array([[dataset.order[fold.test].min(), dataset.order[fold.test].max()] for fold in folds])
    label, levels = _outcome_levels(dataset, cross_validation)
    rows = [
        {
            "period": period,
            "trained": len(fold.train),
            "tested": len(fold.test),
            "outcome": level,
            "scores": [each.fold_scores[comparison.metric][index] for each in candidates],
        }
        for index, (fold, period, level) in enumerate(
            zip(folds, _name_periods(config, dataset, ends), levels, strict=True)
        )
    ]
    return {"candidates": candidates, "outcome": label, "rows": rows}


def _name_periods(config: RunConfig, dataset: Dataset, ends: np.ndarray) -> list[str]:
    """`ends` is (periods, 2): the first and the last time of each."""
    units = dataset.schema.units
    if units.get(find_column(config.order_by or "", units) or "") == CLOCK_UNIT:
        texts = [[str(timedelta(seconds=round(time))) for time in pair] for pair in ends]
    elif not dataset.order_is_duration and not (ends % 1).any():
        texts = [[f"{time:.0f}" for time in pair] for pair in ends]
    else:
        times = np.floor(ends).astype("int64").astype("datetime64[s]") if dataset.order_is_duration else ends
        extra = digits_to_tell_apart(list(times[:, 0]), format_value)
        texts = [[format_value(time, extra) for time in pair] for pair in times]
    return [" to ".join(dict.fromkeys(pair)) for pair in texts]


def _outcome_levels(dataset: Dataset, cross_validation: CrossValidation) -> tuple[str, list[str]]:
    """What the target was in each period, since a score can move with it. Of many classes, the commonest."""
    target = dataset.target
    if target.event is not None:
        outcome, label, values = Outcome("classification", ""), "share with the event", target.event
    elif target.classes is not None:
        positive = cross_validation.comparison.scoring.rule.positive
        code = positive if target.n_classes == 2 else np.bincount(target.values).argmax()
        outcome = Outcome(target.task, dataset.target_name, str(target.classes[code]))
        label, values = outcome.observed_label, target.values == code
    else:
        outcome = Outcome(target.task, dataset.target_name)
        label, values = outcome.observed_label, target.values
    weights = np.ones(len(dataset)) if dataset.weights is None else dataset.weights
    tested = [fold.test for fold in cross_validation.folds]
    means = [
        np.average(values[rows], weights=weights[rows]) if weights[rows].any() else None for rows in tested
    ]
    return label, ["" if mean is None else outcome.format(mean) for mean in means]
