import numpy as np
import pytest
from sklearn import metrics as reference

from lafs.data.target import Target
from lafs.errors import InputError
from lafs.evaluation.metrics import DEFAULT_METRICS, METRICS, score, scorer


def draw(task, seed, n=60, n_classes=3):
    """A target and predictions, both with many ties."""
    rng = np.random.default_rng(seed)
    if task == "classification":
        counts = rng.integers(1, 5, (n, n_classes))
        target = Target(task, rng.permutation(n) % n_classes, np.arange(n_classes))
        return target, counts / counts.sum(axis=1, keepdims=True)
    event = rng.random(n) < 0.6 if task == "survival" else None
    return Target(task, rng.integers(1, 12, n).astype(float), event=event), rng.integers(0, 19, n) / 2


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("n_classes", [2, 4])
def test_classification_matches_scikit_learn(seed, n_classes):
    target, p = draw("classification", seed, n_classes=n_classes)
    w = np.random.default_rng(seed).random(60)
    f1 = reference.f1_score(target.values, p.argmax(axis=1), average="macro", sample_weight=w)
    areas = [reference.roc_auc_score(target.values == c, p[:, c], sample_weight=w) for c in range(n_classes)]
    assert score("f1", target, p, w) == pytest.approx(f1)
    assert score("auc", target, p, w) == pytest.approx(areas[1] if n_classes == 2 else np.mean(areas))


@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_regression_matches_scikit_learn(offset):
    target, p = draw("regression", 0)
    y, p, w = target.values + offset, p + offset, np.random.default_rng(0).random(60)
    target = Target("regression", y)
    assert score("r2", target, p, w) == pytest.approx(reference.r2_score(y, p, sample_weight=w))
    assert score("rmse", target, p, w) == pytest.approx(
        reference.root_mean_squared_error(y, p, sample_weight=w)
    )


@pytest.mark.parametrize("seed", range(8))
def test_concordance_matches_a_count_of_all_pairs(seed):
    target, risk = draw("survival", seed)
    time, event, w = target.values, target.event, np.random.default_rng(seed).random(60)
    right = total = 0
    for i in np.flatnonzero(event):
        for j in range(60):
            if time[j] > time[i] or (time[j] == time[i] and not event[j]):
                total += w[i] * w[j]
                right += w[i] * w[j] * ((risk[i] > risk[j]) + (risk[i] == risk[j]) / 2)
    assert score("concordance", target, risk, w) == pytest.approx(right / total)


@pytest.mark.parametrize(("task", "metric"), [(metric.task, name) for name, metric in METRICS.items()])
def test_counts_as_weights_equal_resampled_rows_and_untested_rows_are_ignored(task, metric):
    target, p = draw(task, 1)
    p[:5] = np.nan
    counts = np.random.default_rng(1).poisson(1, (4, 60))
    drawn = [np.repeat(np.arange(5, 60), row[5:]) for row in counts]
    expected = [score(metric, target.take(rows), p[rows]) for rows in drawn]
    assert scorer(metric, target, p)(counts.astype(float)) == pytest.approx(expected)


def test_auc_averages_over_the_classes_present():
    target = Target("classification", np.array([0, 0, 2, 2]), np.arange(3))
    p = np.array([[0.8, 0.1, 0.1], [0.3, 0.5, 0.2], [0.4, 0.3, 0.3], [0.1, 0.1, 0.8]])
    assert score("auc", target, p) == pytest.approx((3 / 4 + 1) / 2)


@pytest.mark.filterwarnings("error")
def test_undefined_scores_are_nan():
    ones = np.ones(3)
    assert np.isnan(
        score("auc", Target("classification", np.zeros(3, int), np.arange(2)), np.ones((3, 2)) / 2)
    )
    assert np.isnan(score("r2", Target("regression", ones / 10), ones))
    assert np.isnan(score("concordance", Target("survival", ones.cumsum(), event=ones < 0), ones))
    assert np.isnan(score("rmse", Target("regression", ones), ones * np.nan))


@pytest.mark.parametrize("name", METRICS)
def test_each_entry_of_the_table_describes_its_function(name):
    metric = METRICS[name]
    target, guesses = draw(metric.task, 0, n=6000)
    perfect = {
        "classification": np.eye(3)[target.values.astype(int) % 3],
        "regression": target.values,
        "survival": -target.values,
    }[metric.task]
    low, high = metric.limits
    assert low <= score(name, target, guesses) <= high
    assert score(name, target, perfect) == pytest.approx(high if metric.greater_is_better else low, abs=0.05)
    if metric.chance is not None:
        constant = np.full_like(guesses, perfect.mean())
        assert score(name, target, constant) == pytest.approx(metric.chance, abs=1e-9)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_probability_metrics_agree_with_scikit_learn(seed, n_classes):
    rng = np.random.default_rng(seed)
    y = rng.integers(n_classes, size=300)
    p = rng.integers(1, 6, size=(300, n_classes)) + np.eye(n_classes)[y]  # with many ties
    p /= p.sum(axis=1, keepdims=True)
    w = rng.integers(4, size=300) * 0.7
    target = Target("classification", y, np.arange(n_classes))
    scores = p[:, 1] if n_classes == 2 else p
    # scikit-learn 1.6 has the Brier score of two classes only. That of more is the sum over the classes.
    classes = [1] if n_classes == 2 else range(n_classes)
    brier = sum(reference.brier_score_loss(y == c, p[:, c], sample_weight=w) for c in classes)
    expected = {
        "average_precision": reference.average_precision_score(y, scores, sample_weight=w),
        "balanced_accuracy": reference.balanced_accuracy_score(y, p.argmax(axis=1), sample_weight=w),
        "log_loss": reference.log_loss(y, p, sample_weight=w),
        "brier": brier,
    }
    assert {name: score(name, target, p, w) for name in expected} == pytest.approx(expected)
    mae = reference.mean_absolute_error(y, p[:, 0], sample_weight=w)
    assert score("mae", Target("regression", y), p[:, 0], w) == pytest.approx(mae)


def test_the_gate_can_test_each_default_metric_against_chance():
    for task, name in DEFAULT_METRICS.items():
        assert METRICS[name].task == task
        assert METRICS[name].greater_is_better
        assert METRICS[name].chance is not None


def test_a_metric_of_another_task_is_refused():
    with pytest.raises(InputError, match="'auc' does not score regression"):
        score("auc", *draw("regression", 0))
