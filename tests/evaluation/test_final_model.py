"""The final model of a table that was sampled."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from lafs.evaluation.recipe import Recipe, train_model
from lafs.pipeline import final_model
from lafs.pipeline.intake import load_run_config, read_and_plan
from lafs.pipeline.table import StoredTable
from tests.io.tall_table import loans


def train(folder, frame, features, open_cluster=None, **settings):
    plan = read_and_plan(load_run_config(frame, {"sample": 1000, "n_jobs": 1} | settings), frame)
    table = StoredTable.write(plan.dataset, folder, whole=plan.whole)
    return final_model.train_on_whole_table(plan.config, table, "lafs", features, open_cluster)


@pytest.fixture
def little_memory(monkeypatch):
    """Room for a few thousand rows."""
    monkeypatch.setattr(final_model, "free_memory", lambda: 1_500_000)


def test_it_is_the_model_that_the_whole_table_would_give(tmp_path):
    frame, features = loans(), ["x0", "grade", "owner"]
    predictor, findings = train(tmp_path, frame, features)
    plan = read_and_plan(load_run_config(frame, {"sample": "all"}), frame)
    recipe = Recipe.of(plan.config, "lafs")
    expected = train_model(plan.dataset, recipe, plan.dataset.features.columns.get_indexer(features))
    np.testing.assert_array_equal(
        predictor.scores(plan.dataset.features), expected.scores(plan.dataset.features)
    )
    assert not findings


@pytest.mark.parametrize("model", ["xgboost", "linear", KNeighborsClassifier(50)])
def test_on_the_rows_that_fit_its_probabilities_stay_true(tmp_path, little_memory, model):
    frame = loans()
    predictor, (finding,) = train(tmp_path, frame, ["x0", "x2"], model=model)
    assert "of the 12,000 rows, since all would need about" in finding.message
    assert predictor.scores(frame)[:, 0].mean() == pytest.approx(frame["target"].eq("bad").mean(), rel=0.25)


def test_rows_of_classes_that_the_sample_lacks_are_not_left_out_in_silence(tmp_path):
    frame = loans(3000)
    frame.loc[:299, "target"] = [f"rare {row}" for row in range(300)]
    _, (finding,) = train(tmp_path, frame, ["x0"], sample=200, model="linear")
    assert "and not on 3,000" in finding.message
