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


def test_rows_of_classes_that_the_sample_lacks_are_counted_in_a_note():
    frame = loans(3000)
    frame.loc[:299, "target"] = [f"rare {row}" for row in range(300)]
    dataset = read_and_plan(load_run_config(frame, {"sample": 200}), frame).dataset
    n_lacking = (~frame["target"].isin(dataset.target.classes)).sum()
    assert n_lacking > 200 and dataset.table_rows == 3000 - n_lacking
    assert any(note.startswith(f"Left out {n_lacking} rows whose class") for note in dataset.notes)


def test_a_table_that_changes_during_the_run_is_warned_of(tmp_path):
    path = tmp_path / "loans.parquet"
    loans(3000).to_parquet(path)
    plan = read_and_plan(load_run_config(path, {"sample": 500, "model": "linear"}))
    table = StoredTable.write(plan.dataset, tmp_path, whole=plan.whole)
    loans(3100).to_parquet(path)
    _, (finding,) = final_model.train_on_whole_table(plan.config, table, "lafs", ["x0"], None)
    assert "got 3,100 rows, not 3,000" in finding.message
