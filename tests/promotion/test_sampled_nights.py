"""The gate, where each night's table is a sample of a taller one."""

import ibis
import numpy as np
import pandas as pd
import pytest

from benchmarks.production import Production
from lafs.pipeline.intake import load_run_config, read_and_plan
from lafs.promotion.version import row_roles
from tests.io.tall_table import loans

OLD, ALL = 40_000, 46_000
ROLES = {"none": {}, "id": {"id": "loan_id"}, "order_by": {"order_by": "day"}}


def export(n_rows, role="none"):
    table = loans(n_rows).assign(loan_id=[f"L{row}" for row in range(n_rows)])
    return table.drop(columns=list({"loan_id", "day"} - set(ROLES[role].values())))


@pytest.fixture(scope="module", params=list(ROLES))
def night(request, tmp_path_factory):
    settings = {"methods": ["mi"], "k": 3, "folds": 2, "model": "linear", "n_jobs": 1, "sample": 6000}
    production = Production(tmp_path_factory.mktemp("nights"), **settings, **ROLES[request.param])
    assert production.retrain(export(OLD, request.param)).decision == "promoted"
    return production, export(ALL, request.param)


def test_a_taller_table_is_promoted_by_its_new_rows(night):
    production, table = night
    decision = production.try_out(table)
    assert (decision.decision, decision.comparison) == ("promoted", "unseen rows"), decision.reason
    assert "not" not in decision.reason.split()


@pytest.mark.parametrize("change", ["grown", "shuffled", "window", "shrunk"])
def test_no_row_that_the_champion_trained_on_passes_for_new(night, change):
    production, table = night
    table = table.assign(is_old=np.arange(ALL) < OLD)
    table = {
        "grown": table,
        "shuffled": table.sample(frac=1, random_state=0),
        "window": table[6000:],
        "shrunk": table[25_000:],
    }[change]
    plan = read_and_plan(load_run_config(table, production.settings), table)
    known = production.load_champion().past.find_rows(plan.dataset, row_roles(plan.config.redacted()))
    assert not plan.dataset.features["is_old"][known.is_new].any()
    assert known.is_new.any() or (change != "grown" and not production.settings.keys() & {"id", "order_by"})
    assert production.try_out(table.drop(columns="is_old")).decision == "promoted"


def test_a_changed_past_and_a_dead_feed_are_held(night):
    production, table = night
    relabelled = table.assign(target=table["target"].mask(table.index % 5 < 3, "good"))
    assert "have changed" in production.try_out(relabelled).reason
    dead = production.try_out(table.assign(x0=table["x0"].mask(table.index >= OLD, 0.0)))
    assert dead.decision == "held" and "'x0'" in dead.reason


def test_a_champion_does_not_win_by_its_number_of_rows(tmp_path):
    rng = np.random.default_rng(0)
    shops = rng.integers(600, size=12_000)
    table = pd.DataFrame(
        {"zip": [f"z{shop}" for shop in shops], "x": rng.normal(size=12_000), "day": range(12_000)}
    )
    table["target"] = rng.normal(size=600)[shops] + table["x"] + 0.3 * rng.normal(size=12_000)
    settings = {"methods": ["mi"], "k": 2, "folds": 2, "model": "linear", "order_by": "day", "group": "none"}
    production = Production(tmp_path, **settings)
    assert production.retrain(table[:9000], sample="all").decision == "promoted"
    for rows in (table, table[:9000]):
        decision = production.try_out(rows, sample=1000)
        assert decision.decision == "promoted", decision.reason


def test_the_same_rows_from_another_engine_do_not_pass_for_new(night, tmp_path):
    production, table = night
    table[:OLD].to_parquet(tmp_path / "loans.parquet")
    source = ibis.duckdb.connect().read_parquet(tmp_path / "loans.parquet")
    plan = read_and_plan(load_run_config(source, production.settings), source)
    known = production.load_champion().past.find_rows(plan.dataset, row_roles(plan.config.redacted()))
    assert not known.is_new.any()
