"""`min_stability` and `clean --keep-versions`, on the two versions that two retrainings leave."""

import json
import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

MIN_STABILITY = 0.95


@pytest.fixture(scope="module")
def project(tmp_path_factory, empty_mlflow_store):
    folder = tmp_path_factory.mktemp("project")
    (folder / ".lafs").mkdir()
    shutil.copy(empty_mlflow_store, folder / ".lafs")
    return folder


@pytest.fixture(scope="module")
def lafs_json(project, lafs_command, prefect_api):
    def call(line):
        done = subprocess.run(
            [lafs_command, *line.split(), "--json"],
            cwd=project,
            env=os.environ | {"PREFECT_API_URL": prefect_api},
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return call


@pytest.fixture(scope="module")
def summaries(project, lafs_json):
    """Two columns carry the signal. The first retraining also selects noise, and the second has more rows."""
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(310, 20)).round(3)).add_prefix("x")
    table["label"] = np.where(table["x0"] + table["x1"] > 0, "yes", "no")
    retrain = f"retrain rows.csv --methods lgbm-gain --folds 3 --n-jobs 1 --min-stability {MIN_STABILITY}"
    table[:300].to_csv(project / "rows.csv", index=False)
    unstable = lafs_json(f"{retrain} -k 6")
    table.to_csv(project / "rows.csv", index=False)
    return unstable, lafs_json(f"{retrain} -k 2")


def chosen_row(summary):
    return next(row for row in summary["leaderboard"] if row["chosen"])


def test_min_stability_rejects_an_accurate_but_unstable_feature_set(summaries):
    unstable, stable = summaries
    assert chosen_row(unstable)["auc"] > 0.9
    assert chosen_row(unstable)["stability"] < MIN_STABILITY <= chosen_row(stable)["stability"]
    assert (unstable["decision"], unstable["champion"]) == ("rejected", None)
    assert "min_stability" in unstable["reason"]
    assert (stable["decision"], stable["champion"]) == ("promoted", 2)


def test_clean_keeps_the_tables_of_the_latest_versions_and_of_those_with_an_alias(
    summaries, project, lafs_json
):
    def stored_tables():
        files = (project / ".lafs" / "snapshots").glob("*.arrow")
        return sorted(len(pd.read_feather(file)) for file in files)

    lafs_json("clean --keep-versions 2")
    assert stored_tables() == [300, 310]
    assert lafs_json("clean --keep-versions 1 --dry-run")["snapshots"]["freed_files"] == 1
    assert stored_tables() == [300, 310]
    assert lafs_json("clean --keep-versions 0")["snapshots"]["freed_files"] == 1
    assert stored_tables() == [310]
    assert lafs_json("predict rows rows.csv --version 1 --output scores.csv")["rows"] == 310
