import io
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.settings import PREFECT_API_URL, temporary_settings

import lafs
from lafs import InputError, load_features
from lafs.services.mlflow.cleaning import clean_workspace
from lafs.services.mlflow.client import mlflow_client
from lafs.services.workspace.leases import holding_lease

MISBEHAVING = """
import os, time
from pathlib import Path
from lafs.selectors.boosting import GainSelector

class FailsLater(GainSelector):
    def _rank(self, problem):
        if Path("fitted-once").exists():
            raise ZeroDivisionError("no luck")
        Path("fitted-once").touch()
        return super()._rank(problem)

class Hangs(GainSelector):
    def _rank(self, problem):
        time.sleep(3600)

class DiesOnce(GainSelector):
    def _rank(self, problem):
        if not Path("died").exists():
            Path("died").touch()
            os.kill(os.getpid(), 9)
        return super()._rank(problem)
"""


def run(data, **flags):
    return lafs.run(data, **{"folds": 3, "methods": "lgbm-gain", "model": "linear", "n_jobs": 1, **flags})


def artifact(run_id, name):
    return Path(mlflow_client().download_artifacts(run_id, name)).read_text()


def children(summary):
    client = mlflow_client()
    experiment = client.get_run(summary.run_id).info.experiment_id
    return client.search_runs([experiment], f"tags.`mlflow.parentRunId` = '{summary.run_id}'")


def task_states(summary, prefect_api):
    """The server records tasks a moment after they end."""
    flow_run = FlowRunFilter(
        id={"any_": [mlflow_client().get_run(summary.run_id).data.tags["prefect.flow_run_id"]]}
    )
    with temporary_settings({PREFECT_API_URL: prefect_api}), get_client(sync_client=True) as prefect:
        for _ in range(120):
            states = {task.name: task.state_name for task in prefect.read_task_runs(flow_run_filter=flow_run)}
            if any(
                name.startswith("write_report") and state == "Completed" for name, state in states.items()
            ):
                break
            time.sleep(0.5)
    return states


@pytest.mark.oldest
def test_a_run_is_logged_whole_and_an_added_method_costs_only_itself(pipeline, planted_csv, prefect_api):
    summary = run(planted_csv, methods="lafs,random", k="3,6", model="xgboost")
    assert (summary.method, summary.k, summary.rows, summary.version) == ("lafs", 3, 200, 1)
    assert set(summary.features) == {"x0", "x1", "colour"}
    assert {(row["method"], row["k"]) for row in summary.to_dict()["leaderboard"]} == {
        ("lafs", 3),
        ("lafs", 6),
        ("random", 3),
        ("random", 6),
        ("all", 12),
    }
    feature_set = json.loads(artifact(summary.run_id, "feature_set.json"))
    assert (feature_set["format_version"], feature_set["features"]) == (1, summary.features)
    assert json.loads(artifact(summary.run_id, "validation.json"))["success"]
    assert artifact(summary.run_id, "report.html") == Path(summary.report).read_text()

    explained = lafs.explain(summary.name).set_index("name")
    assert explained.index[:3].tolist() == summary.features
    assert explained["status"].value_counts().to_dict() == {"no-signal": 9, "selected": 3}
    assert (explained["low"][:3] > 0).all()

    logged = {child.info.run_name: child for child in children(summary)}
    assert len(logged) == 5 and {child.info.status for child in logged.values()} == {"FINISHED"}
    chosen = logged["lafs k=3"]
    assert chosen.data.params == {"method": "lafs", "k": "3"}
    per_fold = mlflow_client().get_metric_history(chosen.info.run_id, "fold_auc")
    assert sorted(point.step for point in per_fold) == [0, 1, 2]
    assert np.mean([point.value for point in per_fold]) == pytest.approx(chosen.data.metrics["auc"])
    importances = pd.read_csv(
        io.StringIO(artifact(chosen.info.run_id, "importances.csv")), index_col="column"
    )
    assert importances.filter(like="fold_").sum().tolist() == pytest.approx([1, 1, 1])
    subsets = json.loads(artifact(chosen.info.run_id, "subsets.json"))["folds"]
    assert [set(subset) for subset in subsets] == [set(summary.features)] * 3

    next(pipeline.cache.iterdir()).write_bytes(b"damaged")
    again = run(planted_csv, methods="lafs,random,mi", k="3,6", model="xgboost", choose_method="lafs")
    assert (again.features, again.version) == (summary.features, 2)
    jobs = {name: state for name, state in task_states(again, prefect_api).items() if " " in name}
    computed = {name for name, state in jobs.items() if state != "Cached"}
    assert len(jobs) == 17 and len(computed) == 4
    assert computed > {"mi fold 1", "mi fold 2", "mi fold 3"}


def test_failing_methods_are_marked_and_the_others_finish(
    pipeline_with_processes, planted_csv, tmp_path, monkeypatch
):
    (tmp_path / "misbehaving.py").write_text(MISBEHAVING)
    monkeypatch.syspath_prepend(tmp_path)
    methods = "misbehaving.FailsLater,misbehaving.Hangs,misbehaving.DiesOnce"
    summary = run(planted_csv, methods=methods, k=3, time_limit=4)
    assert summary.failures == {
        "misbehaving.FailsLater": "ZeroDivisionError: no luck",
        "misbehaving.Hangs": "it exceeded the time limit of 4 s",
    }
    assert {row["method"] for row in summary.to_dict()["leaderboard"]} == {"misbehaving.DiesOnce", "all"}
    assert (tmp_path / "died").exists()
    assert {c.info.run_name for c in children(summary) if c.info.status == "FAILED"} == set(summary.failures)


def test_failed_validation_stops_the_run_and_is_logged(pipeline, planted_csv):
    with pytest.raises(InputError, match="'x0' breaks the rule min 0"):
        run(planted_csv, rules=[{"column": "x0", "min": 0}])
    client = mlflow_client()
    (parent,) = client.search_runs([client.get_experiment_by_name("planted").experiment_id])
    assert parent.info.status == "FAILED"
    assert not json.loads(artifact(parent.info.run_id, "validation.json"))["success"]
    assert not client.search_model_versions()


def test_regression_with_weights_forced_columns_and_groups(pipeline, planted_csv):
    table = pd.read_csv(planted_csv).drop(columns="label")
    table.assign(price=3 * table["x2"] + table["x3"], w=1 + np.arange(200) % 3).to_csv(
        planted_csv, index=False
    )
    summary = run(planted_csv, target="price", weight="w", keep="x9", column_groups=[["x3", "x4"]], k=3)
    assert (summary.task, summary.metric, summary.features) == ("regression", "r2", ["x9", "x2", "x3", "x4"])
    assert (
        summary.k == 4 and summary.leaderboard.loc[0]["r2"] > 0.8 and summary.leaderboard.loc[0]["rmse"] > 0
    )


def test_survival_and_cleaning(pipeline, planted_csv):
    rng = np.random.default_rng(0)
    table = pd.read_csv(planted_csv).drop(columns="label")
    table["days"] = rng.exponential(np.exp(-2 * table["x7"]))
    table.assign(died=(rng.random(200) < 0.7).astype(int)).to_csv(planted_csv, index=False)
    survival = {"task": "survival", "time": "days", "event": "died"}
    summary = run(planted_csv, **survival, methods="lgbm-gain,frf-fs", k=1)
    assert (summary.metric, summary.features) == ("concordance", ["x7"])
    assert summary.leaderboard.loc[0]["concordance"] > 0.7

    with pytest.raises(InputError):  # It leaves a snapshot that no version needs.
        run(planted_csv, **survival, drop="x1", rules=[{"column": "x0", "min": 0}])
    n_jobs = 3 * 3 + 2  # In each fold two methods and the refits; the final selection and the q-values.
    assert clean_workspace(pipeline, keep_versions=None, dry_run=True)["cache"].freed_files == n_jobs
    with holding_lease(pipeline):
        (pipeline.cache / "of-a-live-run.npz").touch()
        usage = clean_workspace(pipeline, keep_versions=None, dry_run=False)
    assert [file.name for file in pipeline.cache.iterdir()] == ["of-a-live-run.npz"]
    assert (usage["snapshots"].kept_files, len(list(pipeline.snapshots.iterdir()))) == (1, 1)
    assert load_features("planted", version=1) == ["x7"]
