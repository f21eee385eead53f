import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lafs.data.dataset import Dataset
from lafs.data.target import Target
from lafs.explanation.main_effects import unexplained_interactions
from tests.explanation.explaining import explain

PROPOSED = [["a", "when"], ["a", "plan"], ["b", "c"], ["a", "b"], ["when", "plan"], ["a", "when", "plan"]]


def table(task, strength, n_rows=4000):
    """Strong, bent main effects that add up on the link's scale, and one product of this strength."""
    rng = np.random.default_rng(0)
    a, b, c, days = rng.normal(size=(4, n_rows))
    frame = pd.DataFrame({"a": a, "b": b, "c": np.where(rng.random(n_rows) < 0.1, np.nan, c)})
    frame["when"] = pd.Timestamp("2024-01-01") + pd.to_timedelta((100 * days).round(), "D")
    frame["plan"] = pd.Categorical(rng.choice(["x", "y", "z"], n_rows))
    margin = 1.5 * a + days + np.abs(b) + 2 * (frame["plan"] == "x").to_numpy() - 3 + strength * b * c
    by_class = np.c_[margin, 0 * a, b] + rng.gumbel(size=(n_rows, 3))
    target = {
        "two classes": Target("classification", by_class[:, :2].argmax(axis=1), np.arange(2)),
        "three classes": Target("classification", by_class.argmax(axis=1), np.arange(3)),
        "regression": Target("regression", 1e6 + margin + rng.normal(size=n_rows)),
        "exp": Target("regression", rng.poisson(np.exp(margin / 2)).astype(float)),
        "survival": Target("survival", rng.exponential(np.exp(-margin)), event=rng.random(n_rows) < 0.7),
    }[task]
    return Dataset(frame, target, "y")


@pytest.mark.parametrize("task", ["two classes", "three classes", "regression", "exp", "survival"])
@pytest.mark.parametrize(("strength", "expected"), [(0, []), (0.7, [["b", "c"]])])
def test_only_the_planted_product_passes(task, strength, expected):
    dataset = table(task, strength)
    found = unexplained_interactions(dataset, dataset.names, PROPOSED, "exp" if task == "exp" else "identity")
    assert [columns for columns, _ in found] == expected


def test_rows_that_repeat_a_subject_are_no_more_evidence():
    once = table("two classes", 0, n_rows=300)
    rows = np.tile(np.arange(300), 50)
    repeated = once.take(rows)
    assert unexplained_interactions(repeated, once.names, PROPOSED)
    grouped = Dataset(repeated.features, repeated.target, "y", groups=rows.astype(str))
    assert unexplained_interactions(grouped, once.names, PROPOSED) == []


def test_the_scale_is_that_of_the_models_objective():
    dataset = table("exp", 0, n_rows=2000)
    frame = dataset.features.assign(y=dataset.target.values + 0.5 * (dataset.target.values > 0))
    keys = {"methods": "lafs", "k": 4, "folds": 2, "task": "regression"}
    assert explain(frame, **keys, model_params={"n_estimators": 20})[2].interactions
    poisson = {"n_estimators": 20, "objective": "count:poisson"}
    assert explain(frame, **keys, model_params=poisson)[2].interactions == []


def test_the_tutorials_additive_table_shows_no_interaction(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "start.md").read_text()
    monkeypatch.chdir(tmp_path)
    exec(re.findall(r"```python\n(.*?)```", page, re.S)[0], {})
    selections = []

    def run_job(job, stored):
        selections.append(job.run(stored))
        return selections[-1]

    keys = {"target": "churned", "methods": "lafs", "k": 3, "folds": 2, "model": "linear"}
    explanation = explain(pd.read_csv("next_month.csv"), run_job, **keys)[2]
    assert any(getattr(each, "interactions", []) for each in selections)  # The scan proposes one.
    assert explanation.interactions == []
    assert not any("together" in column.reason for column in explanation.table.columns)
