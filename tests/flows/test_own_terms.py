"""Whole runs with the user's own model, metric and feature sets, and with sizes that are left open."""

import json
import sys
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lafs
from lafs.cli.main import app
from lafs.services.mlflow.client import mlflow_client
from lafs.services.mlflow.registry.production import open_registry
from tests.io.test_http import start_server  # noqa: F401

QUICK = {"methods": "mrmr", "folds": 3, "n_jobs": 1}
OWN_MODULE = """
from sklearn.linear_model import LogisticRegression

class Cautious(LogisticRegression):
    pass

def missed(y_true, y_pred):
    return ((y_true == 1) & (y_pred == 0)).mean()
"""
OWN_CONFIG = """
name: planted
data: ../planted.csv
methods: mrmr
k: 3
folds: 3
n_jobs: 1
model: beside_the_config.Cautious
metric: beside_the_config.missed
threshold: 0.2
"""


def weak_causes(rows, causes, columns):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    return table.assign(y=table.iloc[:, :causes].sum(axis=1) + rng.normal(size=rows))


def test_the_leaderboard_agrees_with_scikit_learn_on_the_logged_folds(pipeline):
    table = weak_causes(500, 3, 6)
    table["y"] = np.where(table["y"] > 1.5, "bad", "good")
    keys = {"model": "linear", "metric": "average_precision", "positive": "bad", "k": 3}
    result = lafs.run(table, **keys, **QUICK, feature_sets={"today": ["X0", "x5"]})

    logged = pd.read_csv(mlflow_client().download_artifacts(result.run_id, "out_of_fold_predictions.csv"))
    assert logged["target"].tolist() == table["y"].tolist()
    board = result.leaderboard.set_index("method")["average_precision"]
    is_bad = table["y"] == "bad"
    tests = [logged["fold"] == fold for fold in (1, 2, 3)]
    from_log = [average_precision_score(is_bad[test], logged["probability_bad"][test]) for test in tests]
    assert board["mrmr"] == pytest.approx(np.mean(from_log))
    for method, columns in (("all", table.columns[:-1]), ("today", ["x0", "x5"]), ("mrmr", result.features)):
        scores = []
        for test in tests:
            model = make_pipeline(StandardScaler(), LogisticRegression()).fit(
                table[~test][columns], is_bad[~test]
            )
            scores.append(
                average_precision_score(is_bad[test], model.predict_proba(table[test][columns])[:, 1])
            )
        assert board[method] == pytest.approx(np.mean(scores), abs=0.005)
    assert mlflow_client().get_run(result.run_id).data.metrics["average_precision"] == board["mrmr"]
    assert "Your set 'today'" in result.verdict[1] and "is worth making" in result.verdict[1]
    page = Path(result.report).read_text(encoding="utf-8")
    assert "Precision against recall" in page and "scored with <bdi>a linear model" in page


def test_each_kind_of_model_is_compared_with_a_champion_of_another(pipeline, planted_csv, monkeypatch):
    table = pd.read_csv(planted_csv)
    forest = RandomForestClassifier(n_estimators=30)
    for version, model in enumerate([forest, "xgboost", "lightgbm", "linear"], 1):
        result = lafs.retrain(table, model=model, k=3, margin=0.2, **QUICK)
        assert result.comparison == "chance" if version == 1 else result.figures["champion"] > 0.85
        lafs.promote("label", version)
        assert (lafs.predict("label", table)["prediction"] == table["label"]).mean() > 0.85

    Path("project").mkdir()
    Path("project/beside_the_config.py").write_text(OWN_MODULE)
    Path("project/own.yaml").write_text(OWN_CONFIG)
    result = lafs.retrain("project/own.yaml")
    assert (result.decision, result.metric) == ("promoted", "missed")
    assert result.leaderboard["missed"].is_monotonic_increasing
    assert lafs.retrain("project/own.yaml").decision == "unchanged"

    Path("project/beside_the_config.py").unlink()
    monkeypatch.delitem(sys.modules, "beside_the_config")
    scores = lafs.predict("planted", table)
    assert ((scores["probability_yes"] >= 0.2) == (scores["prediction"] == "yes")).all()
    served = mlflow.pyfunc.load_model(mlflow_client().get_model_version("planted", "1").source)
    pd.testing.assert_frame_equal(served.predict(table), scores)


def test_with_no_k_the_sizes_go_on_until_nothing_is_lost(threads_as_workers):
    table = weak_causes(1500, 60, 150)
    keys = {"model": "linear", **QUICK, "methods": "sklearn.feature_selection.SelectKBest"}
    result = lafs.compare(table, **keys)
    by_size = result.leaderboard.set_index("k").sort_index()
    assert {5, 10, 20, 40, 80} < set(by_size.index)
    assert result.k > 40 and len(result.features) == result.k
    assert by_size["r2"][result.k] > by_size["r2"].max() - 0.02
    assert by_size.index[by_size.index < result.k].max() >= 0.8 * result.k
    assert by_size["select_seconds"].iloc[:-1].nunique() == 1
    assert 20 < lafs.compare(table, tolerance=0.45, **keys).k <= 40


def test_with_no_k_the_sizes_go_down_too_and_a_method_that_is_not_nested_selects_anew(threads_as_workers):
    result = lafs.compare(weak_causes(400, 3, 40), **{"model": "linear", **QUICK, "methods": "fsa"})
    assert sorted(result.features) == ["x0", "x1", "x2"]
    assert {2, 3, 5} < set(result.leaderboard["k"])


def test_shuffled_labels_give_no_list(pipeline, capsys):
    weak_causes(120, 0, 40).to_csv("noise.csv", index=False)

    def output(*arguments):
        capsys.readouterr()
        app([*arguments, "noise.csv", "-k", "3", "--n-jobs", "1"], standalone_mode=False)
        return capsys.readouterr().out

    for printed in (output("select", "--method", "mrmr"), output("run", "--methods", "mrmr", "--folds", "3")):
        assert "nothing beats chance" in printed.splitlines()[0].lower()
        assert not any(f"x{j}" in printed.split() or f"x{j}," in printed for j in range(40))
    assert json.loads(output("select", "--method", "mrmr", "--json"))["beats_chance"] is False
    page = (pipeline.reports / "noise-no-signal.html").read_text(encoding="utf-8")
    assert "nothing beats chance</h1>" in page and 'class="chips"' not in page


def test_the_report_names_its_run_and_no_secret_of_the_url_is_stored(pipeline, start_server):  # noqa: F811
    address, _ = start_server()
    url = address.replace("//", "//ann:hunter2@") + "/t.csv?sig=hunter2#hunter2"
    result = lafs.run(url, methods="mi", k=1, folds=2, model="linear", n_jobs=1)
    run = mlflow_client().get_run(result.run_id)
    page = Path(result.report).read_text(encoding="utf-8")
    shown = address.replace("//", "//***@") + "/t.csv?***"
    assert all(text in page for text in (shown, result.run_id, run.data.params["data_digest"]))
    assert f"xgboost {xgboost.__version__}" in page.replace("xgboost-cpu", "xgboost")
    stored = [path for path in pipeline.reports.parent.rglob("*") if path.is_file()]
    assert [path for path in stored if b"hunter2" in path.read_bytes()] == []


def test_costs_reach_mlflow_the_version_and_explain(pipeline):
    costs = {"vendor": {"columns": ["x2", "x3"], "cost": 5}, "*": 0.1}
    result = lafs.run(weak_causes(300, 3, 6), costs=costs, budget=0.25, model="linear", **QUICK)
    assert (sorted(result.features), result.cost) == (["x0", "x1"], 0.2)

    client = mlflow_client()
    assert client.get_run(result.run_id).data.metrics["cost"] == 0.2
    assert [point.value for point in client.get_metric_history(result.run_id, "trade_off_cost")] == [
        0.1,
        0.2,
        5.6,
    ]
    (bundle,) = pd.read_csv(client.download_artifacts(result.run_id, "bundles.csv")).to_dict("records")
    assert (bundle["fee"], bundle["used"]) == (5, 0) and bundle["loss_of_all"] > 0.1
    assert client.get_model_version("y", "1").tags["cost"] == "0.2"
    assert open_registry("y").record(1).config["costs"] == costs
    reason = lafs.explain("y").set_index("name")["reason"]["x2"]
    assert reason.startswith("Out for its price: it would add 5.1 to the cost, with 'vendor', and 0.05 of")
