"""Which features a night ends with, and what rejects or holds a version whose data is sound."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from lafs.evaluation.backtest import Gain
from lafs.evaluation.metrics import METRICS, score
from lafs.io.dataset import read_dataset
from lafs.pipeline.intake import load_run_config
from lafs.promotion.gate import describe_staleness
from tests.promotion.customers import (
    FEATURES,
    NEW,
    OLD_ROWS,
    customers,
    empty_production,
    export,
    labelled,
    start,
)

FEES = {"*": 1}


@pytest.fixture(scope="module")
def production(tmp_path_factory):
    return start(tmp_path_factory.mktemp("snapshots"))


def features_of(production, decision):
    return sorted(production.versions[decision.version].predictor.features)


def with_twin(table):
    return table.assign(twin=table["a"] + table["e"] / 100)


def test_the_champions_features_are_refitted_unless_others_are_clearly_better(tmp_path):
    production = start(tmp_path, table=with_twin(customers(OLD_ROWS)), keep=["twin"])
    decision = production.retrain(export(with_twin(customers())), keep=[], methods=["mi"])
    assert (decision.decision, decision.churn) == ("promoted", 0)
    assert "It refits the champion's features" in decision.reason
    assert decision.reason.endswith("Production now runs version 2.")
    assert production.versions[2].past.record.rows == len(NEW)


@pytest.mark.parametrize(
    ("rows", "gaps"),
    [
        (slice(None), []),
        (slice(OLD_ROWS + 10), ["The new rows were not checked"]),
        (slice(OLD_ROWS, None), ["The past was not tested"]),
    ],
)
def test_the_reason_says_what_the_rows_could_not_answer(tmp_path, rows, gaps):
    reason = start(tmp_path, role="order_by").retrain(export(customers()[rows], role="order_by")).reason
    assert re.findall(r"The [a-z ]+ not (?:checked|tested)", reason) == gaps


def test_features_that_are_clearly_better_on_the_latest_rows_take_over(tmp_path):
    table = customers(3000)
    table["y"] = table["y"].mask(table["number"] >= 1000, labelled(table, "c", "d")["y"])
    production = start(tmp_path, role="order_by", table=table[:1000])
    decision = production.retrain(export(table, role="order_by"))
    assert (decision.decision, sorted(decision.removed)) == ("promoted", ["a", "b"])
    assert "New features are clearly better" in decision.reason
    assert decision.figures["champion"] < 0.7 < 0.8 < decision.figures["challenger"]


@pytest.mark.parametrize(("prefer_champion", "n_features"), [(False, 4), (True, 7)])
def test_clearly_fewer_features_need_only_be_as_good(tmp_path, prefer_champion, n_features):
    production = start(tmp_path, k=7)
    decision = production.retrain(export(customers()), k=[4, 7], prefer_champion=prefer_champion)
    assert (decision.decision, len(features_of(production, decision))) == ("promoted", n_features)
    assert ("Fewer features are as good" in decision.reason) != prefer_champion


def test_cheaper_features_need_only_be_as_good(tmp_path):
    table = with_twin(customers())
    production = start(tmp_path, table=table[:OLD_ROWS].drop(columns="twin"))
    decision = production.retrain(export(table), k="auto", costs=FEES | {"a": 20})
    assert (decision.decision, "twin" in decision.added, decision.removed) == ("promoted", True, ["a"])
    assert "Cheaper features are as good" in decision.reason


def test_a_refit_is_scored_at_the_cost_of_the_champions_features(tmp_path):
    production = start(tmp_path, k=7)
    decision = production.retrain(export(customers()), k="auto", costs=FEES, prefer_champion=True)
    record = production.versions[decision.version].past.record
    assert (decision.decision, decision.churn, record.cost, record.budget) == ("promoted", 0, 7, 7)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"costs": FEES | {"a": 9}, "budget": 5}, "they now cost 12, which is over the budget of 5"),
        ({"k": 1, "max_k": 1}, "more than max_k (1)"),
        ({"drop": ["a"]}, "the table no longer offers 'a'"),
    ],
)
def test_a_champion_that_breaks_a_limit_is_replaced_even_by_a_worse_model(production, settings, cause):
    decision = production.try_out(export(customers()), **settings)
    assert decision.decision == "promoted"
    assert cause in decision.reason
    assert production.versions[decision.version].past.record.scores["auc"] < 0.85


@pytest.mark.parametrize("rows", [OLD_ROWS + 50, len(NEW)], ids=["recorded score", "new rows"])
def test_a_clearly_worse_version_is_rejected_unless_the_margin_allows_it(production, rows):
    decision = production.try_out(export(customers(rows)), k=1)
    assert decision.decision == "rejected"
    assert "clearly worse" in decision.reason
    assert "Production still runs version 1" in decision.reason
    assert production.try_out(export(customers(rows)), k=1, margin=0.3).decision == "promoted"


def test_a_champion_gains_nothing_from_rows_that_it_memorised(tmp_path):
    deep = {"model": "xgboost-paper", "model_params": {"max_depth": 12, "min_child_weight": 0}}
    production = start(tmp_path, **deep)
    table = export(customers()).astype({"a": np.float32, "tenure": int}).assign(added=1.5)
    decision = production.retrain(table)
    dataset = read_dataset(load_run_config(table, {"target": "y"}), table)
    remembered = production.versions[1].predictor.scores(dataset.features)
    on_new_rows = score("auc", dataset.target.take(NEW), remembered[NEW])
    assert score("auc", dataset.target, remembered) > on_new_rows + 0.05
    assert (decision.decision, decision.comparison, decision.figures["rows"]) == (
        "promoted",
        "unseen rows",
        600,
    )
    assert decision.figures["champion"] == pytest.approx(on_new_rows)


@pytest.mark.parametrize(
    ("settings", "outcome"),
    [({"min_score": 0.999}, "rejected"), ({"max_k": 1}, "rejected"), ({"manual_approval": True}, "held")],
)
def test_the_users_conditions(tmp_path, settings, outcome):
    decision = empty_production(tmp_path).retrain(export(customers(500)), **settings)
    assert decision.decision == outcome
    assert next(iter(settings)) in decision.reason
    assert "Nothing is in production" in decision.reason


def test_a_few_rare_labels_do_not_block_a_good_model(production):
    table = export(customers())
    table.loc[OLD_ROWS : OLD_ROWS + 4, "y"] = list("abcde")
    decision = production.try_out(table)
    assert (decision.decision, decision.figures["rows"]) == ("promoted", 600)
    assert decision.figures["champion"] > 0.85


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (lambda y: y.map({"yes": "cat", "no": "dog"}), "has other classes"),
        (lambda y: y.mask(NEW, y.map({"yes": "1", "no": "0"})), "write one class in two ways"),
    ],
)
def test_other_labels_are_held(production, labels, cause):
    decision = production.try_out(export(customers()).assign(y=lambda table: labels(table["y"])))
    assert decision.decision == "held"
    assert cause in decision.reason


def test_on_data_change_warn_names_a_change_and_promotes(production):
    decision = production.try_out(export(customers()).eval("a = 3 * a"), on_data_change="warn")
    assert (decision.decision, features_of(production, decision)) == ("promoted", FEATURES)
    assert "'a' has changed" in decision.reason


def test_a_hold_says_for_how_long_production_is_stale_and_what_that_costs(tmp_path):
    production = start(tmp_path, role="id")
    for rows in (2300, 2600):
        decision = production.retrain(export(customers(rows).eval("tenure = 30 * tenure"), role="id"))
    assert decision.decision == "held"
    assert "has now missed 2 retrainings. If tonight's data is right, keeping it" in decision.reason
    assert "has a clear cost (on 600 new rows: AUC 0." in decision.reason
    assert decision.reason.endswith("accept it with `lafs promote`.")

    champion = production.load_champion()
    champion.trained_at = datetime.now(UTC) - timedelta(days=40, hours=1)
    text = describe_staleness(champion, Gain(0.81, 0.8, 0.01, 0.02, 500), METRICS["auc"])
    assert "trained 40 days ago" in text
    assert "no clear cost (on 500 new rows: AUC 0.810 for this version, 0.800 for version 1" in text

    production.promote()
    in_days = export(customers(2900).eval("tenure = 30 * tenure"), role="id")
    assert production.retrain(in_days).decision == "promoted"
