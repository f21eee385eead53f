"""Turns `cv` and `groups` into the splits on which `k="auto"`, or a set within a budget, is chosen."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..data.target import Target
from ..engine.rows import strata_of
from ..errors import InputError
from .arguments import row_group_codes
from .checks import check_count, is_integer

DEFAULT_FOLDS = 5


def check_cv(name: str, value: Any) -> None:
    if is_integer(value):
        check_count(name, value, minimum=2)
        return
    is_usable = value is None or hasattr(value, "split") or isinstance(value, Iterable)
    if isinstance(value, str) or not is_usable:
        raise InputError(f"{name} must be a number of folds, a splitter or a list of splits, not {value!r}.")


def make_splits(cv: Any, X: Any, target: Target, groups: Any, seed: int) -> np.ndarray:
    """Return (n_splits, 2, n) masks of each split's training rows and test rows."""
    if cv is None or is_integer(cv):
        fold = _assign_folds(cv or DEFAULT_FOLDS, target, groups, np.random.default_rng(seed))
        return np.array([[fold != number, fold == number] for number in np.unique(fold)])
    labels = target.values if target.task == "regression" else strata_of(target)
    try:
        splits = list(cv.split(X, labels, groups) if hasattr(cv, "split") else cv)
    except ValueError as error:
        raise InputError(f"cv cannot split these rows: {error}") from None
    if not splits:
        raise InputError("cv holds no splits. A generator serves one fit only, so give a list or a splitter.")
    return np.array([_to_masks(split, len(target)) for split in splits])


def _assign_folds(n_folds: int, target: Target, groups: Any, rng: np.random.Generator) -> np.ndarray:
    """Return (n,) fold numbers. Groups stay whole, and are dealt out in the order of their rarest stratum."""
    strata = strata_of(target)
    codes = row_group_codes(groups, len(target))
    if codes is None:
        codes = np.arange(len(target))
    n_groups = codes.max() + 1
    if n_groups < 2:
        raise InputError("groups has one value, so no group can be held out. Give at least two groups.")
    rarity = np.argsort(np.argsort(np.bincount(strata), kind="stable"))
    rarest = np.full(n_groups, len(rarity))
    np.minimum.at(rarest, codes, rarity[strata])
    turn = np.argsort(np.lexsort((rng.random(n_groups), rarest)))
    return turn[codes] % n_folds


def _to_masks(split: Any, n_rows: int) -> np.ndarray:
    masks = np.zeros((2, n_rows), bool)
    try:
        train, test = split
        masks[0, np.asarray(train)] = True
        masks[1, np.asarray(test)] = True
    except (TypeError, ValueError, IndexError):
        raise InputError(
            f"Each split in cv must be a pair (train, test) of row positions from 0 to {n_rows - 1}, "
            "with neither empty."
        ) from None
    if masks.all(0).any():
        raise InputError("A split in cv has rows that are both training and test rows. Keep them apart.")
    return masks
