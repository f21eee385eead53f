"""Which baselines a retraining leaves out."""

import numpy as np
import pandas as pd
import pytest

import lafs
from lafs.config.run import RunConfig
from lafs.promotion.decision import Decision
from lafs.promotion.skipping import FULL_COMPARISON_INTERVAL, methods_to_skip
from lafs.promotion.version import VersionRecord

CONFIG = RunConfig(data="table.csv", methods=["lafs", "mi", "mrmr", "fsa", "rfe-lgbm"], k=[2, 4])
STOPS = {
    "lafs": ["behind", "behind"],
    "mi": ["behind", "behind"],
    "mrmr": [None, None],
    "fsa": ["behind", "level"],
    "rfe-lgbm": ["behind", "behind"],
}


class Nights:
    def __init__(self):
        self.history, self.records = [], {}

    def retrain(self, config=CONFIG, decision="promoted", n_columns=9):
        skipped = methods_to_skip(config, n_columns, self.history, self.records.get)
        rows = [{"method": "all", "k": n_columns}]
        for method in STOPS.keys() - skipped.keys():
            rows += [{"method": method, "k": k, "stopped": STOPS[method][k // 4]} for k in (2, 4)]
        version = len(self.history) + 1
        self.records[version] = VersionRecord([], "mrmr", 2, "auc", rows, 99, "", config.redacted(), {}, {})
        self.history.append(Decision(decision, "", version, version - 1))
        return skipped


def test_baselines_that_were_behind_at_every_size_are_skipped_until_the_next_full_comparison():
    nights = Nights()
    for first in (1, 1 + FULL_COMPARISON_INTERVAL):
        assert nights.retrain() == {}
        for _ in range(FULL_COMPARISON_INTERVAL - 1):
            assert nights.retrain() == {"mi": first, "rfe-lgbm": first}


@pytest.mark.parametrize(
    "change", [{"race": False}, {"choose_method": "mi"}, {"model": "linear"}, {"metric": "f1"}, {"k": [3]}]
)
def test_other_settings_bring_all_back(change):
    nights = Nights()
    nights.retrain()
    assert nights.retrain(CONFIG.model_copy(update={"n_jobs": 3, "data": "later.csv"}))
    assert nights.retrain(CONFIG.model_copy(update=change)) == {}


def test_all_come_back_after_a_hold_a_new_column_or_the_loss_of_a_version():
    nights = Nights()
    nights.retrain()
    assert nights.retrain(decision="held")
    assert nights.retrain() == {}
    assert nights.retrain(n_columns=10) == {}
    nights.records.clear()
    assert nights.retrain(n_columns=10) == {}


def test_a_version_of_an_earlier_release_skips_nothing():
    nights = Nights()
    nights.retrain()
    for row in nights.records[1].leaderboard:
        row.pop("stopped", None)
    assert nights.retrain() == {}


def test_the_second_night_of_the_real_flow_skips_a_loser_and_says_so(pipeline):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(900, 8)) * np.arange(1, 9)).add_prefix("x")
    frame["y"] = frame["x0"] + frame["x1"] + rng.normal(size=900)
    blind = "sklearn.feature_selection.VarianceThreshold"
    settings = {"target": "y", "methods": ["mrmr", "fsa", blind], "k": [2], "model": "linear", "n_jobs": 1}
    first = lafs.retrain(frame[:700], **settings)
    assert first.leaderboard.set_index("method").loc[blind, "stopped"] == "behind"
    second = lafs.retrain(frame, **settings)
    assert (second.decision, set(second.features)) == ("promoted", {"x0", "x1"})
    assert blind not in set(second.leaderboard["method"])
    assert f"Skipped, for a clear loss in version 1: {blind}." in " ".join(second.verdict)
    again = lafs.retrain(frame, **settings)
    assert again.decision == "unchanged" and again.leaderboard.equals(second.leaderboard)
