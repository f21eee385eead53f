"""Noise must not beat chance, however its rows depend on each other, and a suspect score is rechecked."""

import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lafs
from lafs.config.run import RunConfig
from lafs.data.dataset import Dataset
from lafs.data.target import Target
from lafs.evaluation.chance import beats_chance
from lafs.evaluation.single import select_once
from lafs.evaluation.splits import make_folds
from lafs.io.dataset import SelectionInput, read_dataset
from lafs.validation.profile import profile_columns

KINDS = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "dependent_rows.py"))["KINDS"]
pytestmark = pytest.mark.usefixtures("threads_as_workers")


def select(frame, **settings):
    config = RunConfig(data="frame", target="y", n_jobs=1, **{"k": [3], "folds": 3} | settings)
    dataset = read_dataset(config, frame.reset_index(drop=True))
    return select_once(SelectionInput(dataset.features, dataset.names, dataset), config, "lafs")


def compare(frame, **settings):
    quick = {"methods": ["mi"], "k": [2], "folds": 3, "model": "linear", "n_jobs": 1}
    return lafs.compare(frame, target="y", **quick | settings)


def score_in(sentence):
    return float(re.search(r"(?:AUC|R²) is (-?[\d.]+\d)", sentence)[1])


def churn(n_rows=900, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 5))).add_prefix("x")
    return frame.assign(y=frame["x0"] + frame["x1"] + rng.logistic(size=n_rows) > 1), rng


@pytest.mark.parametrize("kind", ["subjects", "reloaded", "panel", "drifting"])
def test_dependent_noise_has_no_features_and_real_causes_are_found(kind):
    noise, roles = KINDS[kind](np.random.default_rng(0), 0.0)
    selection = select(noise, **roles)
    assert (selection.beats_chance, selection.importances) == (False, {})
    caused, roles = KINDS[kind](np.random.default_rng(0), 1.0)
    assert len(set(select(caused, **roles).importances) & {"x0", "x1", "x2"}) >= 2


@pytest.mark.parametrize("settings", [{"k": ["auto"]}, {"k": [], "fdr": 0.05}], ids=["auto", "fdr"])
def test_the_size_and_the_q_values_use_the_inferred_groups(settings):
    noise, _ = KINDS["subjects"](np.random.default_rng(1), 0.0)
    assert select(noise, **settings).importances == {}
    assert select(noise.drop(columns="customer_id"), **settings).importances


def test_predictions_that_wander_seldom_beat_chance_on_a_target_that_does():
    order = np.arange(600.0)
    alarms = np.zeros(2)
    for seed in range(60):
        predictions, y = np.random.default_rng(seed).normal(size=(2, 600)).cumsum(axis=1)
        dataset = Dataset(pd.DataFrame({"x": y}), Target("regression", y), "y", order=order)
        folds = make_folds(dataset, 5, 1, 0)
        arguments = dataset.target, folds, [[predictions[fold.test] for fold in folds]], np.arange(600)
        alarms += beats_chance(*arguments, order), beats_chance(*arguments)
    assert alarms[0] <= 5 < 12 <= alarms[1]


@pytest.mark.parametrize("filled", [0.6, 0.85])
@pytest.mark.parametrize("seed", range(3))
def test_a_column_that_is_filled_in_after_the_outcome_is_found(filled, seed):
    frame, rng = churn(seed=seed)
    is_filled = (frame["y"] & (rng.random(len(frame)) < filled)) ^ (rng.random(len(frame)) < 0.04)
    amount = rng.lognormal(size=len(frame))
    leaks = {
        "reason": np.where(is_filled, rng.choice(["price", "moved"], len(frame)), None),
        "days": np.where(is_filled, amount, np.nan),
        "refund": is_filled * amount,
        "is_open": ~is_filled,
    }
    honest = {"strong": 2.5 * frame["y"] + rng.normal(size=len(frame)), "rare": rng.random(len(frame)) < 0.03}
    honest["long_contract"] = ~frame["y"] & (rng.random(len(frame)) < 0.6)
    profile = profile_columns(
        read_dataset(RunConfig(data="frame", target="y"), frame.assign(**leaks, **honest))
    )
    assert profile["column"][profile["filled_for_outcome"]].tolist() == list(leaks)


def test_the_verdict_gives_the_score_without_every_likely_leak():
    frame, rng = churn()
    refund = frame["y"] * (rng.random(len(frame)) < 0.75) * rng.lognormal(size=len(frame))
    result = compare(frame.assign(refund=refund, refund_with_tax=1.2 * refund + (refund > 0)))
    assert "may be a leak" in result.verdict[1]
    assert result.warnings[0].startswith("Possible leak")
    honest = compare(frame)
    assert score_in(result.verdict[1]) == pytest.approx(
        honest.leaderboard.query("chosen").auc.item(), abs=1e-3
    )
    assert not any("leak" in sentence for sentence in honest.verdict)


def test_a_dominant_feature_is_named_but_is_no_leak():
    frame, rng = churn()
    result = compare(
        frame.assign(x1=rng.normal(size=len(frame)), calls=2 * frame["y"] + rng.normal(size=len(frame)))
    )
    assert result.verdict[1].startswith("'calls' gives much of the score")
    assert 0.65 < score_in(result.verdict[1]) < 0.8
    assert result.warnings == []


@pytest.mark.parametrize("clock", ["date", "counter"])
def test_a_feature_that_follows_time_is_also_scored_forward(clock):
    rng = np.random.default_rng(0)
    times = {"date": pd.date_range("2024-01-01", periods=600), "counter": rng.random(600).cumsum()}
    frame = pd.DataFrame({"x": rng.normal(size=600), "clock": times[clock]})
    frame["y"] = np.sin(np.arange(600) / 90) + 0.3 * rng.normal(size=600)
    (warning,) = select(frame, k=[1]).warnings
    assert score_in(warning) < 0
    assert "does not beat chance" in warning
    assert "set order_by to 'clock'" in warning
    if clock == "date":
        with_gaps = frame.assign(clock=frame["clock"].mask(frame.index % 100 == 0))
        assert "leaves out the 6 rows with no 'clock'" in select(with_gaps, k=[1]).warnings[-1]

    result = compare(frame.assign(y=frame["y"] + 2 * frame["x"]), model="xgboost")
    (sentence,) = [sentence for sentence in result.verdict if "Forward in time" in sentence]
    assert 0.5 < score_in(sentence) < result.leaderboard.r2.max()
    assert result.warnings == []


def test_a_column_that_drifts_with_the_target_is_undecided():
    rng = np.random.default_rng(0)
    trend = np.linspace(-2, 2, 500)
    frame = pd.DataFrame({"day": np.arange(500), "trend": trend**3, "cause": rng.normal(size=500)})
    frame = frame.assign(noise=rng.normal(size=500), y=trend + frame["cause"] + rng.normal(size=500))
    selection = select(frame, k=[], fdr=0.05, order_by="day")
    assert list(selection.importances) == ["cause"]
    assert selection.warnings[0].endswith("a shared trend is no evidence: 'trend'.")


def test_without_a_signal_only_a_pinned_set_is_given():
    frame, rng = churn(200)
    frame["y"] = rng.permutation(frame["y"])
    result = compare(frame)
    assert (result.beats_chance, result.features, result.k) == (False, [], 0)
    assert result.leaderboard["chosen"].sum() == 1
    assert compare(frame, feature_sets={"ours": ["x3"]}, choose_method="ours").features == ["x3"]
