from dataclasses import replace

import numpy as np
import pytest

from lafs.models.inner_folds import InnerFolds


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("ordered", [False, True])
def test_splits_keep_groups_whole_and_validate_on_the_future(mixed, seed, ordered):
    rng = np.random.default_rng(seed)
    groups = rng.integers(5 + 20 * seed, size=400)
    order = groups + rng.integers(2, size=400) * 1.0 if ordered else None
    dataset = replace(mixed(), groups=groups.astype(str), order=order)
    splits = InnerFolds.of(dataset, seed).splits(4)
    assert len(splits) > 1
    for train, validation in splits:
        assert len(train) and len(validation)
        assert not set(groups[train]) & set(groups[validation])
        assert not ordered or order[train].max() < order[validation].min()


def test_a_rare_class_is_spread_over_the_folds(mixed):
    dataset = mixed()
    target = replace(dataset.target, values=(np.arange(400) < 4) * 1)
    splits = InnerFolds.of(replace(dataset, target=target), 0).splits(4)
    assert [target.values[split.validation].sum() for split in splits] == [1, 1, 1, 1]
