"""A user's function, or a scikit-learn scorer, as a `Metric`.

A plain function does not say what it takes or which way is better. Both are found by calling it on made-up
good and bad predictions, and the run prints what was found.
"""

import inspect
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator

from ..config.user_code import describe, import_object
from ..data.target import Target
from ..errors import InputError
from .metrics import METRICS, Metric
from .scorers import BinaryRule, Scorer, predicted_classes

_MAX_PROBE_ROWS = 2000
_PROBE_SEPARATION = 3.0  # of the right class's logit, in standard deviations of the noise
_LEADERBOARD_FIELDS = ("method", "k", "low", "high", "stability", "select_seconds", "train_seconds", "chosen")


@dataclass(frozen=True)
class _UserFunction:
    """Calls the user's function in scikit-learn's way."""

    function: Callable[..., Any]
    rule: BinaryRule
    takes_classes: bool = False  # and not probabilities

    @property
    def is_sklearn_scorer(self) -> bool:
        return type(self.function).__module__.startswith("sklearn.metrics")

    @property
    def takes_weights(self) -> bool:
        # A scorer passes any keyword on, so only the function inside it can tell.
        function = getattr(self.function, "_score_func", self.function)
        return "sample_weight" in inspect.signature(function).parameters

    def make_scorer(self, target: Target, predictions: np.ndarray) -> Scorer:
        def score_once(weights: np.ndarray) -> float:
            try:
                return self.call(target, predictions, weights)
            except (ValueError, ZeroDivisionError):  # Undefined on these rows, as many are on one class.
                return np.nan

        return lambda weights: np.apply_along_axis(score_once, -1, weights)

    def call(self, target: Target, predictions: np.ndarray, weights: np.ndarray) -> float:
        """Whole weights repeat the rows, so a function needs `sample_weight` only for other weights."""
        keywords = {}
        if (weights % 1).any() or (self.takes_weights and weights.sum() > len(weights)):
            rows = np.flatnonzero(weights)
            keywords["sample_weight"] = weights[rows]
        else:
            rows = np.repeat(np.arange(len(weights)), weights.astype(int))
        y_true = target.take(rows).as_y()
        responses = predictions[rows]
        classes = None
        if target.task == "classification":
            classes = predicted_classes(responses, self.rule)
        if target.n_classes == 2 and self.rule.positive == 0:
            y_true = 1 - y_true
            responses = responses[:, ::-1]
            classes = 1 - np.asarray(classes)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # A resample that lacks a class would warn hundreds of times.
            if self.is_sklearn_scorer:
                return float(self.function(_Predictions(responses, classes), responses, y_true, **keywords))
            if self.takes_classes:
                return float(self.function(y_true, classes, **keywords))
            return float(
                self.function(y_true, responses[:, 1] if target.n_classes == 2 else responses, **keywords)
            )


class _Predictions(BaseEstimator):
    """A fitted estimator in name only, since a scorer asks an estimator for its predictions."""

    def __init__(self, responses: np.ndarray, classes: np.ndarray | None) -> None:
        self.responses = responses
        self.classes = classes

    @property
    def classes_(self) -> np.ndarray:
        return np.arange(self.responses.shape[1])

    def predict(self, X: Any) -> np.ndarray:
        return self.responses if self.classes is None else self.classes

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.responses

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor" if self.classes is None else "classifier"
        return tags


def custom_metric(given: Any, target: Target, rule: BinaryRule, *, weighted: bool) -> tuple[Metric, str]:
    """The metric for a function or its import path, and a note that says how it is called."""
    function = import_object(given, "metric") if isinstance(given, str) else given
    title = describe(given)
    if not callable(function):
        raise InputError(f"The metric {title!r} is no function. Give one of (y_true, y_pred).")
    as_given = _UserFunction(function, rule)
    if weighted and not as_given.takes_weights:
        raise InputError(f"The rows have weights, and the metric {title!r} takes no sample_weight. Add it.")

    forms = [as_given]
    if target.task == "classification" and not as_given.is_sklearn_scorer:
        forms.append(replace(as_given, takes_classes=True))
    probe_target, good, bad = _probe_predictions(target)
    cause = "it gives good and bad predictions the same score"
    for form in forms:
        try:
            difference = form.call(probe_target, good, np.ones(len(good)))
            difference -= form.call(probe_target, bad, np.ones(len(bad)))
        except Exception as error:  # It is the user's code, and may want the other form.
            cause = f"it raised {type(error).__name__}: {error}"
            continue
        if abs(difference) > 0:
            break
    else:
        raise InputError(f"Cannot use the metric {title!r}: {cause}. Give a function of (y_true, y_pred).")

    name = _short_name(given)
    greater_is_better = as_given.is_sklearn_scorer or difference > 0
    metric = Metric(
        name,
        name,
        target.task,
        form.make_scorer,
        greater_is_better=greater_is_better,
        limits=(-np.inf, np.inf),
        has_own_scale=True,
        is_slow=True,
    )
    direction = "higher" if greater_is_better else "lower"
    return metric, f"The metric {name} gets {_describe_input(form, target)}, and {direction} is better."


def _probe_predictions(target: Target) -> tuple[Target, np.ndarray, np.ndarray]:
    """Some of the rows, with made-up predictions that are nearly right and others that are not."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(target))[:_MAX_PROBE_ROWS]
    if target.task == "classification":  # However rare a class is, it has a row.
        rows = np.union1d(rows, np.unique(target.values, return_index=True)[1])
    target = target.take(rows)
    if target.task == "classification":
        noise = rng.normal(size=(len(rows), target.n_classes))
        is_actual = target.values[:, None] == np.arange(target.n_classes)
        good = softmax(noise + _PROBE_SEPARATION * is_actual, axis=1)
        bad = softmax(noise - _PROBE_SEPARATION * is_actual, axis=1)
        return target, good, bad
    values = target.values.astype(float)
    order = np.argsort(values)
    opposite = np.empty(len(values))
    opposite[order] = values[order[::-1]]
    if target.task == "survival":  # A high risk stands for a short time.
        return target, opposite, values
    return target, 0.99 * values + 0.01 * opposite, opposite


def _short_name(given: Any) -> str:
    """The function's own name, in a form that MLflow takes and that no leaderboard column has."""
    if isinstance(given, str):
        name = re.split("[.:]", given)[-1]
    else:
        name = getattr(getattr(given, "_score_func", given), "__name__", "metric")
    name = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_") or "metric"
    return f"own_{name}" if name in METRICS or name in _LEADERBOARD_FIELDS else name


def _describe_input(form: _UserFunction, target: Target) -> str:
    if form.is_sklearn_scorer:
        return "the predictions that the scorer asks for"
    if target.classes is None:
        return "the predicted risks" if target.task == "survival" else "the predicted values"
    if target.n_classes > 2:
        return "the predicted classes, as 0, 1, ..." if form.takes_classes else "each class's probability"
    positive = str(target.classes[form.rule.positive])
    return (
        f"the predicted classes, with 1 for {positive!r}"
        if form.takes_classes
        else f"the probability of {positive!r}"
    )
