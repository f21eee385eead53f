"""Flags made from the settings, so that a config key and its flag can never disagree."""

import inspect
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Annotated, Any, Literal, get_args, get_origin

import typer

from ..config.base import ConfigSection
from ..config.data import DataSettings, ReadSettings
from ..config.promotion import PromotionSettings
from ..config.run import ComparisonSettings, ExecutionSettings, SelectionSettings

Source = Annotated[
    str, typer.Argument(metavar="DATA|CONFIG", help="A table, or a YAML config.", show_default=False)
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else, on stdout.")]

PANELS: dict[type[ConfigSection], str] = {
    DataSettings: "Columns",
    SelectionSettings: "Selection",
    ComparisonSettings: "Comparison",
    PromotionSettings: "Promotion",
    ExecutionSettings: "Execution",
    ReadSettings: "Reading the table",
}
CONFIG_ONLY = ("data", "column_groups", "method_params", "model_params", "rules")


def own_keys(section: type[ConfigSection]) -> Iterable[str]:
    """The keys that a section adds to those it inherits."""
    return inspect.get_annotations(section)


def with_flags(*sections: type[ConfigSection]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command one flag per key. Those that the user gave arrive as text in its `flags` argument."""
    added = {
        key: _flag(key, section)
        for section in sections
        for key in own_keys(section)
        if key not in CONFIG_ONLY
    }

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def gather(**arguments: Any) -> None:
            flags = {}
            for key in added:
                value = arguments.pop(key)
                if value is not None:
                    flags[key] = ",".join(value) if isinstance(value, list) else value
            command(**arguments, flags=flags)

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "flags"]
        parameters = [*own, *added.values()]
        gather.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        gather.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return gather

    return decorate


def _flag(key: str, section: type[ConfigSection]) -> inspect.Parameter:
    field = section.model_fields[key]
    name = "--" + key.replace("_", "-")
    names = [name, "-k"] if key == "k" else [name]
    kind: Any = str | None
    if field.annotation is bool:
        names = [f"{name}/--no-{name[2:]}"]
        kind = bool | None
    elif get_origin(field.annotation) in (list, dict):
        kind = list[str] | None  # So that `--drop a --drop b` adds up, as `--drop a,b` does.
    help_text = str(field.description)
    choices = _choices(field.annotation)
    if len(choices) > 2 and kind == str | None:
        help_text += f" One of: {', '.join(choices)}."
    if type(field.default) in (int, float):
        help_text += f" Default: {field.default}."
    option = typer.Option(
        *names,
        help=help_text,
        metavar="VALUE",
        show_default=False,
        rich_help_panel=PANELS[section],
    )
    return inspect.Parameter(
        key, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option]
    )


def _choices(annotation: Any) -> tuple[str, ...]:
    """The values of a `Literal`, also of one inside a union."""
    for option in (annotation, *get_args(annotation)):
        if get_origin(option) is Literal:
            return get_args(option)
    return ()
