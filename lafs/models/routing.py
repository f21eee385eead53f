"""Fitting the user's estimator so that weights, groups and the time order reach all of its parts.

scikit-learn's metadata routing carries them. It is turned on for the fit whatever the global setting is, so
that a result does not depend on that, and what the user has not requested or declined is requested for them.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from inspect import signature
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, is_classifier
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold, PredefinedSplit, check_cv
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.utils.metadata_routing import MetadataRequest, MetadataRouter, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from ..data.dataset import Dataset
from ..errors import InputError
from ..selectors.wrapped import CV_PARAMETERS
from .inner_folds import InnerFolds, Split
from .parts import (
    all_parts,
    children,
    flattened,
    parameter_error,
    steps_of,
    takes_any_keyword,
    without_search,
)
from .private_apis import scorer_function

DEFAULT_FOLDS = 5
STACKS = (StackingClassifier, StackingRegressor)


def check_routing(estimator: Any, has_weights: bool, has_groups: bool) -> None:
    """Raise InputError if the weights cannot reach a model, or a `cv` cannot split the run's rows."""
    if has_weights:
        _check_takes_weights(estimator)
    for part in all_parts(estimator):
        cv = _own_cv(part)
        name = type(part).__name__
        if isinstance(cv, list | tuple | PredefinedSplit):
            raise InputError(
                f"The cv of {name} lists rows by position, and each fold has other rows. "
                "Give a number of folds or a splitter."
            )
        if not has_groups and get_routing_for_object(cv).consumes("split", ["groups"]):
            raise InputError(
                f"The cv of {name} is a {type(cv).__name__}, and the rows have no groups. "
                "Name their column as `group`."
            )


def _check_takes_weights(estimator: Any) -> None:
    model = steps_of(estimator)[-1]
    if not _may_take_weights(model):
        raise InputError(
            f"{type(model).__name__} takes no sample weights. "
            "Leave out weights and class_weight, or choose another model."
        )
    if not has_fit_parameter(model, "sample_weight"):  # It only passes them on.
        for child in children(model):
            if hasattr(child, "predict"):
                _check_takes_weights(child)


def _may_take_weights(model: Any) -> bool:
    # In scikit-learn's own models, such as LarsCV, free keywords are only for other parts.
    has_own_keywords = children(model) or not type(model).__module__.startswith("sklearn.")
    return has_fit_parameter(model, "sample_weight") or bool(
        takes_any_keyword(model.fit) and has_own_keywords
    )


def fit_routed(estimator: Any, X: Any, y: np.ndarray, weights: np.ndarray | None, folds: InnerFolds) -> None:
    """Fit the estimator, which is changed in place. Ordered rows must come in time order."""
    parts = all_parts(estimator)
    is_dependent = folds.order is not None or len(np.unique(folds.units)) < len(y)
    metadata = {} if weights is None else {"sample_weight": weights}
    if is_dependent:
        metadata["groups"] = folds.units
    for part in parts:
        cv = _own_cv(part)
        # With routing on, a TargetEncoder fails unless its splitter asks for groups.
        needs_folds = is_dependent or (isinstance(part, TargetEncoder) and weights is not None)
        if hasattr(cv, "get_n_splits") or (_is_count(cv) and needs_folds and _takes_splitter(part)):
            part.set_params(cv=_RunSplitter(cv, folds, _needs_partition(part), is_classifier(part)))
            metadata |= {"groups": folds.units, "row_positions": np.arange(len(y))}
        elif cv is not False:
            part.set_params(cv=cv)
    if any(isinstance(part, STACKS) for part in parts):  # It hands every keyword to its final estimator.
        metadata = {} if weights is None else {"sample_weight": weights}

    with config_context(enable_metadata_routing=True):
        if metadata and _can_route(estimator, weights is not None):
            aliased = {alias: metadata[name] for part in parts for alias, name in _request(part, metadata)}
            metadata |= aliased
            consumed = get_routing_for_object(estimator).consumes("fit", metadata)
            estimator.fit(X, y, **{name: metadata[name] for name in consumed})
            return
    with config_context(enable_metadata_routing=False):
        estimator.fit(X, y, **_fit_keywords(estimator, metadata))


def _own_cv(part: Any) -> Any:
    """Return the `cv` that the user gave, also in a clone of a fitted part. False if it takes none."""
    cv = part.get_params(deep=False).get("cv", False)
    return cv.stored_as if isinstance(cv, _RunSplitter) else cv


def _is_count(cv: Any) -> bool:
    return cv is None or (isinstance(cv, Integral) and cv is not False)


def _can_route(estimator: Any, has_weights: bool) -> bool:
    """Whether it has parts to route to, and none would refuse routing or silently lose the weights."""
    if not children(estimator):
        return False
    for part in all_parts(estimator):
        try:
            is_router = isinstance(get_routing_for_object(part), MetadataRouter)
        except NotImplementedError:  # as AdaBoost says
            return False
        if is_router:
            continue
        # CatBoost's models can request nothing, and neither can a `fit` with only **kwargs.
        can_request = hasattr(part, "set_fit_request") and has_fit_parameter(part, "sample_weight")
        is_model = hasattr(part, "predict") and _may_take_weights(part)
        if part is estimator or (has_weights and is_model and not can_request):
            return False
    return True


def _request(part: Any, metadata: dict[str, np.ndarray]) -> Iterator[tuple[str, str]]:
    """Request the metadata for a part and its scorers. Yield the aliases under which the user has asked."""
    for consumer in (part, *_scorers_of(part)):
        for method in ("fit", "score"):
            if not hasattr(consumer, f"set_{method}_request"):
                continue
            # The base class's method, since a router's own mixes in the requests of its parts.
            requests = getattr(BaseEstimator.get_metadata_routing(consumer), method).requests
            if consumer is not part and "sample_weight" in signature(scorer_function(consumer)).parameters:
                requests = {"sample_weight": None} | requests  # An older scorer lists nothing by itself.
            asked = {name: request for name, request in requests.items() if name in metadata}
            yield from ((alias, name) for name, alias in asked.items() if isinstance(alias, str))
            if None in asked.values():
                wanted = {name: True if request is None else request for name, request in asked.items()}
                getattr(consumer, f"set_{method}_request")(**wanted)


def _scorers_of(part: Any) -> list[Any]:
    """Turn the `scoring` of a part that cross-validates into objects, which can hold a request."""
    params = part.get_params(deep=False)
    if "cv" not in params or "scoring" not in params:
        return []
    scoring = params["scoring"]
    if scoring in (None, "warn") and isinstance(part, RFECV | LogisticRegressionCV):  # Others use `score`.
        scoring = "accuracy" if is_classifier(part) else "r2"
    if isinstance(scoring, list | tuple | set):
        scoring = {name: name for name in scoring}
    if isinstance(scoring, dict):
        scoring = {name: get_scorer(scorer) for name, scorer in scoring.items()}
    else:
        scoring = get_scorer(scoring)
    part.set_params(scoring=scoring)
    return list(flattened(scoring))


def _fit_keywords(estimator: Any, metadata: dict[str, np.ndarray], is_last: bool = True) -> dict[str, Any]:
    """Return the keywords by which, without routing, the metadata reach the steps that take them."""
    estimator = without_search(estimator)
    if isinstance(estimator, Pipeline):
        return {
            f"{name}__{keyword}": values
            for name, step in estimator.steps
            if hasattr(step, "fit")
            for keyword, values in _fit_keywords(step, metadata, is_last and step is estimator[-1]).items()
        }
    return {
        name: values
        for name, values in metadata.items()
        if has_fit_parameter(estimator, name) or (is_last and name == "sample_weight")
    }


def _takes_splitter(part: Any) -> bool:
    """Before version 1.9, a TargetEncoder takes only a number."""
    return not isinstance(part, TargetEncoder) or parameter_error(TargetEncoder(cv=KFold())) is None


def _needs_partition(part: Any) -> bool:
    """Whether it predicts each row out of fold, which forward splits cannot do for the first rows."""
    is_one_calibration = part.get_params(deep=False).get("ensemble") is False
    return is_one_calibration or isinstance(part, (*STACKS, TargetEncoder))


@dataclass(frozen=True, repr=False)
class _RunSplitter:
    """Stands in for a `cv`. A number of folds becomes inner folds, and a splitter gets the groups."""

    stands_in_for_cv = True  # for `pickling.py`, which cannot import this
    stored_as: Any  # the user's `cv`, which a stored model holds in place of this
    folds: InnerFolds
    needs_partition: bool
    has_classes: bool

    def __repr__(self) -> str:
        return repr(self.stored_as)

    def __deepcopy__(self, memo: Any) -> "_RunSplitter":
        return self  # Every clone in a search would copy the rows' codes.

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=type(self).__name__)
        request.split.add_request(param="row_positions", alias=True)
        request.split.add_request(param="groups", alias=True)
        return request

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None, **routed: Any) -> int:
        return len(list(self.split(X, y, **routed)))

    def split(self, X: Any, y: Any = None, groups: Any = None, row_positions: Any = None) -> Iterator[Any]:
        """`row_positions` tells which training rows these are, where an outer search has taken some."""
        rows = np.arange(len(self.folds.units)) if row_positions is None else row_positions
        splitter = check_cv(self.stored_as, y, classifier=self.has_classes)
        # They were resampled, or their positions were not passed on.
        if X is not None and np.shape(X)[0] != len(rows):
            return splitter.split(X, y)
        folds = self.folds.take(rows)
        if splitter is not self.stored_as:
            return iter(_inner_splits(folds, self.stored_as, self.needs_partition, self.has_classes))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            return iter(list(splitter.split(rows if X is None else X, y, folds.units)))


def give_inner_folds(selector: Any, dataset: Dataset, seed: int) -> None:
    """Make a wrapped scikit-learn selector that cross-validates respect the rows' groups and time order."""
    params = selector.get_params()
    name = next((f"selector__{name}" for name in CV_PARAMETERS if f"selector__{name}" in params), None)
    if name is None or (dataset.groups is None and dataset.order is None):
        return
    if _is_count(params[name]):
        splits = _inner_splits(
            InnerFolds.of(dataset, seed), params[name], False, dataset.target.n_classes > 0
        )
        selector.set_params(**{name: splits})


def _inner_splits(
    folds: InnerFolds, count: int | None, needs_partition: bool, has_classes: bool
) -> list[Split]:
    """Return the splits that stand for a `cv` of a number or None."""
    count = count or DEFAULT_FOLDS
    if needs_partition:
        assigned = folds.assign(count)
        masks = [assigned == fold for fold in np.unique(assigned)]
        return [Split(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks]
    splits = folds.splits(count)
    if not has_classes:
        return splits
    # One undefined score would make a search's mean NaN for every candidate, and the first would win.
    n_classes = len(np.unique(folds.outcomes))
    complete = [
        split for split in splits if all(len(np.unique(folds.outcomes[rows])) == n_classes for rows in split)
    ]
    return complete or splits
