from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from lafs.config.run import RunConfig
from lafs.data.dataset import Dataset
from lafs.data.target import Target
from lafs.evaluation.single import select_once
from lafs.io.dataset import SelectionInput

pytestmark = pytest.mark.filterwarnings("ignore:There is no signal")


def select_auto(dataset):
    table = SelectionInput(dataset.features, dataset.names, dataset)
    return select_once(table, RunConfig(data="table", k="auto", n_jobs=1), "lafs")


@pytest.mark.parametrize("role", ["groups", "order"])
def test_columns_that_only_identify_a_subject_or_a_day_are_no_signal(role):
    rng = np.random.default_rng(0)
    unit = np.repeat(np.arange(60), 10)
    features = rng.normal(size=(60, 6))[unit] + rng.normal(size=(600, 6)) / 100
    target = Target("regression", rng.normal(size=60)[unit])
    dataset = Dataset(pd.DataFrame(features).add_prefix("x"), target, "y")
    values = unit.astype(str) if role == "groups" else unit.astype(float)
    assert select_auto(dataset).beats_chance
    assert select_auto(replace(dataset, **{role: values})).importances == {}


@pytest.mark.parametrize("role", ["groups", "order"])
def test_a_cause_is_found_with_fewer_groups_or_times_than_folds(role):
    rng = np.random.default_rng(0)
    features = pd.DataFrame(rng.normal(size=(600, 6))).add_prefix("x")
    target = Target("regression", features["x2"].to_numpy() + rng.normal(size=600) / 2)
    unit = np.arange(600) // 150
    values = unit.astype(str) if role == "groups" else unit.astype(float)
    assert list(select_auto(Dataset(features, target, "y", **{role: values})).importances) == ["x2"]
