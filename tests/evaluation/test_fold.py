import weakref
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from lafs import InputError
from lafs.config.run import RunConfig
from lafs.data.dataset import Dataset
from lafs.data.target import Target, parse_target
from lafs.evaluation.comparison import out_of_fold
from lafs.evaluation.fold import evaluate_fold
from lafs.evaluation.metrics import score
from lafs.evaluation.planning import plan_run
from lafs.evaluation.recipe import Recipe, select_subsets, train_model
from lafs.evaluation.splits import make_folds
from lafs.models import fitting, linear
from lafs.pipeline import table as storage
from lafs.pipeline.jobs import FoldJob


def noise(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    features = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("f")
    return Dataset(features, parse_target(rng.permutation(rows) % 2), "y")


def cross_validated_auc(dataset, recipe):
    folds = make_folds(dataset, 5, 1, 0)
    results = [evaluate_fold(dataset, fold, recipe) for fold in folds]
    return score("auc", dataset.target, out_of_fold(folds, results, recipe.ks[0], len(dataset)))


def test_random_labels_on_a_wide_table_score_at_chance():
    tables, recipe = [noise(120, 2000, seed) for seed in range(3)], Recipe("lafs", [10], model="linear")
    assert np.mean([cross_validated_auc(table, recipe) for table in tables]) == pytest.approx(0.5, abs=0.08)

    # The test can see a leak: selecting on all rows first scores far above chance.
    leaked = replace(
        tables[0], features=tables[0].features.iloc[:, select_subsets(tables[0], recipe).subsets[10]]
    )
    assert cross_validated_auc(leaked, recipe) > 0.68


@pytest.mark.parametrize("method", ["lafs", "mi", "lgbm-gain", "fsa"])
def test_nothing_fitted_depends_on_the_test_rows(method):
    dataset = noise(80, 12)
    dataset.features["text"] = pd.Categorical(np.resize(list("abc"), 80), categories=list("abcz"))
    fold = make_folds(dataset, 4, 1, 0)[0]
    features, labels = dataset.features.copy(), dataset.target.values.copy()
    features.iloc[fold.test[1:], :12] *= 1000
    features.iloc[fold.test[1:], 12] = "z"
    labels[fold.test] = 1 - labels[fold.test]
    altered = Dataset(features, replace(dataset.target, values=labels), "y")
    before, after = (evaluate_fold(table, fold, Recipe(method, [3, 13])) for table in (dataset, altered))
    np.testing.assert_allclose(before.importances, after.importances, atol=1e-5)
    np.testing.assert_array_equal(before.predictions[13][0], after.predictions[13][0])


def test_a_large_tables_rows_are_freed_before_the_model_on_all_columns_is_fitted(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "MAX_KEPT_CELLS", 0)
    dataset = noise(40, 3)
    stored = storage.StoredTable.write(dataset, tmp_path)
    read_columns = stored._read_columns
    frames = []
    held_during_fit = []

    def read_and_watch(*arguments):
        frame = read_columns(*arguments)
        frames.append(weakref.ref(frame))
        return frame

    def fit_and_look(*arguments):
        held_during_fit.extend(frame() is not None for frame in frames)
        return linear.fit_linear(*arguments)

    monkeypatch.setattr(stored, "_read_columns", read_and_watch)
    monkeypatch.setattr(fitting, "fit_linear", fit_and_look)
    fold = make_folds(dataset, 2, 1, 0)[0]
    FoldJob(stored.snapshot, Recipe("all", [], model="linear"), "", fold).run(stored)
    assert held_during_fit == [False]


def test_class_weights_go_by_the_users_labels():
    target = parse_target(["no", "no", "no", "yes"])
    assert Recipe("mi", [1], class_weight={"yes": 5}).row_weights(target, np.full(4, 2)).tolist() == [
        2,
        2,
        2,
        10,
    ]
    assert Recipe("mi", [1], class_weight="balanced").row_weights(target, None) == pytest.approx(
        [2 / 3] * 3 + [2]
    )


def test_a_plan_fills_in_sizes_and_leaves_out_what_cannot_do_the_task():
    dataset = replace(noise(50, 30), target=parse_target(np.linspace(0, 1, 50)))
    config, notes = plan_run(RunConfig(data="a/sales.csv", methods="mi,frf-fs", keep="F3"), dataset)
    assert (config.name, config.k, config.methods, config.keep) == (
        "sales",
        [6, 11, 21, "auto"],
        ["mi"],
        ["f3"],
    )
    assert notes == ["frf-fs cannot do regression, so it is left out."]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"k": 31}, "the table has 30 feature columns"),
        ({"k": 1, "keep": "f1,f2"}, "2 columns must be kept"),
        ({"metric": "r2"}, "r2"),
        ({"methods": "random"}, "No method is left"),
        ({"class_weight": {"2": 1}}, "unknown label '2'"),
        ({"method_params": {"lafs": {"devise": "cpu"}}}, "Did you mean 'device'"),
        ({"column_groups": [["f1", "g2"]]}, "'g2'"),
        ({"suite": "absent.json"}, "Cannot read the suite"),
    ],
)
def test_a_plan_refuses_what_does_not_fit_the_table(settings, message):
    with pytest.raises(InputError, match=message):
        plan_run(RunConfig(data="t.csv", **settings), noise(50, 30))


def test_balanced_classes_have_equal_shares_whatever_the_row_weights():
    target = Target("classification", np.array([0, 0, 0, 1]), np.array(["no", "yes"]))
    recipe = Recipe("mi", [1], class_weight="balanced")
    weights = recipe.row_weights(target, np.array([1.0, 1.0, 1.0, 9.0]))
    assert np.bincount(target.values, weights).tolist() == [6, 6]


def test_parameters_that_older_configs_carry_still_train_a_model():
    features = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), columns=["a", "b"])
    dataset = Dataset(features, Target("regression", features["a"].to_numpy()), "y")
    params = {"booster": "dart", "early_stopping_rounds": 5, "use_label_encoder": False}
    config, notes = plan_run(RunConfig(data="table", methods="mi", k=1, model_params=params), dataset)
    assert "'early_stopping_rounds', 'use_label_encoder'" in notes[0]
    model = train_model(dataset, Recipe.of(config, "mi"), np.array([0]))
    assert score("r2", dataset.target, model.scores(features)) > 0.9
