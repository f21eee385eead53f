"""The class labels that a scorer or an estimator names, as in `pos_label="fraud"` or `class_weight={2: 5}`.

Classes are codes inside LAFS. Whatever names a label must get the labels instead.
"""

import inspect
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from ..data.values import as_text
from ..errors import InputError, format_names
from .parts import all_parts, flattened
from .private_apis import scorer_function, scorer_keywords

_LABEL_KEYWORDS = ("pos_label", "labels")


def labels_named_by_metric(metric: Any) -> list[Any]:
    """Return the labels in the keywords of a scorer, a partial function or a function's defaults."""
    keywords = scorer_keywords(metric)
    function = scorer_function(metric)
    if isinstance(function, partial):
        keywords = function.keywords | keywords
    elif inspect.isfunction(function):
        parameters = inspect.signature(function).parameters
        default = parameters["pos_label"].default if "pos_label" in parameters else None
        if default not in (1, inspect.Parameter.empty):  # 1 is scikit-learn's default, and so no choice.
            keywords.setdefault("pos_label", default)
    given = [keywords[key] for key in _LABEL_KEYWORDS if keywords.get(key) is not None]
    return [label for value in given for label in np.atleast_1d(np.asarray(value, dtype=object))]


def labels_named_by_estimator(estimator: Any) -> list[Any]:
    """Return the labels in the class weights and scorers of all of its parts and grids."""
    return [label for part in all_parts(estimator) for label in _in_params(part.get_params(deep=False))]


def _in_params(params: Mapping[str, Any]) -> Iterator[Any]:
    for key, value in params.items():
        name = key.rpartition("__")[2]
        mappings = [
            item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)
        ]
        if name in ("class_weight", "class_weights", "sampling_strategy"):
            yield from (label for mapping in mappings for label in mapping)
        elif name in ("param_grid", "param_distributions"):
            yield from (label for grid in mappings for label in _in_params(grid))
        elif name == "scoring":
            yield from (label for scorer in flattened(value) for label in labels_named_by_metric(scorer))
        elif name in ("pos_label", "constant"):
            yield from (label for label in flattened(value) if label is not None)


def spelt_as_named(classes: np.ndarray, named: list[Any], owner: str) -> np.ndarray | None:
    """Return (C,) labels that hold the named ones, or None where codes are named, or nothing.

    They may be named as text, since the reader makes numbers of labels such as "1".
    """
    if not named:
        return None
    labels = classes.tolist()
    for spelling in (labels, [as_text(label) for label in labels]):
        if set(named) <= set(spelling):
            return np.array(spelling)
    if set(named) <= set(range(len(labels))):
        return None
    unknown = [label for label in dict.fromkeys(named) if label not in labels]
    raise InputError(
        f"{owner} names {format_names(unknown)}, and the target's labels are {format_names(labels, 12)}. "
        "Name those."
    )
