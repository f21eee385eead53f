"""The race, through the stages, with the jobs run in the test's own process."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from lafs.evaluation import row_sample
from lafs.evaluation.cross_validation import CrossValidation
from lafs.evaluation.racing import plan_heats
from lafs.evaluation.recipe import Recipe
from lafs.evaluation.results import Failure
from lafs.pipeline import stages
from lafs.pipeline.intake import load_run_config, read_and_plan
from lafs.pipeline.jobs import FoldJob
from lafs.pipeline.table import StoredTable
from lafs.report.provenance import Provenance
from lafs.results import report_page, summarise_comparison

# It ranks by variance, which here has nothing to do with the target.
BLIND = "sklearn.feature_selection.VarianceThreshold"
SETTINGS = {"target": "y", "model": "linear", "methods": ["mrmr", "fsa", "mi", BLIND], "k": [2, 4]}


def planted(n_rows=900, n_columns=16, effects=(2, 1.5, 1, 1), seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    y = X[:, : len(effects)] @ effects + rng.normal(size=n_rows)
    return pd.DataFrame(X * np.arange(1, n_columns + 1)).add_prefix("x").assign(y=y)


class Outcome(NamedTuple):
    cross_validation: CrossValidation
    jobs: list

    @property
    def comparison(self):
        return self.cross_validation.comparison

    @property
    def board(self):
        return pd.DataFrame(self.comparison.leaderboard()).set_index(["method", "k"]).sort_index()


@pytest.fixture
def compare(tmp_path):
    def run(frame, fails=lambda job: False, skipped=None, **settings):
        plan = read_and_plan(load_run_config(frame, SETTINGS | settings), frame)
        config, table, seen = plan.config, StoredTable.write(plan.dataset, tmp_path), []

        def run_jobs(jobs):
            seen.extend(jobs)
            return [Failure("no luck") if fails(job) else job.run(table) for job in jobs]

        race = stages.run_heats(config, table, plan.folds, run_jobs, skipped)
        outcomes = stages.cross_validate(config, table, plan.folds, run_jobs, race=race)
        return Outcome(stages.compare_methods(config, table, plan.folds, outcomes, run_jobs, race), seen)

    return run


@pytest.mark.parametrize("settings", [{"model": "xgboost"}, {"costs": {"*": 1, "x1": 3}, "k": None}])
def test_finalists_score_exactly_as_in_the_full_comparison(compare, settings):
    raced, full = compare(planted(), **settings), compare(planted(), race=False, **settings)
    assert raced.comparison.stopped and not full.comparison.stopped
    scores = {(each.method, each.size): each.fold_scores["r2"] for each in full.comparison.candidates}
    shared = [each for each in raced.comparison.candidates if (each.method, each.size) in scores]
    assert len(shared) >= 2
    for each in shared:
        np.testing.assert_array_equal(each.fold_scores["r2"], scores[each.method, each.size])
    assert raced.comparison.chosen.means == pytest.approx(full.comparison.chosen.means)


def test_a_method_far_behind_runs_in_one_fold_and_its_estimate_is_near_the_truth(compare, capsys):
    raced = compare(planted())
    assert [job.description for job in raced.jobs if job.recipe.method == BLIND] == ["heat, fold 1"]
    assert "After 1 of 5 folds, mrmr leads with 4 columns (R² 0." in capsys.readouterr().err
    board, full = raced.board, compare(planted(), race=False).board
    assert board.index.equals(full.index)
    assert board.loc[BLIND, ["stopped", "folds"]].to_numpy().tolist() == [["behind", 1]] * 2
    assert board.loc[("fsa", 4), "stopped"] == "level"  # It selects the leader's very columns.
    assert board.loc[BLIND, "low"].isna().all()
    steady = ["fsa", "mrmr", BLIND]  # One fold cannot show that `mi` selects other columns in the next.
    np.testing.assert_allclose(board.loc[steady, "r2"], full.loc[steady, "r2"], atol=0.02)


def test_what_the_user_names_and_the_references_are_scored_in_full(compare):
    methods = [*SETTINGS["methods"], "random"]
    board = compare(planted(), methods=methods, choose_method=BLIND, feature_sets={"today": ["x9"]}).board
    protected = board.loc[[BLIND, "today", "all", "random"]]
    assert len(protected) == 6 and protected["stopped"].isna().all() and (protected["folds"] == 5).all()
    assert board["stopped"].notna().any()


def test_two_methods_are_not_raced(compare):
    outcome = compare(planted(), methods=["mrmr", BLIND])
    assert not outcome.comparison.stopped and len(outcome.jobs) == 3 * 5


def test_without_a_signal_nothing_is_stopped(compare):
    comparison = compare(planted(effects=(0,))).comparison
    assert not comparison.beats_chance and not comparison.stopped


def test_a_size_that_was_put_off_is_scored_when_the_next_larger_will_do(compare):
    frame = planted(3000, 40, effects=(2, 2, 2, 2, 2, 0.15, 0.15, 0.15))
    outcome = compare(frame, k=None)
    race = outcome.cross_validation.race
    assert not any(race.going_on(method, [5]) for method in SETTINGS["methods"])
    assert outcome.comparison.chosen.k == compare(frame, k=None, race=False).comparison.chosen.k == 5


def test_a_size_that_cannot_be_chosen_stays_an_estimate_on_the_curve(compare):
    frame = planted(1500, 30, effects=np.ones(14))
    comparison = compare(frame, k=None).comparison
    assert comparison.chosen.k == 14
    assert 5 not in {each.k for each in comparison.candidates}
    assert comparison.trade_off()[0].k == 5


def test_when_a_finalist_fails_those_that_it_stopped_go_on(compare):
    comparison = compare(
        planted(), lambda job: job.recipe.method == "mrmr" and not job.recipe.quick
    ).comparison
    assert comparison.failures == {"mrmr": "no luck"}
    assert comparison.chosen.k == 4 and comparison.chosen.means["r2"] > 0.85
    assert "mrmr" not in {row["method"] for row in comparison.leaderboard()}


def test_a_method_that_fails_in_a_heat_is_not_run_again(compare):
    outcome = compare(planted(), lambda job: job.recipe.method == "mrmr")
    assert outcome.comparison.failures == {"mrmr": "no luck"}
    assert sum(job.recipe.method == "mrmr" for job in outcome.jobs) == 1


def test_equal_sets_share_one_model(compare):
    outcome = compare(planted(600, 30, effects=np.ones(7)), k=None, methods=["mrmr", "lgbm-gain"])
    results = outcome.cross_validation.results
    pairs = zip(results["mrmr"], results["lgbm-gain"], strict=True)
    n_equal = sum({*one.subsets[7]} == {*other.subsets[7]} for one, other in pairs)
    assert n_equal and sum(job.description.startswith("k=7") for job in outcome.jobs) == 10 - n_equal


def test_the_corrected_score_allows_for_the_luck_of_the_heats(compare):
    frame = planted(300, 60, effects=np.r_[3, np.full(30, 0.3)])
    comparison = compare(frame, k=[6], tolerance=0.2).comparison
    assert len(comparison.eligible) == 1
    assert comparison.corrected_score < comparison.chosen.means["r2"]


def test_stopped_methods_count_among_the_comparisons(compare):
    (raced,) = compare(planted(), k=[2]).comparison.tests
    assert raced.other.method == "all" and raced.p == pytest.approx(4 * raced.gain.p)


def test_in_time_order_the_latest_folds_race_first(compare):
    outcome = compare(planted().assign(day=np.arange(900) // 10), order_by="day")
    assert plan_heats(outcome.cross_validation.folds, is_ordered=True) == [[4], [3], [2, 1, 0]]
    assert outcome.jobs[0].description == "heat, fold 5" and outcome.comparison.chosen.k == 4


def test_a_skipped_method_runs_nowhere(compare):
    outcome = compare(planted(), skipped={"mi": 3, BLIND: 3})
    assert {job.recipe.method for job in outcome.jobs} == {"mrmr", "fsa", "all"}


def test_a_slow_method_selects_on_a_sample_of_the_training_rows_unless_it_is_pinned(compare, monkeypatch):
    monkeypatch.setattr(row_sample, "MIN_SAMPLE_ROWS", 200)
    frame, fit, fitted = planted(), Recipe.fit_selectors, {}

    def spy(recipe, X, *arguments):
        fitted.setdefault(recipe.method, set(X["x0"]))
        return fit(recipe, X, *arguments)

    monkeypatch.setattr(Recipe, "fit_selectors", spy)
    board = compare(frame).board
    assert fitted["mi"] < fitted["mrmr"] and (len(fitted["mi"]), len(fitted["mrmr"])) == (200, 720)
    assert board["sampled_rows"].dropna().to_dict() == {("mi", 2): 200, ("mi", 4): 200}
    for settings in ({"choose_method": "mi"}, {"race": False}):
        fitted.clear()
        assert compare(frame, **settings).board["sampled_rows"].isna().all() and len(fitted["mi"]) == 720


def test_the_verdict_and_the_report_name_every_shortcut(tmp_path, monkeypatch):
    monkeypatch.setattr(row_sample, "MIN_SAMPLE_ROWS", 200)
    frame = planted()
    plan = read_and_plan(load_run_config(frame, SETTINGS), frame)
    table = StoredTable.write(plan.dataset, tmp_path)
    compared, *rest = stages.run_stages(plan.config, table, [], lambda jobs: [job.run(table) for job in jobs])
    compared.comparison = replace(compared.comparison, skipped={"forest": 3})
    result = summarise_comparison(plan.config, plan.dataset, compared, *rest, Provenance("", {}, ""))
    verdict = " ".join(result.verdict)
    n_stopped = result.leaderboard["stopped"].notna().sum()
    assert f"The race stopped {n_stopped} of 9 candidates" in verdict
    assert BLIND in verdict.partition("Clearly behind: ")[2].partition(" In each fold")[0]
    assert "a sample of up to 200 rows: mi." in verdict and "in version 3: forest." in verdict
    for text in ("stopped: behind after 1 fold", "on 200 rows", "It lost clearly in version 3."):
        assert text in report_page(result)
    assert result.to_dict()["leaderboard"][-1]["stopped"] == "behind"


def test_no_heat_is_told_the_test_rows_labels(tmp_path):
    frame = planted()
    plan = read_and_plan(load_run_config(frame, SETTINGS), frame)
    fold, recipe = plan.folds[0], replace(Recipe.of(plan.config, "mi"), quick=True, model="xgboost")
    values = plan.dataset.target.values.copy()
    values[fold.test] = 0
    results = []
    for dataset in (plan.dataset, replace(plan.dataset, target=replace(plan.dataset.target, values=values))):
        table = StoredTable.write(dataset, tmp_path)
        results.append(FoldJob(table.snapshot, recipe, "", fold).run(table).predictions)
    np.testing.assert_equal(*results)
