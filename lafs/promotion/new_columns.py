"""Columns that the champion's table did not have. They have no past, so they are judged by what they add."""

from dataclasses import replace

import numpy as np

from ..data.dataset import Dataset
from ..errors import format_names
from ..evaluation.backtest import CLEAR_Z
from ..evaluation.probe import ProbeRows, cross_predict, random_folds, row_losses

# A leak that gains less does little harm, and an honest column rarely gains more.
_MAX_GAIN = 0.1
_MAX_JUDGED_ROWS = 5000


def describe_new_leak(dataset: Dataset, features: list[str], added: list[str]) -> str | None:
    """A sentence, if the `added` ones among the features remove much of the loss that the others leave."""
    others = [position for position, name in enumerate(features) if name not in added]
    if not added or not others:
        return None
    sampled = np.sort(np.random.default_rng(0).permutation(len(dataset))[:_MAX_JUDGED_ROWS])
    sample = replace(dataset, features=dataset.features[features]).take(sampled)
    rows, folds = ProbeRows.of(sample), random_folds(sample)
    without, with_added = (
        each.weights * row_losses(each.target, cross_predict(each, folds, each.matrix, folds))
        for each in (rows.columns(others), rows)
    )
    gains = without - with_added
    if not gains.mean() > max(_MAX_GAIN * without.mean(), CLEAR_Z * gains.std() / np.sqrt(len(gains))):
        return None
    return (
        f"New in the table, {format_names(added)} cuts a model's loss by "
        f"{gains.mean() / without.mean():.0%}, so it may give the target away. Put it in `drop` if it is not "
        "known at prediction time, and in `keep` if it is."
    )
