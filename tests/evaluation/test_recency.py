from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

import lafs
from lafs.config.run import RunConfig
from lafs.data.dataset import Dataset
from lafs.data.target import TASKS, Target
from lafs.errors import InputError
from lafs.evaluation.recency import choose_half_life, with_recency
from lafs.pipeline import stages
from lafs.pipeline.table import StoredTable

ROWS = 3000


def history(task="classification", shift_at=ROWS, seed=0, width=6):
    """From the row `shift_at` on, the causes are two other columns."""
    rng = np.random.default_rng(seed)
    features = pd.DataFrame(rng.normal(size=(ROWS, width))).add_prefix("x")
    order = np.arange(ROWS, dtype=float)
    y = np.where(order < shift_at, features.x0 - features.x1, features.x2 - features.x3)
    y += 0.7 * rng.normal(size=ROWS)
    target = {
        "classification": Target(task, (y > 0).astype(int), np.array(["no", "yes"])),
        "regression": Target(task, y),
        "survival": Target(task, np.exp(-y), event=rng.random(ROWS) < 0.7),
    }[task]
    return Dataset(features, target, "y", order=order)


def config(**keys):
    return RunConfig(data="a.csv", **keys)


@pytest.mark.parametrize("task", TASKS)
def test_auto_weights_recent_rows_after_a_shift_and_not_in_a_steady_world(task):
    assert 0 < choose_half_life(config(), history(task, shift_at=2400)) < 600
    assert [choose_half_life(config(), history(task, seed=seed)) for seed in range(4)] == [None] * 4


def test_a_shift_is_found_in_a_wide_table():
    assert choose_half_life(config(), history(shift_at=2500, width=300))


def test_no_fold_takes_its_half_life_from_later_rows(tmp_path):
    table = StoredTable.write(history(shift_at=2300), tmp_path)
    assert [fold.half_life for fold in stages.split(config(folds=3), table)] == [None] * 3
    table = StoredTable.write(history(shift_at=1700), tmp_path)
    assert [bool(fold.half_life) for fold in stages.split(config(folds=3), table)] == [False, False, True]


def test_a_row_counts_half_at_the_age_of_one_half_life():
    dataset = replace(history(), weights=np.full(ROWS, 3.0))
    assert with_recency(dataset, 100).weights[[-1, -101, -201, 0]] == pytest.approx([3, 1.5, 0.75, 0])


def test_the_users_word_overrides_the_backtest():
    shifted = history(shift_at=2400)
    assert choose_half_life(config(half_life="None"), shifted) is None
    assert choose_half_life(config(half_life="2w"), replace(shifted, order_is_duration=True)) == 14 * 86_400
    assert choose_half_life(config(model=KNeighborsClassifier()), shifted) is None


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"half_life": "2w"}, "holds numbers"),
        ({"half_life": 5, "order_by": None}, "needs a time order"),
        ({"half_life": 0}, "above 0"),
        ({"half_life": "soon"}, "number of weeks"),
        ({"half_life": 0.01}, "one outcome"),
        ({"half_life": 5, "model": KNeighborsClassifier()}, "takes no sample weights"),
    ],
)
def test_a_half_life_that_cannot_work_is_refused(keys, message):
    dataset = history()
    frame = dataset.features.assign(y=dataset.target.values, day=dataset.order)
    with pytest.raises(InputError, match=message):
        lafs.compare(frame, **{"target": "y", "order_by": "day", "methods": ["mi"], "k": 2} | keys)


def test_selection_and_training_follow_a_shift(threads_as_workers):
    dataset = history(shift_at=2400)
    frame = dataset.features.assign(y=dataset.target.values, day=dataset.order)
    keys = {"target": "y", "order_by": "day", "methods": ["lafs"], "k": 2, "folds": 2, "model": "linear"}
    assert sorted(lafs.compare(frame, **keys).features) == ["x2", "x3"]
    assert sorted(lafs.compare(frame, half_life="none", **keys).features) == ["x0", "x1"]
