"""Looking inside the user's estimator."""

import inspect
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline


def all_parts(estimator: Any) -> list[Any]:
    """Return the estimator and all those nested in it, also those in a search's grid."""
    return [estimator, *(part for child in children(estimator) for part in all_parts(child))]


def children(estimator: Any) -> list[Any]:
    """Return the estimators among its own parameters."""
    values = flattened(estimator.get_params(deep=False))
    return [value for value in values if hasattr(value, "get_params") and not inspect.isclass(value)]


def flattened(value: Any) -> Iterator[Any]:
    """Yield what is inside any lists, tuples and dicts."""
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from flattened(item)
    else:
        yield value


def steps_of(estimator: Any) -> list[Any]:
    """Return the steps of a pipeline, flattened, or else the estimator alone."""
    if not isinstance(estimator, Pipeline):
        return [estimator]
    present = [step for _, step in estimator.steps if step not in (None, "passthrough")]
    return [inner for step in present for inner in steps_of(step)]


def without_search(estimator: Any) -> Any:
    """Return the estimator that a search tunes, or else the estimator itself."""
    is_search = hasattr(estimator, "estimator") and hasattr(estimator, "return_train_score")
    return without_search(estimator.estimator) if is_search else estimator


def parameter_error(part: Any) -> str | None:
    """Return scikit-learn's complaint about the part's own parameters, if it has one.

    It checks them only in `fit`, but before it looks at the data, so a fit on nothing finds it at no cost.
    """
    fit = getattr(type(part), "fit", None)
    if isinstance(part, Pipeline) or not getattr(fit, "__module__", "").startswith("sklearn."):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            clone(part).fit(None, None)
    except Exception as error:  # Any other complaint is about the absent data.
        if f"parameter of {type(part).__name__} must be" in str(error):
            return str(error)
    return None


def takes_any_keyword(function: Any) -> bool:
    return inspect.getfullargspec(inspect.unwrap(function)).varkw is not None
