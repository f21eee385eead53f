"""Looking inside the user's estimator."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

from sklearn.model_selection._search import BaseSearchCV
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
    return without_search(estimator.estimator) if isinstance(estimator, BaseSearchCV) else estimator


def takes_any_keyword(function: Any) -> bool:
    return inspect.getfullargspec(inspect.unwrap(function)).varkw is not None
