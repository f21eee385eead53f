import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from lafs.data.target import TASKS
from lafs.evaluation.metrics import score
from lafs.models.spec import ModelSpec
from lafs.promotion import rules

GOOD, OTHER = ["x0", "x1"], ["x2", "x3"]


@pytest.mark.parametrize("task", TASKS)
def test_each_task_promotes_the_better_rejects_the_worse_and_holds_inverted_labels(
    make_dataset, make_champion, gate, task
):
    champion, grown = make_champion(make_dataset(300, task), GOOD), make_dataset(700, task)
    assert gate(grown, GOOD).decision == "promoted"
    assert gate(grown, OTHER).reason.startswith("It is not clearly better than chance")

    worse = gate(grown, ["x0"], champion)
    assert (worse.decision, worse.comparison, worse.figures["rows"]) == (
        "rejected",
        "unseen rows",
        400,
    )
    assert "more than the margin" in worse.reason

    moved = gate(make_dataset(700, task, signal=OTHER), OTHER, champion)
    assert (moved.decision, moved.added, moved.removed, moved.churn) == ("promoted", OTHER, GOOD, 1)

    values = 1 / grown.target.values if task == "survival" else 1 - grown.target.values
    inverted = replace(grown, target=replace(grown.target, values=values))
    for old in (champion, make_champion(grown, GOOD)):
        decision = gate(inverted, GOOD, old)
        assert decision.decision == "held"
        assert "below chance" in decision.reason


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table,
        lambda table: table.assign(added=np.arange(len(table))),
        lambda table: table.astype({"x2": float, "x3": np.float32}),
        lambda table: table.assign(x2=table["x2"].astype(str).astype("category")),
    ],
    ids=["same", "column added", "int to float", "number to text"],
)
def test_a_champion_gains_nothing_from_rows_that_it_memorised(make_dataset, make_champion, gate, change):
    old, new = make_dataset(1500, noise=2), make_dataset(1800, noise=2)
    for dataset in (old, new):
        dataset.features["x2"] = (dataset.features["x2"] * 1000).astype(int)
    champion = make_champion(
        old, ["x2", "x3", "x4"], {"max_depth": 12, "min_child_weight": 0, "max_bin": 256}
    )
    new = replace(new, features=change(new.features))
    remembered = champion.predictor.scores(new.features)
    assert score("auc", new.target, remembered) > 0.95

    decision = gate(new, GOOD, champion)
    assert decision.figures["rows"] == 300
    on_new_rows = score("auc", new.target.take(slice(1500, None)), remembered[1500:])
    assert decision.figures["champion"] == pytest.approx(on_new_rows)
    assert on_new_rows < 0.6 < decision.figures["challenger"] < 0.85
    assert decision.decision == "promoted"


def test_with_few_new_rows_the_champions_recipe_is_refitted(make_dataset, make_champion, gate):
    champion, grown = make_champion(make_dataset(400), GOOD), make_dataset(450)
    same = gate(grown, GOOD, champion)
    assert (same.decision, same.comparison, same.figures["gain_bound"]) == (
        "promoted",
        "recipe",
        0,
    )
    assert "recipe" in same.reason
    assert gate(grown, ["x0"], champion).decision == "rejected"
    without = gate(replace(grown, features=grown.features.drop(columns="x1")), ["x0"], champion)
    assert without.decision == "held"
    assert "could not be refitted" in without.reason


def test_a_lower_score_within_the_margin_must_come_with_fewer_features(make_dataset, make_champion, gate):
    champion, grown = make_champion(make_dataset(300), GOOD), make_dataset(700)
    assert gate(grown, ["x0"], champion, margin=0.5).decision == "promoted"
    assert "no fewer features" in gate(grown, ["x0", "x5"], champion, margin=0.5).reason


def test_equal_features_replace_the_champions_only_if_they_are_fewer(make_dataset, make_champion, gate):
    def with_twin(rows):
        dataset = make_dataset(rows)
        return replace(dataset, features=dataset.features.assign(twin=dataset.features["x1"] * 2))

    old, new = with_twin(2000), with_twin(2100)
    small, large = make_champion(old, GOOD), make_champion(old, [*GOOD, *OTHER])
    for features in (["x0", "twin"], [*GOOD, *OTHER]):
        assert gate(new, features, small).decision == "rejected"
    assert "neither clearly better nor clearly fewer" in gate(new, ["x0", "twin"], small).reason
    assert gate(new, GOOD, large).decision == "promoted"
    assert gate(new, ["x0", "twin"], small, config={"keep": ["twin"]}).decision == "promoted"


def test_newer_rows_refresh_a_champion_with_the_same_features(make_dataset, make_champion, gate):
    decisions = [
        gate(make_dataset(2400, seed=seed), GOOD, make_champion(make_dataset(2000, seed=seed), GOOD))
        for seed in range(6)
    ]
    assert {decision.decision for decision in decisions} == {"promoted"}
    assert min(decision.figures["gain"] for decision in decisions) < 0


def test_the_same_ranking_with_worse_probabilities_needs_class_weights(make_dataset, make_champion, gate):
    champion, grown = make_champion(make_dataset(1500), GOOD), make_dataset(3000)
    shifted = ModelSpec("xgboost-paper", {"n_estimators": 20, "max_depth": 3, "scale_pos_weight": 8})
    assert "less well calibrated" in gate(grown, GOOD, champion, spec=shifted).reason
    weighted = gate(grown, [*GOOD], champion, spec=shifted, config={"class_weight": {"yes": 8}})
    assert "calibrated" not in weighted.reason


def test_a_few_rare_labels_do_not_block_a_good_model(make_dataset, make_champion, gate):
    dataset = make_dataset(1500)
    values = np.append(np.arange(2, 7), dataset.target.values[5:])
    classes = np.array(["no", "yes", *"abcde"])
    with_rare = replace(dataset, target=replace(dataset.target, values=values, classes=classes))
    first = gate(with_rare, GOOD)
    assert (first.decision, first.figures["rows"]) == ("promoted", 1495)
    assert first.figures["challenger"] > 0.9
    assert gate(with_rare, GOOD, make_champion(make_dataset(1000), GOOD)).decision != "held"


def test_prefer_champion_changes_features_only_for_a_clear_gain(make_dataset, make_champion, gate):
    grown, settings = make_dataset(700), {"margin": 0.5, "prefer_champion": True}
    assert "prefer_champion" in gate(grown, ["x0"], make_champion(make_dataset(300), GOOD), **settings).reason
    assert gate(grown, GOOD, make_champion(make_dataset(300), ["x0"]), **settings).decision == "promoted"


@pytest.mark.parametrize(
    ("settings", "outcome"),
    [({"min_score": 0.999}, "rejected"), ({"max_k": 1}, "rejected"), ({"manual_approval": True}, "held")],
)
def test_the_users_conditions(make_dataset, gate, settings, outcome):
    decision = gate(make_dataset(), GOOD, **settings)
    assert decision.decision == outcome
    assert next(iter(settings)) in decision.reason


def test_every_rule_is_listed_once():
    written = [rule for name, rule in vars(rules).items() if name.startswith("check_")]
    assert sorted(rules.HOLD_RULES + rules.REJECT_RULES, key=id) == sorted(written, key=id)


def test_a_hold_gives_every_reason_and_comes_before_a_rejection(make_dataset, make_champion, gate):
    champion = make_champion(make_dataset(300), ["x0"])
    decision = gate(make_dataset(700, "regression"), GOOD, champion, leaks=["x1"], max_k=1)
    assert decision.decision == "held"
    assert "not those of the champion" in decision.reason
    assert "may give the target away" in decision.reason
    assert "refitted" not in decision.reason


def test_a_leak_warning_holds_only_a_newly_selected_feature(make_dataset, make_champion, gate):
    champion, grown = make_champion(make_dataset(300), ["x0"]), make_dataset(700)
    assert gate(grown, GOOD, champion, leaks=["x0", "x5"]).decision == "promoted"
    assert gate(grown, GOOD, champion, leaks=["x1"]).decision == "held"


def test_classes_are_matched_by_label_and_other_labels_are_held(make_dataset, make_champion, gate):
    champion, grown = make_champion(make_dataset(300), GOOD), make_dataset(700)

    def relabelled(values, labels):
        return replace(grown, target=replace(grown.target, values=values, classes=np.array(labels)))

    shifted = gate(relabelled(grown.target.values + 1, ["maybe", "no", "yes"]), GOOD, champion)
    assert shifted.figures["champion"] == pytest.approx(gate(grown, GOOD, champion).figures["champion"])
    assert gate(relabelled(grown.target.values, ["cat", "dog"]), GOOD, champion).decision == "held"
    assert gate(make_dataset(700, "regression"), GOOD, champion).decision == "held"


def test_a_challenger_worse_by_twice_the_margin_is_rarely_promoted():
    simulation = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "gate_simulation.py"))
    rng, auc = np.random.default_rng(0), simulation["CHAMPION_AUC"]
    worse = [simulation["is_promoted"](rng, 200, 4, 0.9, auc - 0.02, False) for _ in range(200)]
    better = [simulation["is_promoted"](rng, 200, 4, 0.9, auc + 0.05, False) for _ in range(30)]
    assert np.mean(worse) <= 0.05
    assert np.mean(better) >= 0.9
