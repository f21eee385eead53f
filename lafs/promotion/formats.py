"""Everything that the registry stores is JSON with a format version."""

import json
from typing import Any

from ..errors import InputError

FORMAT_VERSION = 1


def to_json(content: dict[str, Any]) -> str:
    """The content as JSON, marked with the format version."""
    return json.dumps({"format_version": FORMAT_VERSION, **content}, allow_nan=False)


def from_json(text: str, what: str) -> dict[str, Any]:
    """Read what `to_json` wrote. `what` names it in the message about a newer format."""
    content = json.loads(text)
    require_known(content.pop("format_version"), FORMAT_VERSION, what)
    return content


def require_known(version: int, newest: int, what: str) -> None:
    """Raise an `InputError` if a newer LAFS wrote this format."""
    if version > newest:
        raise InputError(
            f"{what} has format {version}, and this LAFS reads up to {newest}. Upgrade lafs-select."
        )
