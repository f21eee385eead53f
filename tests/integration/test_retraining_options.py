"""`min_stability` and `clean --keep-versions`, on the two versions that two retrainings leave."""

import json

import numpy as np
import pandas as pd
import pytest

MIN_STABILITY = 0.95


@pytest.fixture
def lafs_json(pipeline, lafs_cli):
    def call(line):
        done = lafs_cli(*line.split(), "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return call


@pytest.fixture
def summaries(lafs_json):
    """Two columns carry the signal. The first retraining also selects noise, and the second has more rows."""
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(310, 20)).round(3)).add_prefix("x")
    table["label"] = np.where(table["x0"] + table["x1"] > 0, "yes", "no")
    retrain = "retrain rows.csv --methods lgbm-gain --folds 3 --model linear --n-jobs 1"
    retrain += f" --min-stability {MIN_STABILITY}"
    table[:300].to_csv("rows.csv", index=False)
    unstable = lafs_json(f"{retrain} -k 6")
    table.to_csv("rows.csv", index=False)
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
    summaries, pipeline, lafs_json
):
    def stored_tables():
        files = pipeline.snapshots.glob("*.arrow")
        return sorted(len(pd.read_feather(file)) for file in files)

    lafs_json("clean --keep-versions 2")
    assert stored_tables() == [300, 310]
    assert lafs_json("clean --keep-versions 1 --dry-run")["snapshots"]["freed_files"] == 1
    assert stored_tables() == [300, 310]
    assert lafs_json("clean --keep-versions 0")["snapshots"]["freed_files"] == 1
    assert stored_tables() == [310]
    assert lafs_json("predict rows rows.csv --version 1 --output scores.csv")["rows"] == 310
