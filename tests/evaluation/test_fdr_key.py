import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import lafs
from lafs import InputError
from lafs.cli.main import app
from lafs.config.run import RunConfig
from lafs.data.dataset import Dataset
from lafs.data.target import parse_target
from lafs.evaluation.fold import evaluate_fold
from lafs.evaluation.planning import plan_run
from lafs.evaluation.recipe import Recipe, select_subsets
from lafs.evaluation.results import Fold
from lafs.promotion.policy import fingerprint

PLANTED = {"x0", "x1", "colour"}
HALVES = Fold(0, np.arange(200), np.arange(200, 400))


@pytest.fixture
def dataset():
    """`a` acts in all rows, and `b` in the second half only."""
    rng = np.random.default_rng(1)
    features = pd.DataFrame(rng.normal(size=(400, 8)), columns=list("abcdefgh"))
    y = features["a"] + 2 * features["b"] * (features.index >= 200) + rng.normal(size=400)
    return Dataset(features, parse_target(y), "y")


def plan(dataset, **keys):
    return plan_run(RunConfig(data="table", **{"fdr": 0.01, "n_jobs": 1, **keys}), dataset)


def select(*arguments):
    result = CliRunner().invoke(app, ["select", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0
    return result


def test_a_fold_keeps_what_its_own_rows_show_whatever_the_size_is_called(dataset):
    config, _ = plan(dataset)
    assert (config.k, config.methods) == ([2, "auto"], ["lafs"])
    recipe = Recipe.of(config, "lafs", dataset.names)
    assert evaluate_fold(dataset, HALVES, recipe).subsets[2].tolist() == [0]
    assert sorted(select_subsets(dataset, replace(recipe, ks=[1])).subsets[1]) == [0, 1]


def test_each_size_is_a_cap(dataset):
    config, _ = plan(dataset, k=[1, 5])
    subsets = select_subsets(dataset, Recipe.of(config, "lafs", dataset.names)).subsets
    assert {k: len(columns) for k, columns in subsets.items()} == {1: 1, 5: 2}


def test_a_fold_that_keeps_nothing_predicts_its_training_mean(dataset):
    dataset = replace(dataset, features=dataset.features.drop(columns="a"))
    result = evaluate_fold(dataset, HALVES, Recipe.of(plan(dataset)[0], "lafs", dataset.names))
    assert len(result.subsets[1]) == 0
    assert result.predictions[1] == pytest.approx(np.full(200, dataset.target.values[:200].mean()))


def test_a_run_with_nothing_related_stops_before_any_work(dataset):
    with pytest.raises(InputError, match="No column is related"):
        plan(replace(dataset, features=dataset.features.drop(columns=["a", "b"])))


def test_what_fdr_leaves_out_is_noted(dataset):
    config, notes = plan(replace(dataset, order=np.arange(400.0)), methods=["mi", "lafs"], k=[5, "auto"])
    assert config.methods == ["lafs"]
    assert [note.split(",")[0] for note in notes] == [
        "Only the method lafs takes fdr",
        "With fdr",
    ]
    with pytest.raises(InputError, match="Only the method lafs takes fdr"):
        plan(dataset, choose_method="mi")


def test_only_a_set_fdr_changes_the_fingerprint_and_the_recipe():
    config = RunConfig(data="table", k=[3])
    assert fingerprint(config, "digest") == "ea60b041bfb05bd2406b180d5313ce66"  # as before the key existed
    assert fingerprint(config.model_copy(update={"fdr": 0.1}), "digest") != fingerprint(config, "digest")
    assert Recipe.of(config, "lafs") == Recipe("lafs", [3])


def test_select_lists_the_related_columns_with_their_q_values(planted_csv):
    listed = json.loads(select(planted_csv, "--fdr", 0.01, "--json").stdout)
    assert set(listed["features"]) == PLANTED
    assert (listed["k"], listed["fdr"], listed["caveat"], listed["beats_chance"]) == (3, 0.01, None, True)
    assert len(listed["q_values"]) == 3
    assert max(listed["q_values"]) <= 0.01

    shown = select(planted_csv, "--fdr", 0.01, "-k", 2, "--order-by", "x9")
    assert "3 of 11 columns" in shown.stdout
    assert "holds 2 of them" in shown.stdout
    assert "No column is related" in select(planted_csv, "--fdr", 0.01, "--drop", "x0,x1,colour").stdout


def test_compare_says_what_a_cap_and_the_rate_mean(planted_csv):
    result = lafs.compare(planted_csv, fdr=0.01, k=8, folds=2, model="linear", n_jobs=1)
    assert set(result.features) == PLANTED
    assert result.verdict[0].startswith("Chosen: at most 8 of 12 columns")
    assert any("rate of 0.01, all rows give 3 columns" in sentence for sentence in result.verdict)
