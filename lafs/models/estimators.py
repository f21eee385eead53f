"""The user's own scikit-learn estimator or pipeline as the model."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils import InputTags, get_tags

from ..config.user_code import import_object
from ..data.dataset import Dataset
from ..data.target import Target
from ..data.values import as_text
from ..errors import InputError, suggest
from .categories import encode_categories
from .encoding import Encoding
from .inner_folds import InnerFolds
from .losses import Loss, standardised
from .named_labels import labels_named_by_estimator, spelt_as_named
from .parts import all_parts, parameter_error, steps_of, takes_any_keyword, without_search
from .routing import check_routing, fit_routed
from .scorers import EstimatorScorer, numeric_frame, typed_frame
from .transforms import Preparation, weighted_quantiles

TEXT_DTYPES = ("category", "object", "str")  # The first that a pipeline picks is used.
ESTIMATOR_TYPES = {"classification": "classifier", "regression": "regressor"}


def make_estimator(model: Any, params: Mapping[str, Any]) -> Any:
    """Return a new, unfitted estimator from an import path, a class, a function or an estimator."""
    found = import_object(model, "model") if isinstance(model, str) else model
    if inspect.isclass(found) or (callable(found) and not hasattr(found, "fit")):
        try:
            found = found()
        except TypeError as error:
            raise InputError(
                f"The model {model!r} cannot be made without arguments ({error}). "
                "Name a function that returns the estimator."
            ) from None
    if not all(hasattr(found, method) for method in ("fit", "get_params", "__sklearn_tags__")):
        raise InputError(
            f"The model {model!r} gives a {type(found).__name__}, which is no scikit-learn estimator. "
            "It needs fit and predict, and should inherit from sklearn.base.BaseEstimator."
        )
    estimator = clone(found)
    # CatBoost lists only the parameters that are set.
    known = [*estimator.get_params(), *inspect.signature(type(estimator)).parameters]
    for name in params:
        # XGBoost's and LightGBM's wrappers pass any keyword on, but list only the common ones.
        if name not in known and not takes_any_keyword(type(estimator).__init__):
            raise InputError(f"{type(estimator).__name__} has no parameter {name!r}. {suggest(name, known)}")
    return estimator.set_params(**params)


def check_estimator(estimator: Any, dataset: Dataset, has_weights: bool) -> None:
    """Raise InputError unless the estimator can do the task and accepts its parameters and the rows."""
    task = dataset.target.task
    name = type(steps_of(estimator)[-1]).__name__
    estimator_type = get_tags(estimator).estimator_type
    if estimator_type in ESTIMATOR_TYPES.values() and estimator_type != ESTIMATOR_TYPES.get(task):
        raise InputError(
            f"{name} is a {estimator_type}, and the task is {task}. Change the model or the task."
        )
    # A stack shows its methods only once it has made its default final estimator.
    is_open = any(getattr(part, "final_estimator", False) is None for part in all_parts(estimator))
    if task == "classification" and not hasattr(estimator, "predict_proba") and not is_open:
        raise InputError(
            f"{name} has no predict_proba, and classes are judged by their probabilities. "
            "Wrap it in sklearn.calibration.CalibratedClassifierCV."
        )
    if task != "classification" and not hasattr(estimator, "predict") and not is_open:
        raise InputError(f"{name} has no predict method. Choose a model for {task}.")
    for part in all_parts(estimator):
        if message := parameter_error(part):
            raise InputError(message)
    check_routing(estimator, has_weights, has_groups=dataset.groups is not None)
    _own_labels(estimator, dataset.target)


def fit_estimator(
    estimator: Any, encoding: Encoding, dataset: Dataset, weights: np.ndarray | None, seed: int
) -> EstimatorScorer:
    """Fit a new estimator, on the raw columns if it encodes them itself and otherwise on numbers."""
    for part in all_parts(estimator):
        if part.get_params(deep=False).get("random_state", seed) is None:
            part.set_params(random_state=seed)
    name = type(steps_of(estimator)[-1]).__name__
    rows = np.arange(len(dataset)) if weights is None else np.flatnonzero(weights)
    if dataset.order is not None:  # Splitters such as TimeSeriesSplit go by position.
        rows = rows[np.argsort(dataset.order[rows], kind="stable")]
    target = dataset.target.take(rows)
    folds = InnerFolds.of(dataset, seed).take(rows)
    values = encoding.read(dataset.features)[rows]
    weights = None if weights is None else weights[rows]
    text_dtype = _text_dtype(estimator)
    categories = preparation = None
    if _reads_raw_columns(estimator):
        inputs = typed_frame(values, encoding, text_dtype)
    else:
        loss = Loss(standardised(target)[0], np.ones(len(target)) if weights is None else weights)
        categories, matrix = encode_categories(values, encoding.category_counts, loss, folds)
        numbers = numeric_frame(matrix, encoding)
        preparation = _learn_preparation(estimator, numbers.to_numpy(), loss.weights)
        inputs = preparation.transform(numbers)

    y = target.as_y()
    trained_classes = np.empty(0, dtype=int)
    if (labels := _own_labels(estimator, target)) is not None:
        y = labels[y]
        trained_classes = target.values[np.unique(y, return_index=True)[1]]
    elif target.n_classes:
        trained_classes, y = np.unique(y, return_inverse=True)  # Some classifiers refuse a gap in the codes.
    try:
        fit_routed(estimator, inputs, y, weights, folds)
    except (ValueError, KeyError, TypeError) as error:
        cause = f"{name} failed on a subset of {len(encoding.names)} column(s): {str(error).rstrip('.')}."
        if categories is None:
            cause += (
                " The model must accept any subset, so pick columns with make_column_selector "
                "and not by name or position."
            )
        raise InputError(cause) from error
    return EstimatorScorer(
        estimator, categories, preparation, text_dtype, target.n_classes, trained_classes.tolist()
    )


def _own_labels(estimator: Any, target: Target) -> np.ndarray | None:
    """Return the (C,) labels to fit on, or None for codes."""
    if target.classes is None:
        return None
    by_text = {as_text(label): label for label in target.classes.tolist()}
    for part in all_parts(estimator):
        weights = part.get_params(deep=False).get("class_weight")
        if isinstance(weights, dict):  # A config is stored as JSON, in which every key is text.
            part.set_params(class_weight={by_text.get(key, key): value for key, value in weights.items()})
    return spelt_as_named(target.classes, labels_named_by_estimator(estimator), "The model")


def _input_tags(step: Any) -> InputTags:
    return get_tags(step).input_tags if hasattr(step, "__sklearn_tags__") else InputTags()


def _reads_raw_columns(estimator: Any) -> bool:
    if any(isinstance(part, ColumnTransformer) for part in all_parts(estimator)):
        return True
    return any(
        hasattr(part, "transform") and (_input_tags(part).string or _input_tags(part).categorical)
        for part in all_parts(estimator)
    )


def _text_dtype(estimator: Any) -> str:
    """Return the first dtype that one of the pipeline's column selectors would pick."""
    selectors = [
        columns
        for part in all_parts(estimator)
        if isinstance(part, ColumnTransformer)
        for _, _, columns in part.transformers
        if isinstance(columns, make_column_selector) and columns.pattern is None
    ]
    numbers = pd.DataFrame({"number": [0.0]})
    text_selectors = [selector for selector in selectors if not selector(numbers)]
    for dtype in TEXT_DTYPES:
        text = pd.DataFrame({"text": pd.Series(["a"], dtype=dtype)})
        if any(selector(text) for selector in text_selectors):
            return dtype
    return TEXT_DTYPES[0]


def _learn_preparation(estimator: Any, matrix: np.ndarray, weights: np.ndarray) -> Preparation:
    """Impute for an estimator that needs it, and scale for one that is no pipeline."""
    imputes = any(type(step).__name__.endswith("Imputer") for step in steps_of(without_search(estimator)))
    preparation = Preparation()
    if not imputes and not all(_input_tags(step).allow_nan for step in steps_of(estimator)):
        flagged = np.flatnonzero(np.isnan(matrix).any(axis=0))
        preparation = Preparation(weighted_quantiles(matrix, weights, 0.5), flagged)
    if isinstance(estimator, Pipeline):
        return preparation
    filled = preparation.filled(matrix)
    filled = np.where(np.isnan(filled).all(axis=0), 0, filled)  # An empty column has no moments.
    if _input_tags(without_search(estimator)).positive_only:
        bounds = MinMaxScaler().fit(filled)
        return replace(preparation, centers=bounds.data_min_, scales=1 / bounds.scale_, clips=True)
    with np.errstate(invalid="ignore"):  # Rounding can make a constant column's weighted variance negative.
        moments = StandardScaler().fit(filled, sample_weight=weights)
    return replace(preparation, centers=moments.mean_, scales=moments.scale_)
