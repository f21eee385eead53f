import json

import numpy as np
import pandas as pd
import pytest

from lafs.data.dataset import Dataset
from lafs.data.target import Target
from lafs.errors import InputError
from lafs.evaluation.comparison import compare, out_of_fold
from lafs.evaluation.metrics import METRICS, built_in_metrics
from lafs.evaluation.results import Fold, FoldResult
from lafs.evaluation.scoring import Scoring
from lafs.evaluation.splits import make_folds
from lafs.evaluation.verdict import verdict_sentences

FEATURES = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 8))).rename(columns=str)
NUMBERS = Dataset(FEATURES, Target("regression", np.linspace(0, 50, 200)), "y")
FOLDS = make_folds(NUMBERS, 5, 1, 0)


def by(metric):
    return Scoring(built_in_metrics(METRICS[metric].task), metric)


def result(predictions):
    seconds = dict.fromkeys(predictions, 1.0)
    return FoldResult(np.ones(8) / 8, {k: np.arange(k) for k in predictions}, predictions, seconds, seconds)


def with_errors(errors):
    """Results whose RMSE at size k in fold i is exactly errors[k][i]."""
    truths = [NUMBERS.target.values[fold.test] for fold in FOLDS]
    return [result({k: truth + errors[k][i] for k in errors}) for i, truth in enumerate(truths)]


RESULTS = {
    "all": with_errors({8: [0.5] * 5}),
    "random": with_errors({2: [0.1] * 5}),
    "a": with_errors({2: [9] * 5, 4: [2, 3, 4, 3, 5], 6: [1, 2, 3, 4, 5]}),
    "b": with_errors({2: [8] * 5, 4: [3, 5, 7, 7, 10], 6: [6] * 5}),
}


def test_the_smallest_size_within_one_standard_error_wins_and_baselines_never_do():
    comparison = compare(NUMBERS, FOLDS, RESULTS, failures={}, scoring=by("rmse"))
    assert comparison.standard_error == pytest.approx((2.5 / 5) ** 0.5)
    assert (comparison.chosen.method, comparison.chosen.k) == ("a", 4)
    assert [row["rmse"] for row in comparison.leaderboard()] == pytest.approx(
        [0.1, 0.5, 3, 3.4, 6, 6.4, 8, 9]
    )
    assert comparison.corrected_score >= 3.4 - 1e-9


def test_paired_tests_and_their_wording():
    comparison = compare(NUMBERS, FOLDS, RESULTS, failures={"c": "out of memory"}, scoring=by("rmse"))
    tests = {test.other.method: test for test in comparison.tests}
    # Against b the differences are 1..5: mean 3, variance 2.5, and test/train is 1/4.
    assert tests["b"].gain.t == pytest.approx(3 / (0.45 * 2.5) ** 0.5)
    assert tests["all"].gain.mean == pytest.approx(-2.9)
    assert tests["random"].p == pytest.approx(3 * tests["random"].gain.p)
    text = " ".join(verdict_sentences(comparison))
    assert "4 of 8 columns, selected by a" in text
    assert "all columns scores 0.5: the chosen set is 2.9 worse, more than noise" in text
    assert "b, scores 6.4: the chosen set is 3 better, more than noise" in text
    assert "RMSE by number of columns: 8 with 2; 3.4 with 4 (chosen); 3 with 6; 0.5 with all 8." in text
    assert "The best is a with 6 columns." in text
    assert "Failed, and not compared: c." in text


@pytest.mark.parametrize(
    ("pins", "expected"),
    [({"method": "b"}, ("b", 6)), ({"k": 2}, ("b", 2)), ({"method": "a", "k": 2}, ("a", 2))],
)
def test_pins(pins, expected):
    comparison = compare(NUMBERS, FOLDS, RESULTS, failures={}, scoring=by("rmse"), **pins)
    assert (comparison.chosen.method, comparison.chosen.k) == expected
    assert "pinned" in " ".join(verdict_sentences(comparison))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "random"}, "cannot be chosen"),
        ({"k": 3}, "pinned k 3"),
        ({"method": "a", "failures": {"a": "boom"}}, "failed: boom"),
        ({"failures": {"a": "boom", "b": "bang"}}, "a: boom; b: bang"),
    ],
)
def test_impossible_choices_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        compare(NUMBERS, FOLDS, RESULTS, **{"failures": {}, **arguments})


def guesses(folds, rng):
    return [result({2: rng.dirichlet([1, 1], len(fold.test))}) for fold in folds]


def classes(labels, **roles):
    return Dataset(FEATURES, Target("classification", labels.astype(int), np.arange(2)), "y", **roles)


def test_the_correction_removes_the_optimism_of_the_best_of_many_guesses():
    dataset, raw, corrected = classes(np.arange(200) % 2), [], []
    for seed in range(12):
        rng, folds = np.random.default_rng(seed), make_folds(dataset, 5, 1, seed)
        comparison = compare(dataset, folds, {f"m{i}": guesses(folds, rng) for i in range(20)}, failures={})
        raw.append(comparison.chosen.means["auc"])
        corrected.append(comparison.corrected_score)
    assert np.mean(raw) > 0.56
    assert np.mean(corrected) == pytest.approx(0.5, abs=0.02)


@pytest.mark.filterwarnings("error")
def test_folds_without_a_score_are_left_out_of_the_mean():
    dataset = classes(np.arange(200) < 3)
    folds = make_folds(dataset, 5, 2, 0)
    results = {name: guesses(folds, np.random.default_rng(seed)) for seed, name in enumerate("ab")}
    comparison = compare(dataset, folds, results, failures={})
    scores = comparison.chosen.fold_scores["auc"]
    assert np.isnan(scores).sum() == 4
    assert comparison.chosen.means["auc"] == pytest.approx(np.nanmean(scores))
    assert verdict_sentences(comparison)[0].startswith("Nothing beats chance")


def test_f1_decides_when_no_fold_has_an_auc():
    group = np.arange(200) // 50
    dataset = classes(group % 2, groups=group.astype(str))
    folds = make_folds(dataset, 4, 1, 0)
    comparison = compare(dataset, folds, {"a": guesses(folds, np.random.default_rng(0))}, failures={})
    assert comparison.metric == "f1"
    assert json.loads(json.dumps(comparison.leaderboard(), allow_nan=False))[0]["auc"] is None


def test_out_of_fold_uses_the_first_repeat_and_marks_untested_rows():
    folds = [Fold(repeat, np.array([0]), np.array([2, 1])) for repeat in (0, 1)]
    results = [result({2: np.array([5.0, 6.0])}), result({2: np.array([7.0, 8.0])})]
    np.testing.assert_array_equal(out_of_fold(folds, results, 2, 3), [np.nan, 6, 5])


def sized(errors):
    """RMSE by size, the same in every fold but for a shared spread whose standard error is 0.71."""
    return with_errors({k: np.arange(5) + error for k, error in errors.items()})


@pytest.mark.parametrize(
    ("tolerance", "k", "still_loses"), [(10, 2, False), (2.1, 4, False), (1.1, 6, False), (0.5, 6, True)]
)
def test_tolerance_chooses_the_smallest_size_near_all_columns(tolerance, k, still_loses):
    results = {"all": sized({8: 1}), "a": sized({2: 6, 4: 3, 6: 2})}
    comparison = compare(NUMBERS, FOLDS, results, failures={}, scoring=by("rmse"), tolerance=tolerance)
    assert (comparison.chosen.k, comparison.loses_to_all_columns) == (k, still_loses)
    assert ("No size that was tried" in " ".join(verdict_sentences(comparison))) == still_loses


@pytest.mark.parametrize(("loss", "k"), [(0.15, 4), (0.25, 6)])
def test_a_size_that_is_worse_in_every_fold_must_keep_nearly_all_of_the_lead_over_chance(loss, k):
    results = {"all": sized({8: 2}), "a": sized({2: 2.5, 4: 2 + loss, 6: 2})}
    comparison = compare(NUMBERS, FOLDS, results, failures={}, scoring=by("rmse"))
    assert comparison.chance == pytest.approx(14.5, abs=0.2)  # 2% of the lead is thus 0.21
    assert (comparison.chosen.k, comparison.loses_to_all_columns) == (k, False)


def test_a_tolerance_of_0_asks_for_the_best_even_if_all_columns_are_worse():
    results = {"all": sized({8: 3}), "a": sized({2: 2.01, 4: 2, 6: 2.5})}
    keys = {"failures": {}, "scoring": by("rmse")}
    assert [compare(NUMBERS, FOLDS, results, tolerance=each, **keys).chosen.k for each in (None, 0)] == [2, 4]


@pytest.mark.parametrize(
    ("today", "advice"),
    [
        (sized({3: 4}), "The change is worth making."),
        (with_errors({3: [9, 2, 9, 2, 9]}), "may be worth making"),
        (sized({3: 1}), "not worth making: keep 'today'"),
        (sized({3: 2}), "not worth making: keep 'today'"),
        (sized({7: 2}), "only to go from 7 columns to 4"),
    ],
)
def test_a_feature_set_is_compared_and_wins_only_if_it_is_pinned(today, advice):
    results = {"a": sized({4: 2}), "today": today}
    keys = {"failures": {}, "scoring": by("rmse"), "feature_sets": ["today"]}
    comparison = compare(NUMBERS, FOLDS, results, **keys)
    assert comparison.chosen.method == "a"
    assert advice in verdict_sentences(comparison)[1]
    assert (
        "your set 'today'" in verdict_sentences(compare(NUMBERS, FOLDS, results, method="today", **keys))[0]
    )
