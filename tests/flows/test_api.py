"""`lafs.run`, `retrain`, `compare` and `predict`, called as users call them."""

import html
import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from prefect import flow, get_client
from prefect.runtime import flow_run
from prefect.settings import PREFECT_API_URL, temporary_settings

import lafs
from lafs.services.mlflow.client import mlflow_client

EXAMPLES = Path(__file__).parents[2] / "examples"
KEYS = {"methods": ["lgbm-gain", "mi"], "k": [2, 3], "folds": 2, "model": "linear", "n_jobs": 1}
TIMES = ["select_seconds", "train_seconds"]

UNGUARDED_SCRIPT = """
import asyncio, logging, os, sys
import lafs

logging.basicConfig(filename="own.log", filemode="w", level=logging.INFO)
state = lambda: (dict(os.environ), list(logging.root.handlers), logging.root.level, os.getcwd())
before = state()

async def cell():  # A notebook's cells run inside an event loop.
    return lafs.run("planted.csv", methods="mi", k=3, folds=2, model="linear", n_jobs=1)

print(asyncio.run(cell()).run_id)
lafs.predict("planted", "planted.csv", version=1)
assert state() == before, set(os.environ.items()) ^ set(before[0].items())
logging.info("still logging")
"""


def run_script(path):
    done = subprocess.run([sys.executable, path], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.oldest
def test_a_frame_gives_the_result_of_its_file_and_compare_that_of_run(
    pipeline_with_processes, planted_csv, monkeypatch
):
    from_file = lafs.run(planted_csv, **KEYS)
    as_text = pd.read_csv(planted_csv, dtype=str)
    monkeypatch.setenv("LAFS_HOME", str(planted_csv.parent / "unused"))
    monkeypatch.setenv("PREFECT_API_URL", "http://127.0.0.1:1/api")

    compared = lafs.compare(as_text, **KEYS)

    assert not (planted_csv.parent / "unused").exists()
    assert (compared.features, compared.verdict) == (from_file.features, from_file.verdict)
    pd.testing.assert_frame_equal(
        compared.leaderboard.drop(columns=TIMES), from_file.leaderboard.drop(columns=TIMES)
    )
    assert html.escape(Path(from_file.report).read_text(encoding="utf-8")) in from_file._repr_html_()
    fields = json.loads(json.dumps(from_file.to_dict(), allow_nan=False))
    assert all(hasattr(from_file, name) for name in fields)
    assert next(row for row in fields["leaderboard"] if row["method"] == "all")["stability"] is None


def test_a_retraining_is_a_subflow_and_its_failure_leaves_the_callers_run_alone(pipeline, planted_csv):
    table = pl.read_csv(planted_csv)

    @flow
    def nightly():
        with pytest.raises(lafs.InputError, match="breaks the rule"):
            lafs.retrain(table, target="label", rules=[{"column": "x0", "min": 0}], **KEYS)
        return flow_run.id, lafs.retrain(table, target="label", **KEYS)

    url = os.environ.pop("PREFECT_API_URL")
    with temporary_settings({PREFECT_API_URL: url}), get_client(sync_client=True) as client:
        parent, result = nightly()
        child = client.read_flow_run(mlflow_client().get_run(result.run_id).data.tags["prefect.flow_run_id"])
        assert str(client.read_task_run(child.parent_task_run_id).flow_run_id) == parent
        assert client.read_flow_run(parent).state.is_completed()
        assert client.read_flow_run(parent).tags == []
    assert (result.name, result.decision, result.champion) == ("label", "promoted", 1)

    rows = pd.read_csv(planted_csv).sample(5, random_state=0)
    scores = lafs.predict("label", rows)
    pd.testing.assert_frame_equal(scores, lafs.predict("label", planted_csv).loc[rows.index])


def test_a_script_needs_no_guard_uses_its_profile_and_keeps_its_environment_and_logging(
    workspace, prefect_api, planted_csv, tmp_path, monkeypatch
):
    (tmp_path / "prefect").mkdir()
    profiles = f'active = "team"\n[profiles.team]\nPREFECT_API_URL = "{prefect_api}"\n'
    (tmp_path / "prefect" / "profiles.toml").write_text(profiles)
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts" / "unguarded.py").write_text(UNGUARDED_SCRIPT)
    (tmp_path / "random.py").write_text("raise ImportError('a file of the user')")

    run_id = run_script(tmp_path / "scripts" / "unguarded.py").stdout.strip()

    assert not workspace.prefect_home.exists()
    with temporary_settings({PREFECT_API_URL: prefect_api}), get_client(sync_client=True) as client:
        logged = client.read_flow_run(mlflow_client().get_run(run_id).data.tags["prefect.flow_run_id"])
    assert logged.state.is_completed()
    assert "still logging" in (tmp_path / "own.log").read_text()


@pytest.mark.parametrize("function", [lafs.run, lafs.retrain, lafs.compare])
@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"target": "lable"}, "Did you mean 'label'"),
        ({"fold": 3}, "Did you mean 'folds'"),
        ({"k": 50}, "Lower k"),
        ({"methods": ["lgbm"]}, "no method 'lgbm'"),
        ({"folds": 150}, "too few for 150 folds"),
        ({"group": "colour"}, "5 folds need 5 groups"),
        ({"data": [[1, 2]]}, "Cannot read a table from a list"),
    ],
)
def test_bad_input_is_refused_before_anything_starts(function, keys, message, planted_csv, monkeypatch):
    home = planted_csv.parent / "home"
    monkeypatch.setenv("LAFS_HOME", str(home))
    with pytest.raises(lafs.InputError, match=message):
        function(**{"data": pd.read_csv(planted_csv), **keys})
    assert not home.exists()


@pytest.mark.oldest
def test_the_example_goes_from_a_frame_to_a_scored_champion(pipeline):
    output = run_script(EXAMPLES / "frame_to_champion.py").stdout
    assert output.startswith("promoted")
    assert float(output.split()[-1]) > 0.9


def test_the_example_flow_retrains_and_scores(pipeline):
    log = run_script(EXAMPLES / "own_flow.py").stderr
    assert "Version 1: promoted" in log
    scores = pd.read_csv("scores.csv")
    assert scores["prediction"].corr(scores["target"]) > 0.6
