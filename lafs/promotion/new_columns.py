"""Columns that the champion's table did not have. They have no past, so they are judged by what they add."""

from dataclasses import replace

import numpy as np

from ..data.dataset import Dataset
from ..errors import format_names
from ..evaluation.backtest import CLEAR_Z
from ..evaluation.probe import ProbeRows, cross_predict, probe_sample, random_folds, row_losses

# A leak that gains less does little harm, and an honest column rarely gains more.
_MAX_GAIN = 0.1


def describe_new_leak(dataset: Dataset, features: list[str], added: list[str]) -> str | None:
    """A sentence, if the `added` ones among the features remove much of the loss that the others leave."""
    others = [name for name in features if name not in added]
    if not added or not others:
        return None
    sample = probe_sample(replace(dataset, features=dataset.features[features]))
    folds = random_folds(sample)
    without, with_added = (
        rows.weights * row_losses(rows.target, cross_predict(rows, folds, rows.matrix, folds))
        for rows in (ProbeRows.of(sample, others), ProbeRows.of(sample, features))
    )
    gains = without - with_added
    if not gains.mean() > max(_MAX_GAIN * without.mean(), CLEAR_Z * gains.std() / np.sqrt(len(gains))):
        return None
    return (
        f"New in the table, {format_names(added)} cuts a model's loss by "
        f"{gains.mean() / without.mean():.0%}, so it may give the target away. Put it in `drop` if it is not "
        "known at prediction time, and in `keep` if it is."
    )
