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
from ..data.values import as_text
from ..errors import InputError, format_names
from ..models.named_labels import labels_named_by_metric, spelt_as_named
from ..models.private_apis import scorer_function
from .formulas import BinaryRule, Scorer, predicted_classes
from .metrics import METRICS, Metric

_MAX_PROBE_ROWS = 2000
_PROBE_SEPARATION = 3.0  # of the right class's logit, in standard deviations of the noise
_LEADERBOARD_FIELDS = ("method", "k", "low", "high", "stability", "select_seconds", "train_seconds", "chosen")


@dataclass(frozen=True)
class _UserFunction:
    """Calls the user's function in scikit-learn's way."""

    function: Callable[..., Any]
    rule: BinaryRule
    takes_classes: bool = False  # and not probabilities
    labels: tuple[Any, ...] = ()  # what it gets for each class code
    scored: int = 1  # of two classes, the code of the one whose probability a function gets

    @property
    def is_sklearn_scorer(self) -> bool:
        return type(self.function).__module__.startswith("sklearn.metrics")

    @property
    def takes_weights(self) -> bool:
        # A scorer passes any keyword on, so only the function inside it can tell.
        return "sample_weight" in inspect.signature(scorer_function(self.function)).parameters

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
        labels = np.array(self.labels)
        if target.task == "classification":
            y_true = labels[y_true]
            classes = labels[predicted_classes(responses, self.rule)]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # A resample that lacks a class would warn hundreds of times.
            if self.is_sklearn_scorer:
                estimator = _Predictions(self._in_label_order(responses), classes, np.sort(labels))
                return float(self.function(estimator, responses, y_true, **keywords))
            if self.takes_classes:
                return float(self.function(y_true, classes, **keywords))
            y_pred = responses[:, self.scored] if target.n_classes == 2 else self._in_label_order(responses)
            return float(self.function(y_true, y_pred, **keywords))

    def _in_label_order(self, responses: np.ndarray) -> np.ndarray:
        return responses[:, np.argsort(self.labels)] if self.labels else responses


class _Predictions(BaseEstimator):
    """A fitted estimator in name only, since a scorer asks an estimator for its predictions."""

    def __init__(self, responses: np.ndarray, classes: np.ndarray | None, labels: np.ndarray) -> None:
        self.responses = responses
        self.classes = classes
        self.labels = labels

    @property
    def classes_(self) -> np.ndarray:
        return self.labels

    def predict(self, X: Any) -> np.ndarray:
        return self.responses if self.classes is None else self.classes

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.responses

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor" if self.classes is None else "classifier"
        return tags


def custom_metric(
    given: Any, target: Target, rule: BinaryRule, *, weighted: bool, has_positive: bool
) -> tuple[Metric, str]:
    """The metric for a function or its import path, and a note that says how it is called."""
    function = import_object(given, "metric") if isinstance(given, str) else given
    title = describe(given)
    if not callable(function):
        raise InputError(f"The metric {title!r} is no function. Give one of (y_true, y_pred).")
    as_given = _UserFunction(function, rule)
    if weighted and not as_given.takes_weights:
        raise InputError(f"The rows have weights, and the metric {title!r} takes no sample_weight. Add it.")

    probe = _probe_predictions(target)
    usable = []
    causes = []
    for form in _forms(as_given, target, title):
        try:
            good, bad = (form.call(probe[0], each, np.ones(len(each))) for each in probe[1:])
        except Exception as error:  # It is the user's code, and may want another form.
            causes.append(f"it raised {type(error).__name__}: {error}")
            continue
        if abs(good - bad) > 0:
            usable.append((form, good, bad))
        causes.append("it gives good and bad predictions the same score")
    if not usable:
        raise InputError(
            f"Cannot use the metric {title!r}: {causes[0]}. Give a function of (y_true, y_pred)."
        )
    form, good, bad = usable[0]
    own_form, *own_scores = usable[-1]
    has_two_meanings = set(form.labels) == {0, 1} and 1 in own_form.labels and not has_positive
    if as_given.is_sklearn_scorer and has_two_meanings and not np.allclose(own_scores, [good, bad]):
        raise InputError(
            f"Of the labels {format_names(own_form.labels)}, the metric {title!r} could be about either. "
            "Name the class of interest as `positive`, or as the scorer's pos_label."
        )

    name = _short_name(given)
    greater_is_better = as_given.is_sklearn_scorer or good > bad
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


def _forms(as_given: _UserFunction, target: Target, title: str) -> list[_UserFunction]:
    """The ways in which the function may want its arguments, the likeliest first."""
    if target.classes is None:
        return [as_given]
    positive = as_given.rule.positive
    codes = (1 - positive, positive) if target.n_classes == 2 else tuple(range(target.n_classes))
    coded = replace(as_given, labels=codes, scored=positive)
    own = replace(coded, labels=tuple(target.classes.tolist()))
    named = labels_named_by_metric(as_given.function)
    if (labels := spelt_as_named(target.classes, named, f"The metric {title!r}")) is not None:
        spelt = labels.tolist()
        scored = spelt.index(named[0]) if len(named) == 1 else int(np.argsort(labels)[-1])
        forms = [replace(own, labels=tuple(spelt), scored=scored)]
    elif named or own == coded:
        forms = [coded]
    elif as_given.is_sklearn_scorer and (target.n_classes > 2 or isinstance(own.labels[0], str)):
        forms = [own, coded]  # as in scikit-learn, unless the scorer counts on a label of 1
    else:
        forms = [coded, own]
    kinds = [False] if as_given.is_sklearn_scorer else [False, True]
    return [replace(form, takes_classes=takes_classes) for form in forms for takes_classes in kinds]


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
        name = getattr(scorer_function(given), "__name__", "metric")
    name = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_") or "metric"
    return f"own_{name}" if name in METRICS or name in _LEADERBOARD_FIELDS else name


def _describe_input(form: _UserFunction, target: Target) -> str:
    if form.is_sklearn_scorer and target.classes is None:
        return "the predictions that the scorer asks for"
    if target.classes is None:
        return "the predicted risks" if target.task == "survival" else "the predicted values"
    if list(map(as_text, form.labels)) == list(map(as_text, target.classes)):
        coding = "with the table's own labels"
    else:
        positive = str(target.classes[form.rule.positive])
        coding = f"with 1 for {positive!r}" if target.n_classes == 2 else "with the labels as 0, 1, ..."
    if form.is_sklearn_scorer:
        return f"the predictions that the scorer asks for, {coding}"
    if form.takes_classes:
        return f"the predicted classes, {coding}"
    if target.n_classes > 2:
        return "each class's probability"
    return f"the probability of {str(target.classes[form.scored])!r}"
