"""The user's own scikit-learn estimator or pipeline as the model."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils import InputTags, get_tags
from sklearn.utils.validation import has_fit_parameter

from ..config.user_code import import_object
from ..data.dataset import Dataset
from ..errors import InputError, suggest
from .categories import encode_categories
from .encoding import Encoding
from .inner_folds import InnerFolds
from .losses import Loss, standardised
from .scorers import EstimatorScorer, numeric_frame, typed_frame

TEXT_DTYPES = ("category", "object", "str")  # in order of preference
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
    known = estimator.get_params()
    for name in params:
        # XGBoost's and LightGBM's wrappers pass any keyword on, but list only the common ones.
        if name not in known and not _takes_any_keyword(estimator):
            raise InputError(f"{type(estimator).__name__} has no parameter {name!r}. {suggest(name, known)}")
    return estimator.set_params(**params)


def check_estimator(estimator: Any, task: str) -> None:
    """Raise InputError unless the estimator can do the task and accepts its parameters."""
    name = type(_steps(estimator)[-1]).__name__
    estimator_type = get_tags(estimator).estimator_type
    if estimator_type in ESTIMATOR_TYPES.values() and estimator_type != ESTIMATOR_TYPES.get(task):
        raise InputError(
            f"{name} is a {estimator_type}, and the task is {task}. Change the model or the task."
        )
    if task == "classification" and not hasattr(estimator, "predict_proba"):
        raise InputError(
            f"{name} has no predict_proba, and classes are judged by their probabilities. "
            "Wrap it in sklearn.calibration.CalibratedClassifierCV."
        )
    if task != "classification" and not hasattr(estimator, "predict"):
        raise InputError(f"{name} has no predict method. Choose a model for {task}.")
    for part in _parts(estimator):
        if hasattr(part, "_parameter_constraints"):
            try:
                part._validate_params()
            except ValueError as error:
                raise InputError(str(error)) from None


def fit_estimator(
    estimator: Any, encoding: Encoding, dataset: Dataset, weights: np.ndarray | None, seed: int
) -> EstimatorScorer:
    """Fit a new estimator, on the raw columns if it encodes them itself and otherwise on numbers."""
    for part in _parts(estimator):
        if part.get_params(deep=False).get("random_state", seed) is None:
            part.set_params(random_state=seed)
    name = type(_steps(estimator)[-1]).__name__
    target = dataset.target
    values = encoding.read(dataset.features)
    text_dtype = _text_dtype(estimator)
    categories = None
    if _reads_raw_columns(estimator):
        inputs = typed_frame(values, encoding, text_dtype)
    else:
        loss = Loss(standardised(target)[0], np.ones(len(target)) if weights is None else weights)
        categories, matrix = encode_categories(
            values, encoding.category_counts, loss, InnerFolds.of(dataset, seed)
        )
        inputs = numeric_frame(matrix, encoding)
        estimator = _with_preparation(estimator)

    y = target.as_y()
    trained_classes = np.empty(0, dtype=int)
    if target.n_classes:
        trained_classes, y = np.unique(y, return_inverse=True)  # Some classifiers refuse a gap in the codes.
    fit_params = {} if weights is None else {_weight_parameter(estimator): weights}
    try:
        estimator.fit(inputs, y, **fit_params)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{name} failed on a subset of {len(encoding.names)} column(s): {error}. The model must accept "
            "any subset, so pick columns with make_column_selector and not by name or position."
        ) from error
    return EstimatorScorer(estimator, categories, text_dtype, target.n_classes, trained_classes.tolist())


def _takes_any_keyword(estimator: Any) -> bool:
    return inspect.getfullargspec(type(estimator).__init__).varkw is not None


def _parts(estimator: Any) -> list[Any]:
    """Return the estimator and all those nested in it."""
    candidates = [estimator, *estimator.get_params().values()]
    return [part for part in candidates if hasattr(part, "get_params") and not inspect.isclass(part)]


def _steps(estimator: Any) -> list[Any]:
    """Return the steps of a pipeline, flattened, or else the estimator alone."""
    if not isinstance(estimator, Pipeline):
        return [estimator]
    present = [step for _, step in estimator.steps if step not in (None, "passthrough")]
    return [inner for step in present for inner in _steps(step)]


def _input_tags(step: Any) -> InputTags:
    return get_tags(step).input_tags if hasattr(step, "__sklearn_tags__") else InputTags()


def _reads_raw_columns(estimator: Any) -> bool:
    if any(isinstance(part, ColumnTransformer) for part in _parts(estimator)):
        return True
    return any(
        hasattr(part, "transform") and (_input_tags(part).string or _input_tags(part).categorical)
        for part in _parts(estimator)
    )


def _text_dtype(estimator: Any) -> str:
    """Return the first dtype that one of the pipeline's column selectors would pick."""
    selectors = [
        columns
        for part in _parts(estimator)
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


def _with_preparation(estimator: Any) -> Pipeline:
    """Put imputing before an estimator that needs it, and scaling before one that is no pipeline."""
    steps = _steps(estimator)
    imputes = any(type(step).__name__.endswith("Imputer") for step in steps)
    preparation = []
    if not imputes and not all(_input_tags(step).allow_nan for step in steps):
        imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
        preparation.append(("impute", imputer.set_output(transform="pandas")))
    if not isinstance(estimator, Pipeline):
        scaler = MinMaxScaler(clip=True) if _input_tags(estimator).positive_only else StandardScaler()
        preparation.append(("scale", scaler))
    return Pipeline([*preparation, ("model", estimator)])


def _weight_parameter(estimator: Any) -> str:
    """Return the keyword of `fit` that reaches the last step's sample weights."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_parameter(last)}"
    passes_on = inspect.getfullargspec(inspect.unwrap(estimator.fit)).varkw is not None
    if not has_fit_parameter(estimator, "sample_weight") and not passes_on:
        raise InputError(
            f"{type(estimator).__name__} takes no sample weights. "
            "Leave out weights and class_weight, or choose another model."
        )
    return "sample_weight"
