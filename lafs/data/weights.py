"""Row weights from the user's own weights and `class_weight`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..errors import InputError, format_names
from .target import Target


def apply_class_weight(weights: np.ndarray, class_weight: Any, target: Target) -> np.ndarray:
    """Multiply (n,) row weights by the weight of each row's class.

    "balanced" gives every class the same total weight, whatever the row weights are, and keeps their sum.

    >>> target = Target("classification", np.array([0, 0, 1]), np.array(["no", "yes"]))
    >>> apply_class_weight(np.array([1.0, 3.0, 4.0]), "balanced", target).tolist()
    [1.0, 3.0, 4.0]
    >>> apply_class_weight(np.ones(3), {"yes": 5}, target).tolist()
    [1.0, 1.0, 5.0]
    """
    if target.classes is None:
        raise InputError(f"class_weight is for classification, but the task is {target.task}. Leave it out.")
    if isinstance(class_weight, Mapping):
        by_class = _listed_weights(class_weight, target.classes.tolist())
    elif class_weight == "balanced":
        totals = np.bincount(target.values, weights)
        present = totals > 0
        by_class = np.zeros(len(totals))
        by_class[present] = totals.sum() / (present.sum() * totals[present])
    else:
        raise InputError(
            f"class_weight must be 'balanced' or a dict of weights by label, not {class_weight!r}."
        )
    return weights * by_class[target.values]


def check_weights(given: Any, name: str, length: int) -> np.ndarray:
    """Return `given` as (length,) finite weights of 0 or more, of which some are positive."""
    try:
        weights = np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold numbers.") from None
    if weights.shape != (length,):
        raise InputError(f"{name} has shape {weights.shape}. Give {length:,} weights in one dimension.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(f"{name} holds negative, infinite or missing values. Give weights of 0 or more.")
    if not weights.any():
        raise InputError(f"Every weight in {name} is zero. Give some a positive value.")
    return weights


def _listed_weights(by_label: Mapping[Any, Any], labels: list[Any]) -> np.ndarray:
    unknown = [label for label in by_label if label not in labels]
    if unknown:
        raise InputError(
            f"class_weight names {format_names(unknown)}, but the classes are {format_names(labels)}."
        )
    return check_weights([by_label.get(label, 1) for label in labels], "class_weight", len(labels))
