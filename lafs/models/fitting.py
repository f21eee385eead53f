"""From a model's spec and training rows to a `Predictor`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..data.target import Target
from ..data.values import as_text
from ..data.weights import check_weights
from ..errors import InputError, suggest
from . import paper
from .boosting import fit_boosted
from .encoding import Encoding
from .inner_folds import InnerFolds
from .linear import fit_linear, parse_alpha
from .predictor import Predictor
from .scorers import Scorer
from .spec import PAPER_MODEL, ModelSpec, check_model
from .tree_params import TreeParams


def fit_model(spec: ModelSpec, dataset: Dataset, **options: Any) -> Predictor:
    """Fit a model on all rows and columns of a dataset. The options are those of `prepare_fit`."""
    return prepare_fit(spec, dataset, **options)()


def prepare_fit(
    spec: ModelSpec,
    dataset: Dataset,
    *,
    weights: np.ndarray | None = None,
    seed: int = 0,
    threads: int = 1,
    positive: Any = None,
    threshold: float | None = None,
    quick: bool = False,
) -> Callable[[], Predictor]:
    """Check and encode a dataset, and return the function that fits the model on it.

    For a built-in model that function does not hold `dataset.features`, so the caller can free them first.

    Parameters
    ----------
    spec : ModelSpec
    dataset : Dataset
        The training rows. The model's own choices respect its `groups` and `order`.
    weights : ndarray of shape (n,), optional
        Row weights, including any class weights. `dataset.weights` is not read.
    seed : int, default=0
    threads : int, default=1
        For XGBoost and LightGBM. An estimator keeps its own `n_jobs`.
    positive : label, optional
        Of two classes, the one that `threshold` and monotone constraints refer to. By default the second.
    threshold : float, optional
        The probability of `positive` from which it is predicted. By default the more probable class is.
    quick : bool, default=False
        Grow the built-in trees on one inner split only. That is several times faster, and a little worse.
    """
    target = dataset.target
    classes = [] if target.classes is None else target.classes.tolist()
    positive = positive_label(classes, positive, threshold)
    if weights is not None:
        weights = check_weights(weights, "weights", len(dataset))
    fit: Callable[[], Scorer]
    if not spec.is_built_in:
        from .estimators import fit_estimator, make_estimator

        check_model(spec, dataset, has_weights=weights is not None)
        encoding = Encoding.learn(dataset.features)
        estimator = make_estimator(spec.model, spec.params)
        fit = partial(fit_estimator, estimator, encoding, dataset, weights, seed)
    elif spec.model == PAPER_MODEL:
        encoding = Encoding.learn(dataset.features, paper.MAX_CATEGORIES)
        matrix = encoding.encode(dataset.features)
        fit = partial(paper.fit_paper, matrix, encoding, target, weights, spec.params, seed, threads)
    else:
        encoding = Encoding.learn(dataset.features)
        folds = InnerFolds.of(dataset, seed)
        matrix = encoding.encode(dataset.features)
        fit = partial(_fit_built_in, spec, encoding, matrix, target, folds, weights, threads, positive, quick)
    threshold = None if threshold is None else float(threshold)
    return lambda: Predictor(spec.name, fit(), encoding, target.task, classes, positive, threshold)


def _fit_built_in(
    spec: ModelSpec,
    encoding: Encoding,
    matrix: np.ndarray,
    target: Target,
    folds: InnerFolds,
    weights: np.ndarray | None,
    threads: int,
    positive: Any,
    quick: bool,
) -> Scorer:
    if weights is None:
        weights = np.ones(len(target))
    elif not weights.all():
        rows = np.flatnonzero(weights)
        matrix = matrix[rows]
        target = target.take(rows)
        folds = folds.take(rows)
        weights = weights[rows]
    if len(target) < 2:
        raise InputError("A model needs at least 2 training rows with a weight above zero. Add rows.")
    if spec.model == "linear":
        return fit_linear(matrix, encoding, target, weights / weights.mean(), folds, parse_alpha(spec.params))

    params, class_factors = oriented_params(spec, encoding, target, positive)
    if class_factors is not None:
        weights = weights * class_factors[target.values]
    weights = weights / weights.mean()
    return fit_boosted(matrix, encoding, target, weights, folds, params, threads, quick)


def oriented_params(
    spec: ModelSpec, encoding: Encoding, target: Target, positive: Any
) -> tuple[TreeParams, np.ndarray | None]:
    """The trees' parameters for these columns and this positive class and, of two classes, their weights."""
    params = TreeParams.parse(spec.model, spec.params)
    params = replace(params, monotone={n: sign for n, sign in params.monotone.items() if n in encoding.kinds})
    params.check_columns(encoding.names, encoding.categories)
    if target.n_classes > 2 and any(params.monotone.values()):
        raise InputError(
            f"monotone_constraints have no meaning for {target.n_classes} classes. Leave them out."
        )
    if target.classes is None or target.n_classes != 2:
        return params, None
    positive_code = target.classes.tolist().index(positive)
    if positive_code == 0:  # The trees model the second class.
        params = replace(params, monotone={name: -sign for name, sign in params.monotone.items()})
    return params, np.where(np.arange(2) == positive_code, params.positive_weight, 1.0)


def positive_label(classes: list[Any], positive: Any, threshold: float | None) -> Any:
    """Return the class that `positive` names, also where a config gave it as text."""
    if len(classes) != 2:
        if positive is not None or threshold is not None:
            raise InputError("positive and threshold need a target of two classes. Leave them out.")
        return None
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"threshold is a probability from 0 to 1, and cannot be {threshold!r}.")
    if positive is None:
        return classes[1]
    for label in classes:
        if label == positive or as_text(label) == as_text(positive):
            return label
    raise InputError(f"positive names no class {positive!r}. {suggest(positive, classes)}")
