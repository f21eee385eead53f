"""What the real flow does with earlier runs, noise, leaks and late labels."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lafs
from lafs.services.mlflow.registry.production import open_registry

QUICK = {"target": "y", "methods": ["mi"], "k": [2], "folds": 2, "model": "linear", "n_jobs": 1}


def table(n_rows, n_columns=5):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("x")
    return frame.assign(y=(1.5 * (frame["x0"] + frame["x1"]) + rng.logistic(size=n_rows) > 0.8).astype(int))


def test_no_fold_of_a_retraining_knows_the_champion(pipeline):
    frame = table(220, 150)
    settings = QUICK | {"methods": ["lafs"], "k": [8]}
    assert lafs.retrain(frame[:200], **settings).decision == "promoted"
    second = lafs.retrain(frame, **settings)
    alone = lafs.compare(frame, **settings)
    assert second.leaderboard[["auc", "stability"]].equals(alone.leaderboard[["auc", "stability"]])
    assert open_registry("y").record(second.version).config["prefer"] == []


def test_noise_registers_nothing_and_leaves_the_champion(pipeline):
    frame = table(300)
    noise = frame.assign(y=np.random.default_rng(1).permutation(frame["y"]))
    first = lafs.retrain(noise, **QUICK)
    assert (first.decision, first.version, first.champion, first.features) == ("rejected", None, None, [])
    assert "nothing beats chance" in Path(first.report).read_text(encoding="utf-8")

    assert lafs.retrain(frame, **QUICK).version == 1
    later = lafs.retrain(noise, **QUICK)
    assert (later.decision, later.version, later.champion) == ("rejected", None, 1)
    registry = open_registry("y")
    assert list(registry.versions()) == [1]
    assert registry.history()[-1].lines()[0].startswith("No new version: rejected. Nothing beats chance")


def test_a_likely_leak_is_held_until_keep_names_it(pipeline):
    frame = table(600)
    frame["refund"] = frame["y"] * (np.random.default_rng(1).random(600) < 0.8)
    held = lafs.retrain(frame, **QUICK)
    assert held.decision == "held"
    assert "'refund' may give the target away" in held.reason
    assert lafs.retrain(frame, keep=["refund"], **QUICK).decision == "promoted"


def test_late_labels_hold_a_first_version_and_label_delay_mends_it(pipeline):
    frame = table(3000).assign(day=np.arange(3000) // 50)
    reported_on = frame["day"] + np.random.default_rng(1).integers(16, size=3000)
    export = frame.assign(y=frame["y"] * (reported_on < 60))
    held = lafs.retrain(export, order_by="day", **QUICK)
    assert held.decision == "held"
    assert "set label_delay to about 1" in held.reason
    assert lafs.retrain(export, order_by="day", label_delay=15, **QUICK).decision == "promoted"
    assert lafs.predict("y", frame)["probability_1"].mean() == pytest.approx(frame["y"].mean(), abs=0.02)
