"""What all settings share."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict


class Settings(BaseModel):
    """Each field is a config key and, with dashes, a flag. Its description is the help text."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True)


def as_list(value: Any) -> Any:
    """Accept `10`, `"10,20"` and `[10, 20]` alike."""
    if value is None:
        return []
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value if isinstance(value, list | tuple) else [value]


Names = Annotated[list[str], BeforeValidator(as_list)]
