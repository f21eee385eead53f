"""`costs` and `budget` in a run."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from lafs.config.loading import load_config
from lafs.errors import InputError
from lafs.evaluation.cross_validation import compare_outcomes
from lafs.evaluation.fold import evaluate_fold
from lafs.evaluation.recipe import Recipe
from lafs.evaluation.results import Budget, FoldResult
from lafs.evaluation.single import select_once
from lafs.io.dataset import read_for_selection
from lafs.pipeline.intake import load_run_config, read_and_plan
from lafs.pipeline.jobs import SelectionJob
from lafs.pipeline.stages import run_stages, select_features
from lafs.pipeline.table import Snapshot, StoredTable
from lafs.promotion.policy import fingerprint
from lafs.report.provenance import Provenance
from lafs.results import report_page, summarise_comparison
from lafs.services.workspace.cache import cache_key
from tests.report.test_page import Page
from tests.test_docs import blocks

QUICK = {"target": "y", "model": "linear", "folds": 3, "n_jobs": 1, "methods": "mrmr"}
VENDORS = {
    "bureau": {"columns": ["bureau_*"], "cost": 0.4},
    "telco": {"columns": ["telco_*"], "cost": 2},
    "*": 0.01,
}


def loans(n_rows=500):
    """The dear vendor has a copy of what the cheap one knows, and one weak column of its own."""
    rng = np.random.default_rng(0)
    income, debt, calls, *noise = rng.normal(size=(7, n_rows))
    columns = {"income": income, "bureau_debt": debt + 0.1 * noise[0], "bureau_age": noise[1]}
    columns |= {"telco_debt": debt, "telco_calls": calls, "visits": noise[2]}
    return pd.DataFrame(columns).assign(y=income + 2 * debt + 0.25 * calls + 0.3 * noise[3])


def plan(frame, **keys):
    return read_and_plan(load_run_config(frame, QUICK | keys), frame)


def run(frame, folder, **keys):
    planned = plan(frame, **keys)
    table = StoredTable.write(planned.dataset, folder)
    outcome = run_stages(planned.config, table, [], lambda jobs: [job.run(table) for job in jobs])
    return summarise_comparison(planned.config, planned.dataset, *outcome, Provenance("", {}, "")), *outcome[
        :2
    ]


@pytest.mark.parametrize("seed", range(6))
def test_no_set_exceeds_the_budget_and_every_cost_is_right(seed, tmp_path):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(150, 10))).add_prefix("x")
    names = list(frame)
    frame["y"] = frame.to_numpy() @ rng.uniform(1, 2, 10)
    own = dict(zip(names, rng.choice([0, 0.01, 0.1, 1], 10) * rng.uniform(1, 3, 10), strict=True))
    bundles = {f"b{i}": {"columns": list(rng.choice(names, 3)), "cost": rng.uniform(0, 2)} for i in range(2)}

    def cost(columns):
        shared = [each["cost"] for each in bundles.values() if set(each["columns"]) & set(columns)]
        return sum(own[name] for name in columns) + sum(shared)

    keep = ["x0"] * (seed % 2)
    budget = None if seed == 0 else cost(["x0", "x1"]) + rng.uniform(0.2, 0.6) * cost(names)
    keys = {"keep": keep, "column_groups": [["x0", "x1"]], "k": [3, 6] if seed % 3 == 1 else None}
    keys |= {"methods": ["mrmr", "fsa" if seed < 4 else "lafs"], "feature_sets": {"today": names[:-1]}}
    result, cross_validation, _ = run(frame, tmp_path, costs=own | bundles, budget=budget, **keys)

    limit = np.inf if budget is None else budget + 1e-9
    assert set(keep) <= set(result.features) and result.features
    assert result.cost == pytest.approx(cost(result.features)) and result.cost <= limit
    for candidate, row in zip(
        cross_validation.comparison.candidates, result.to_dict()["leaderboard"], strict=True
    ):
        results = cross_validation.results[candidate.method]
        by_fold = [cost([names[j] for j in each.subsets[candidate.size]]) for each in results]
        assert row["cost"] == pytest.approx(np.mean(by_fold))
        if not candidate.is_baseline:
            assert max(by_fold) <= limit
            assert row["budget"] is None or max(by_fold) <= row["budget"] + 1e-9


def test_with_no_budget_the_cheapest_set_that_will_do_is_chosen_and_explained(tmp_path):
    today = {"today": ["income", "telco_debt"]}
    result, _, explanation = run(
        loans(), tmp_path, costs=VENDORS, feature_sets=today, tolerance=0.03, methods="mi"
    )
    assert (set(result.features), result.cost) == ({"income", "bureau_debt"}, 0.42)
    text = " ".join(result.verdict)
    assert f"{2.46 - result.cost:.3g} (" in text and "less than your set 'today' (2.02)" in text
    assert "needs 'bureau', and does without 'telco'" in text and "only to save on the cost" in text

    copy = explanation.table.find("telco_debt")
    assert copy.status == "redundant"
    assert "Out for its price: it would add 2.01" in copy.reason and "'bureau_debt'" in copy.reason
    assert explanation.table.find("telco_calls").reason.startswith("Out for its price: it would add 2.01")
    assert "price" not in explanation.table.find("visits").reason

    bureau, telco = explanation.bundles
    assert bureau.loss.low > 0.5 and abs(bureau.loss_of_all.mean) < 0.005  # The dear vendor could stand in.
    assert telco.loss is None and telco.loss_of_all.mean == pytest.approx(0.02, abs=0.008)
    page = Page(report_page(result))
    assert list(page.text)[1:4] == ["verdict", "trade-off", "bundles"]
    score = result.leaderboard.query("chosen")["r2"].item()
    assert (
        "Score against cost" in page.text["trade-off"]
        and f" 2 0.42 {score:.3f} chosen" in page.text["trade-off"]
    )
    assert "today 2 2.02 " in page.text["trade-off"] and "all columns 6 2.46 " in page.text["trade-off"]
    assert f"bureau 0.4 1 of 2 {bureau.loss.mean:.4f}" in page.text["bundles"]


def test_a_bundles_loss_comes_with_the_cost_of_what_replaces_it(tmp_path):
    frame = loans()
    frame["telco_debt"] += 0.5 * frame["visits"]
    bureau, _ = run(frame, tmp_path, costs=VENDORS, k=2)[2].bundles
    assert bureau.used == ["bureau_debt"] and bureau.cost_without == pytest.approx(2.02)


def test_the_final_set_costs_about_what_its_folds_spent(tmp_path):
    """The budget has room for the dear copy, which all rows rank first and the folds did not."""
    planned = plan(loans(), costs=VENDORS, methods="sklearn.feature_selection.SelectKBest")
    table = StoredTable.write(planned.dataset, tmp_path)
    size = Budget(2.46, 1)
    cheap = Recipe.of(planned.config, "mi").with_columns(["bureau_debt"])
    folds = [evaluate_fold(planned.dataset, fold, cheap) for fold in planned.folds]
    outcomes = {
        planned.config.methods[0]: [
            FoldResult(each.importances, *({size: part[1]} for part in list(vars(each).values())[1:]))
            for each in folds
        ]
    }
    cross_validation = compare_outcomes(planned.config, planned.dataset, planned.folds, outcomes)
    jobs = []

    def run_jobs(new):
        jobs.extend(job.run(table) for job in new)
        return jobs[-len(new) :]

    selection = select_features(planned.config, table, cross_validation, run_jobs)
    assert [table.names[each.subsets[size][0]] for each in (jobs[0], selection)] == [
        "telco_debt",
        "bureau_debt",
    ]


def test_a_saving_is_the_difference_of_the_costs_as_they_are_shown(tmp_path):
    keys = {
        "feature_sets": {"today": ["income", "telco_debt", "telco_calls"]},
        "tolerance": 0.03,
        "methods": "mi",
    }
    costs = VENDORS | {"telco": {"columns": ["telco_*"], "cost": 1234.5}}
    text = " ".join(run(loans(), tmp_path, costs=costs, **keys)[0].verdict)
    assert "It costs 0.42. That is 1,234.54 (over 99%) less than all columns (1,234.96)" in text


def test_a_dearer_set_that_scores_better_is_left_to_the_user(tmp_path):
    keys = {
        "feature_sets": {"today": ["income", "telco_debt", "telco_calls"]},
        "k": 2,
        "budget": 3,
        "keep": "bureau_debt",
    }
    text = " ".join(run(loans(), tmp_path, costs=VENDORS, **keys)[0].verdict)
    assert "Keep 'today' only if that score is worth its higher cost." in text


def test_free_columns_are_not_kept_for_being_free(tmp_path):
    result, *_ = run(loans(), tmp_path, costs=VENDORS | {"*": 0}, tolerance=0.03, methods="mi")
    assert (set(result.features), result.cost) == ({"income", "bureau_debt"}, 0.4)


def test_the_verdict_tells_sets_of_equal_cost_apart(tmp_path):
    costs = {"everything": {"columns": ["*"], "cost": 1}, "*": 0}
    text = " ".join(run(loans(), tmp_path, costs=costs, tolerance=0.03)[0].verdict)
    assert "at 1 with 2 columns (chosen)" in text and "the cheapest, and of those the smallest," in text


def test_the_users_set_is_shown_when_it_is_over_the_budget(tmp_path):
    keys = {"costs": VENDORS, "budget": 0.1, "feature_sets": {"today": ["income", "telco_debt"]}}
    result, *_ = run(loans(), tmp_path, **keys)
    assert "income" in result.features and "Your set is over the budget." in " ".join(result.verdict)
    with pytest.raises(InputError, match=r"'today' costs 2\.02, and the budget is 0\.1"):
        plan(loans(), choose_method="today", **keys)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"budget": 1}, "needs costs"),
        ({"costs": "incme=1,*=0"}, "'incme', which is no column"),
        ({"costs": "web_*=1,*=0"}, "matches no column"),
        ({"costs": "*=-1"}, "at least 0"),
        ({"costs": "income=1"}, "no fee for"),
        ({"costs": "income=1,income=2"}, "each column once"),
        ({"costs": [1, 2]}, "a fee for each name"),
        ({"costs": "https://ann:hunter2@host.invalid/p.csv"}, "^(?!.*hunter2).*is a local file"),
        ({"costs": "absent.csv"}, "cannot be opened"),
        ({"costs": VENDORS, "budget": 1, "keep": ["telco_debt"]}, "keep costs 2.01"),
        ({"costs": VENDORS, "budget": 0.001}, "buys no column"),
        ({"costs": VENDORS, "budget": -1}, "'budget'"),
    ],
)
def test_mistakes_show_in_the_planning(keys, message):
    with pytest.raises(InputError, match=message):
        plan(loans(60), **keys)


def test_a_price_list_may_name_columns_that_are_left_out():
    config = plan(loans(60), costs=VENDORS | {"y": 5}, drop=["telco_debt", "telco_calls"]).config
    assert config.costs == {"bureau": {"columns": ["bureau_debt", "bureau_age"], "cost": 0.4}, "*": 0.01}


def test_a_changed_price_list_changes_the_cache_key_and_the_fingerprint(tmp_path):
    loans(60).to_csv(tmp_path / "loans.csv", index=False)
    (tmp_path / "loans.yaml").write_text("data: loans.csv\ntarget: y\ncosts: prices.csv\nbudget: 0.50\n")

    def keys(fee):
        (tmp_path / "prices.csv").write_text(f"column,cost\nincome,{fee}\n*,0.1\n")
        config = read_and_plan(load_config(tmp_path / "loans.yaml")).config
        assert config.redacted()["costs"] == {"income": fee, "*": 0.1}
        job = SelectionJob(Snapshot(digest="a", file="f"), Recipe.of(config, "mi"), "", None)
        return {cache_key(job), fingerprint(config, "a")}

    assert keys(0.2) == keys(0.2) and not keys(0.2) & keys(0.3)


@pytest.mark.parametrize("file", ["loans.csv", "loans.npz"])
def test_select_fills_the_budget(file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = loans()
    frame.to_csv("loans.csv", index=False)
    sparse.save_npz("loans.npz", sparse.csr_matrix(frame.drop(columns="y")))
    Path("labels.csv").write_text(frame[["y"]].to_csv(index=False))
    labels = {"labels": "labels.csv"} if file == "loans.npz" else {}
    table = read_for_selection(load_config(file, labels))
    costs = {"*": 1, table.names[3]: 5}
    selection = select_once(table, load_config(file, {"costs": costs, "budget": 2, "n_jobs": 1}), "mi")
    assert (set(selection.importances), selection.cost) == (set(table.names[:2]), 2)


def test_the_manuals_example_buys_one_vendor(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (table,), (config,) = blocks("docs/costs.md", "python"), blocks("docs/costs.md", "yaml")
    exec(table, {})
    Path("loans.yaml").write_text(config)
    result, *_ = run("loans.yaml", tmp_path, target="defaulted", methods="lafs")
    assert (set(result.features), result.cost) == (
        {"bureau_debt", "bureau_arrears", "income", "purpose"},
        0.48,
    )
