"""Checks of one parameter's value, which selectors list in `_parameter_checks`."""

from collections.abc import Callable
from functools import partial
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np

from ..errors import InputError, check_choice

# Takes a parameter's name and value, and raises InputError if the value is not allowed.
Check: TypeAlias = Callable[[str, Any], None]


def is_integer(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def check_count(name: str, value: Any, minimum: int = 1) -> None:
    if not is_integer(value) or value < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")


def check_non_negative(name: str, value: Any, below: float = np.inf) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) < below:
        limit = f" and below {below}" if np.isfinite(below) else ""
        raise InputError(f"{name} must be a number of at least 0{limit}, not {value!r}.")


def check_fraction(name: str, value: Any) -> None:
    check_non_negative(name, value, below=1)


def check_count_or_fraction(name: str, value: Any) -> None:
    if is_integer(value):
        check_count(name, value)
    else:
        check_fraction(name, value)


def check_rate(name: str, value: Any) -> None:
    if value is not None and not (isinstance(value, Real) and 0 < float(value) < 1):
        raise InputError(f"{name} must be a number above 0 and below 1, such as 0.1, not {value!r}.")


def check_budget(name: str, value: Any) -> None:
    if value is not None:
        check_non_negative(name, value)


def check_k(name: str, value: Any) -> None:
    is_auto = isinstance(value, str) and value == "auto"
    if value is not None and not is_auto:
        check_count(name, value)


def check_random_state(name: str, value: Any) -> None:
    if value is not None and not isinstance(value, np.random.RandomState | np.random.Generator):
        check_count(name, value, minimum=0)


def check_n_jobs(name: str, value: Any) -> None:
    if value is not None and (not is_integer(value) or value == 0):
        raise InputError(f"{name} must be a number of threads, or -1 for all cores, not {value!r}.")


def one_of(*choices: str) -> Check:
    """Return a check that allows only these strings."""
    return partial(check_choice, choices=choices)
