"""The decorator of every flow that takes a config."""

import json
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from prefect import Flow

MAX_SHOWN_LENGTH = 500  # of one setting, as JSON
Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


class _FlowWithConfig(Flow):
    hidden: tuple[str, ...] = ()

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """What Prefect's server keeps for display, up to 512 KB. The flow itself gets the whole config."""
        shown = super().serialize_parameters(parameters | dict.fromkeys(self.hidden, "not stored"))
        return {name: _abridged(value) for name, value in shown.items()}


def lafs_flow(
    name: str, hidden: tuple[str, ...] = ()
) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
    """The parameters in `hidden` hold rows or credentials, and never reach Prefect's server."""

    def decorate(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        flow = _FlowWithConfig(function, name, validate_parameters=False, persist_result=False)
        flow.hidden = hidden
        return flow

    return decorate


def _abridged(settings: Any) -> Any:
    if not isinstance(settings, dict):
        return settings
    texts = {key: json.dumps(value, ensure_ascii=False) for key, value in settings.items()}
    long = {
        key: f"{text[:MAX_SHOWN_LENGTH]}..." for key, text in texts.items() if len(text) > MAX_SHOWN_LENGTH
    }
    return settings | long
