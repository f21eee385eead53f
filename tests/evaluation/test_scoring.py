"""The keys `metric`, `positive` and `threshold`."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference

from lafs import InputError
from lafs.config.run import RunConfig
from lafs.data.dataset import Dataset
from lafs.data.target import parse_target
from lafs.evaluation.metrics import score, scorer
from lafs.evaluation.scoring import resolve_scoring

RNG = np.random.default_rng(0)
IS_BAD = RNG.random(400) < 0.2
P_BAD = 1 / (1 + np.exp(2 - 2 * IS_BAD - RNG.normal(size=400)))
PROBABILITIES = np.column_stack([P_BAD, 1 - P_BAD])


def table(y, weights=None):
    return Dataset(pd.DataFrame({"x": np.zeros(len(y))}), parse_target(y), "y", weights=weights)


LOANS = table(np.where(IS_BAD, "bad", "good"))


def deciding(dataset=LOANS, **keys):
    scoring = resolve_scoring(RunConfig(data="table", **keys), dataset)
    return scoring.metrics[scoring.deciding]


def top_decile_share(y_true, y_score):
    return y_true[np.argsort(-y_score)[: len(y_true) // 10]].mean()


def cost(y_true, y_pred):
    return 5 * np.sum((y_true == 1) & (y_pred == 0)) + np.sum((y_true == 0) & (y_pred == 1))


@pytest.mark.parametrize(
    ("metric", "expected", "greater_is_better"),
    [
        ("average_precision", reference.average_precision_score(IS_BAD, P_BAD), True),
        ("f1", reference.f1_score(IS_BAD, P_BAD >= 0.3, average="macro"), True),
        ("balanced_accuracy", reference.balanced_accuracy_score(IS_BAD, P_BAD >= 0.3), True),
        ("sklearn.metrics.recall_score", reference.recall_score(IS_BAD, P_BAD >= 0.3), True),
        ("sklearn.metrics:brier_score_loss", reference.brier_score_loss(IS_BAD, P_BAD), False),
        (top_decile_share, top_decile_share(IS_BAD, P_BAD), True),
        (cost, cost(IS_BAD, P_BAD >= 0.3), False),
        (reference.get_scorer("neg_log_loss"), -reference.log_loss(IS_BAD, P_BAD), True),
        (reference.get_scorer("average_precision"), reference.average_precision_score(IS_BAD, P_BAD), True),
        (
            reference.make_scorer(reference.fbeta_score, beta=2),
            reference.fbeta_score(IS_BAD, P_BAD >= 0.3, beta=2),
            True,
        ),
    ],
)
def test_a_metric_follows_the_positive_class_and_the_threshold(metric, expected, greater_is_better):
    found = deciding(metric=metric, positive="Bad", threshold=0.3)
    assert score(found, LOANS.target, PROBABILITIES) == pytest.approx(expected)
    assert found.greater_is_better == greater_is_better


@pytest.mark.parametrize(("bad", "good"), [(1, 2), (2, 1), (0, 1), (-1, 1), ("bad", "good"), (True, False)])
@pytest.mark.parametrize("positive", [None, "bad", "good"])
def test_a_metric_that_names_a_label_scores_that_label(bad, good, positive):
    loans = table(np.where(IS_BAD, bad, good))
    probabilities = PROBABILITIES[:, np.argsort([bad, good])]
    recall = reference.recall_score(IS_BAD, P_BAD > 0.5)
    precision = reference.average_precision_score(IS_BAD, P_BAD)
    by_probability = {"response_method": "predict_proba", "pos_label": bad}
    for metric, expected in [
        (reference.make_scorer(reference.recall_score, pos_label=bad), recall),
        (
            reference.make_scorer(reference.recall_score, labels=[bad], average="macro", pos_label=None),
            recall,
        ),
        (reference.make_scorer(reference.average_precision_score, **by_probability), precision),
        (partial(reference.recall_score, pos_label=bad), recall),
        (partial(reference.average_precision_score, pos_label=bad), precision),
    ]:
        found = deciding(loans, metric=metric, positive={"bad": bad, "good": good}.get(positive))
        assert score(found, loans.target, probabilities) == pytest.approx(expected)


@pytest.mark.parametrize("labels", [(1, 2, 3), (2, 10, 30), ("high", "low", "none")])
def test_a_scorer_of_more_classes_gets_their_own_labels(labels):
    labels = np.array(labels)
    codes = np.arange(300) % 3
    probabilities = np.random.default_rng(1).dirichlet(np.ones(3), 300)
    grades = table(labels[codes])
    expected = np.mean(probabilities.argmax(axis=1)[codes == 1] == 1)
    for metric in [
        reference.make_scorer(reference.recall_score, labels=[labels[1]], average="macro", pos_label=None),
        reference.make_scorer(
            reference.recall_score, labels=[str(labels[1])], average="macro", pos_label=None
        ),
        reference.make_scorer(lambda y, predicted: np.mean(predicted[y == labels[1]] == labels[1])),
    ]:
        assert score(deciding(grades, metric=metric), grades.target, probabilities) == pytest.approx(expected)


def test_a_function_that_compares_with_a_text_label_gets_it():
    found = deciding(metric=lambda y, predicted: np.sum((y == "bad") & (predicted == "good")))
    assert score(found, LOANS.target, PROBABILITIES) == np.sum(IS_BAD & (P_BAD < 0.5))
    assert not found.greater_is_better


@pytest.mark.parametrize(
    "function", ["sklearn.metrics.mean_absolute_error", lambda y, p: np.abs(y - p).mean()]
)
def test_a_function_is_bootstrapped_like_the_built_in_metric(function):
    prices = table(RNG.normal(size=400))
    counts = RNG.poisson(1.0, (3, 400)).astype(float)
    found = deciding(prices, metric=function)
    assert not found.greater_is_better
    assert scorer(found, prices.target, P_BAD)(counts) == pytest.approx(
        scorer("mae", prices.target, P_BAD)(counts)
    )
    assert found.default_margin(champion_score=500) == 10


@pytest.mark.parametrize(
    ("y", "positive", "code"), [([0, 1], 0, 0), ([0.0, 1.0], "1", 1), ([True, False], "false", 0)]
)
def test_the_positive_class_is_found_however_it_is_written(y, positive, code):
    assert resolve_scoring(RunConfig(data="table", positive=positive), table(y)).rule.positive == code


def test_an_assumed_positive_class_is_named_where_it_matters():
    assert resolve_scoring(RunConfig(data="table"), LOANS).notes == []
    (note,) = resolve_scoring(RunConfig(data="table", metric="average_precision"), LOANS).notes
    assert "'good'" in note and "--positive" in note


@pytest.mark.parametrize(
    ("dataset", "keys", "message"),
    [
        (LOANS, {"metric": "logloss"}, "Did you mean 'log_loss'"),
        (LOANS, {"metric": "mae"}, "does not score classification"),
        (LOANS, {"metric": "sklearn.metrics.nothing"}, "Cannot import the metric"),
        (LOANS, {"metric": lambda y, p: 1.0}, "the same score"),
        (LOANS, {"metric": lambda y: 1.0}, "raised TypeError"),
        (LOANS, {"positive": "worse"}, "unknown label 'worse'"),
        (LOANS, {"metric": reference.make_scorer(reference.f1_score, pos_label="worse")}, "names 'worse'"),
        (table([1, 2, 2] * 20), {"metric": reference.get_scorer("recall")}, "could be about either"),
        (table(list("abcabc")), {"threshold": 0.3}, "has 3 classes"),
        (table([0, 1], weights=np.ones(2)), {"metric": cost}, "takes no sample_weight"),
    ],
)
def test_what_cannot_be_scored_is_refused(dataset, keys, message):
    with pytest.raises(InputError, match=message):
        resolve_scoring(RunConfig(data="table", **keys), dataset)
