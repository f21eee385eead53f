import json
import re

import numpy as np
import pandas as pd
import pytest

from lafs.errors import InputError
from lafs.evaluation.cross_validation import Failure
from lafs.explanation.bins import bin_column
from lafs.explanation.columns import ColumnTable
from lafs.explanation.effects import Effect
from lafs.explanation.outcome import Outcome
from lafs.pipeline.jobs import AssociationJob, RefitJob
from tests.explanation.explaining import explain, planted

QUICK = {"folds": 3, "model_params": {"n_estimators": 40}}
SURVIVAL = {"target": None, "time": "days", "event": "died"}


@pytest.fixture(scope="module", params=["classification", "regression", "survival"])
def explanation(request):
    target = SURVIVAL if request.param == "survival" else {}
    return explain(planted(request.param), methods=["lafs"], k=3, drop=["dropped"], **QUICK, **target)[2]


def test_each_planted_column_gets_its_status(explanation):
    statuses = {column.name: column.status for column in explanation.table.columns}
    twins = {statuses.pop("up"), statuses.pop("up_copy")}
    assert twins == {"selected", "redundant"}
    assert statuses == {
        "down": "selected",
        "plan": "selected",
        "up_proxy": "redundant",
        "weak": "weak",
        "noise_text": "no-signal",
        **{f"noise_{index}": "no-signal" for index in range(4)},
        **dict.fromkeys(["customer_id", "constant", "dropped"], "excluded"),
    }


def test_a_reason_names_what_covers_or_excludes_a_column(explanation):
    table = explanation.table
    (kept,) = {"up", "up_copy"} & set(explanation.features)
    (twin,) = {"up", "up_copy"} - {kept}
    assert table.find(twin).reason.startswith(f"A near-copy of {kept!r}")
    assert table.find("up_proxy").reason.endswith(f"covered by {kept!r}.")
    assert "An id" in table.find("customer_id").reason
    assert "--drop" in table.find("dropped").reason
    assert "same value" in table.find("constant").reason


def test_the_effects_point_the_right_way(explanation):
    effects = {each.name.removesuffix("_copy"): each.effect for each in explanation.evidence}
    assert effects["up"].describe().startswith("Higher values raise")
    assert effects["up"].if_missing is None
    assert effects["down"].describe().startswith("Higher values lower")
    assert effects["down"].if_missing > effects["down"].average
    plan = effects["plan"]
    assert plan.labels[np.argmax(plan.predictions)] == "trial"


def test_each_cause_is_needed_and_none_is_luck(explanation):
    for column in explanation.table.by_status()["selected"]:
        assert 0 < column.low < column.drop_loss < column.high < 0.6
        assert column.q_value < 0.001
    assert explanation.doubts() == []


def test_the_table_survives_json_and_becomes_a_frame(explanation):
    table = ColumnTable.from_json(json.loads(json.dumps(explanation.table.to_json(), allow_nan=False)))
    assert table == explanation.table
    frame = table.to_frame()
    assert list(frame) == ["name", "status", "reason", "q_value", "drop_loss", "low", "high"]
    assert frame["drop_loss"].notna().tolist() == (frame["status"] == "selected").tolist()
    with pytest.raises(InputError, match="Did you mean 'plan'"):
        table.find("Plan")


def test_noise_that_was_picked_among_many_columns_gets_no_credit():
    """Judged on the rows that chose them, the luckiest of 400 noise columns would look needed."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(150, 401))).add_prefix("x")
    frame["y"] = frame["x0"] + rng.normal(size=150)
    _, _, explanation = explain(frame, methods=["lgbm-gain"], k=6, model="linear")
    cause, *noise = explanation.evidence
    assert (cause.name, cause.may_be_luck) == ("x0", False)
    assert cause.drop_loss.low > 0
    assert all(each.may_be_luck and each.drop_loss.low <= 0 for each in noise)
    assert sum(each.drop_loss.mean for each in noise) < 0.01
    assert explanation.doubts()[1].startswith("The folds disagree")


def test_a_loss_is_positive_for_a_metric_that_is_better_when_lower():
    frame = planted("regression", 600)[["up", "noise_0", "y"]]
    _, _, explanation = explain(frame, methods=["mi"], k=1, metric="rmse", model="linear")
    # Without its only feature, the model predicts the mean.
    expected = frame["y"].std() - (frame["y"] - 1.5 * frame["up"]).std()
    assert explanation.table.find("up").drop_loss == pytest.approx(expected, abs=0.05)


def test_an_xor_is_pictured_and_its_columns_are_needed():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 2, size=(800, 6)), columns=list("abcdef"))
    frame["y"] = frame["a"] ^ frame["b"]
    _, _, explanation = explain(frame, methods=["lafs"], k=2, **QUICK)
    (picture,) = explanation.pictures
    assert sorted(picture.columns) == ["a", "b"]
    assert picture.values.tolist() == [[0, 1], [1, 0]]
    assert picture.counts.sum() == 800
    column = explanation.table.find("a")
    assert column.drop_loss == pytest.approx(0.5, abs=0.06)
    assert column.reason.endswith("It acts together with 'b'.")


def test_without_signal_no_feature_is_praised():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(100, 7)), columns=[*"abcdef", "y"])
    _, folds, explanation = explain(frame, methods=["mi"], k=2, model="linear")
    assert not folds.comparison.beats_chance
    assert explanation.features == []
    assert {column.status for column in explanation.table.columns} == {"no-signal"}

    _, _, pinned = explain(frame, methods=["mi"], k=2, keep=["a", "b"], model="linear")
    assert set(pinned.features) == {"a", "b"}
    for column in pinned.table.by_status()["selected"]:
        assert column.reason.startswith("Nothing beats chance")
        assert column.drop_loss is None


@pytest.mark.parametrize("failing", [RefitJob, AssociationJob])
def test_a_failed_measurement_leaves_a_note_and_no_figure(failing):
    def run_job(job, table):
        return Failure("it ran out of memory") if isinstance(job, failing) else job.run(table)

    frame = planted("regression", 300)[["up", "noise_0", "y"]]
    table = explain(frame, run_job, methods=["mi"], k=1, model="linear")[2].table
    feature, noise = table.columns
    assert table.notes[0].endswith("failed: it ran out of memory")
    assert (feature.drop_loss is None) == (failing is RefitJob)
    assert (feature.q_value is None) == (failing is AssociationJob)
    assert noise.status == (None if failing is AssociationJob else "no-signal")


def test_a_column_that_acts_only_by_being_missing_has_no_direction():
    outcome = Outcome("classification", "y", "1")
    effect = Effect("fee", outcome, True, ["1", "2", "3"], [0.990, 0.991, 0.992], 0.084, 0.25, 0, False)
    assert effect.describe().startswith("Whatever its value, the probability of y = '1' is 99%. Where it is")


@pytest.mark.parametrize(
    ("task", "predictions", "expected"),
    [
        ("classification", [0.2461, 0.25, 0.2544], "from 24.6% to 25.4%."),
        ("regression", [2001.42, 2001.3, 2001.11], "from 2001.4 to 2001.1."),
        ("survival", [0.998, 1.0, 1.003], "from 0.998 to 1.003."),
        ("classification", [0.2461, 0.2544, 0.247], "highest at 2 (25.4%) and lowest at 1 (24.6%)."),
    ],
)
def test_a_small_effect_gets_the_digits_that_show_it(task, predictions, expected):
    outcome = Outcome(task, "y", "1").resolving(min(predictions), max(predictions))
    assert (
        Effect("x", outcome, True, ["1", "2", "3"], predictions, None, 1, 0, False)
        .describe()
        .endswith(expected)
    )


def test_no_caption_or_label_contrasts_two_equal_texts():
    rng = np.random.default_rng(0)
    north, hours, noise = rng.random((3, 400))
    frame = pd.DataFrame({"latitude": 40.71 + north / 100, "kind": rng.choice(["a", "b"], 400)})
    frame["seen"] = pd.Timestamp("2024-05-01") + pd.to_timedelta((600 * hours).round(), "min")
    frame["y"] = 5000 + (north + hours + (frame["kind"] == "a") + noise) / 10
    explanation = explain(frame, methods=["mi"], k=3, model="linear")[2]
    for effect in (each.effect for each in explanation.evidence):
        assert len(set(effect.labels)) == len(effect.labels) > 1
        low, high = sorted(map(float, re.findall(r"500\d\.\d+", effect.describe())))
        assert high - low == pytest.approx(0.1, abs=0.02)
    assert len(set(bin_column(frame["latitude"], 5).labels)) == 5


def test_where_refits_are_slow_only_the_features_that_matter_get_them():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(9000, 14))).add_prefix("x")
    frame["y"] = frame.to_numpy() @ np.r_[np.full(8, 0.06), 1, 1, 1, 1, 0, 0] + rng.normal(size=9000)
    *_, explanation = explain(frame, methods="mrmr", k=12, model="linear")
    major = {each.name for each in explanation.evidence if each.drop_loss}
    assert major == {"x8", "x9", "x10", "x11"}
    for each in explanation.evidence:
        reason = explanation.table.find(each.name).reason
        assert each.effect and ("Shuffling it hardly lowers the score" in reason) == (each.name not in major)
