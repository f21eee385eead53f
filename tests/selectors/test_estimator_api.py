import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from lafs import make_selector
from lafs.selectors import boosting, forest, fuzzy
from lafs.selectors.registry import METHODS

NAMES = [*METHODS, "sklearn.feature_selection.SelectKBest"]
BRIEF = {"lafs": {"steps": 20}, "lafs-paper": {"epochs": 2}, "fsa": {"epochs": 20}}
WEIGHT_CHECKS = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
WHY_WEIGHTS_ARE_NOT_REPEATS = {
    "lafs": "batches are drawn by row, so repeated rows change them",
    "lafs-paper": "batches are drawn by row, so repeated rows change them",
    "mi": "repeated rows are each other's nearest neighbours",
    "mrmr": "bins hold equal numbers of rows, whatever their weights",
    "rfe-lgbm": "LightGBM's least leaf size counts rows, not weights",
    "lgbm-gain": "LightGBM's least leaf size counts rows, not weights",
    "forest": "a few trees are too noisy, so the whole forest has a test of its own",
    "frf-fs": "bootstrap samples are drawn by row, so repeated rows change them",
    "sklearn.feature_selection.SelectKBest": "it takes no weights, so rows are resampled by theirs",
}


@pytest.fixture
def few_trees(monkeypatch):
    """For tests of the interface, which fit many times."""
    monkeypatch.setattr(boosting, "N_TREES", 10)
    monkeypatch.setattr(forest, "N_TREES", 10)
    monkeypatch.setattr(fuzzy, "MIN_TREES", fuzzy.TREES_PER_BATCH)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", NAMES)
def test_scikit_learns_estimator_checks(name, few_trees):
    selector = make_selector(name, k=1, random_state=0, **BRIEF.get(name, {}))
    reason = WHY_WEIGHTS_ARE_NOT_REPEATS.get(name)
    results = estimator_checks.check_estimator(
        selector, expected_failed_checks=dict.fromkeys(WEIGHT_CHECKS if reason else [], reason), on_fail=None
    )
    assert len(results) > 40
    assert {r["check_name"]: repr(r["exception"]) for r in results if r["status"] == "failed"} == {}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("check", WEIGHT_CHECKS)
def test_in_a_forest_a_weight_counts_as_that_many_rows(check):
    getattr(estimator_checks, check)("ForestSelector", make_selector("forest", k=1, random_state=0))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_global_output_transform_pandas,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_get_feature_names_out_error,
    ],
)
def test_output_containers_and_names(check):
    check("MRMRSelector", make_selector("mrmr", k=2))


@pytest.mark.parametrize("name", [name for name in NAMES if name != "random"])
def test_grid_search_over_a_generator_of_splits_then_clone_and_pickle(name, table, few_trees):
    X, y = table
    pipeline = make_pipeline(make_selector(name, random_state=0), LogisticRegression())
    size = f"{pipeline.steps[0][0]}__k"
    search = GridSearchCV(pipeline, {size: [1, 2]}, cv=KFold(2).split(X), error_score="raise").fit(X, y)
    selector = search.best_estimator_[0]
    assert selector.get_feature_names_out().tolist() == ["c", "f"]
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(search.best_estimator_)).predict(X), search.predict(X)
    )
    again = clone(selector).fit(X, y)
    np.testing.assert_array_equal(again.ranking_, selector.ranking_)
    # Sums in float32 are not rounded alike in every fit.
    np.testing.assert_allclose(again.feature_importances_, selector.feature_importances_, atol=1e-5)


RANK_WITH_EVERY_METHOD = f"""
import json, numpy as np, pandas as pd, lafs
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(80, 9))).add_prefix("x").assign(text=rng.choice(list("abcdefg"), 80))
y = rng.choice(["yes", "no"], 80)
print(json.dumps([lafs.make_selector(m, k=3, random_state=7).fit(X, y).ranking_.tolist() for m in {NAMES}]))
"""


def test_a_seed_gives_the_same_ranking_in_another_process(capsys):
    exec(RANK_WITH_EVERY_METHOD, {})
    there = subprocess.check_output(
        [sys.executable, "-c", RANK_WITH_EVERY_METHOD], env=os.environ | {"PYTHONHASHSEED": "123"}
    )
    assert json.loads(there) == json.loads(capsys.readouterr().out)
