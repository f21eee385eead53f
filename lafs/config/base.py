"""What all settings share."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict


class ConfigSection(BaseModel):
    """Each field is a config key and, with dashes, a flag. Its description is the help text."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True)


def as_list(value: Any) -> Any:
    """Accept `10`, `"10,20"` and `[10, 20]` alike."""
    if value is None:
        return []
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    if hasattr(value, "tolist"):  # an array, a pandas Index or a NumPy number
        value = value.tolist()
    return list(value) if isinstance(value, Iterable) and not isinstance(value, dict) else [value]


def as_parameter(value: Any) -> Any:
    """A free-form value with the type that its text stands for.

    >>> as_parameter(["1e-3", "5", "false", "MIQ"])
    [0.001, 5, False, 'MIQ']
    """
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [as_parameter(item) for item in value]
    if isinstance(value, dict):
        return {key: as_parameter(item) for key, item in value.items()}
    if value is None or isinstance(value, int | float):
        return value
    if not isinstance(value, str):
        raise ValueError(f"a parameter is stored with the run, so it cannot be a {type(value).__name__}")
    for number_type in (int, float):
        with suppress(ValueError):
            return number_type(value)
    from ..data.values import TRUE_FALSE  # late, as it loads pandas, which `lafs --help` must not wait for

    return TRUE_FALSE.get(value.lower(), value)


Names = Annotated[list[str], BeforeValidator(as_list)]
Parameters = Annotated[dict[str, Any], BeforeValidator(as_parameter)]
