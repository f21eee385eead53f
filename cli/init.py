"""`lafs init`."""

import math
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from ..config.data import VARIABLE, without_credentials
from ..config.run import RunConfig
from ..errors import InputError
from .options import PANELS, own_keys, with_flags
from .output import show
from .run import RUN_SECTIONS

_IF_WRONG = {
    "order_by": "Folds then run forward in time. Remove it if that is not when each row arose.",
    "group": "Write `group: none` if its values are no subjects.",
    "id": "Remove it if a row's id changes between exports.",
}


@with_flags(*RUN_SECTIONS)
def init(
    data: Annotated[str, typer.Argument(help="A table.", show_default=False)],
    flags: dict[str, Any],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="By default NAME.yaml.")] = None,
) -> None:
    """Write a commented config for a table."""
    from ..config.loading import load_config
    from ..io.atomic import atomic_write
    from ..pipeline.intake import propose_roles, read_and_plan

    config = load_config(data, flags)
    output = output or Path(f"{config.model_name}.yaml")
    if output.exists():
        raise InputError(f"{output} exists. Remove it, or name another file with --output.")
    plan = read_and_plan(config)
    dataset = plan.dataset
    values = plan.config.redacted() | {"task": dataset.target.task}
    values["group"] = config.group
    values["k"] = config.k or "auto"
    values["margin"] = config.margin  # Its default depends on the metric, which the user may yet change.
    if dataset.target.task != "survival":
        values["target"] = dataset.target_name
    for key in ("data", "labels", "suite"):
        values[key] = _portable(getattr(config, key), output.absolute().parent)
    is_file = isinstance(config.costs, str)  # As it was given, so that its patterns cover future columns.
    values["costs"] = _portable(str(config.costs), output.absolute().parent) if is_file else config.costs
    chosen = {"data", "name", "target", "task", "k", "methods", "folds", "seed", *flags}
    for key, column in propose_roles(config, dataset).items():
        values[key] = column
        chosen.add(key)
        show(f"Set `{key}` to {column!r}. {_IF_WRONG[key]}")
    with atomic_write(output) as scratch:
        scratch.write_text(_commented(values, chosen), encoding="utf-8")
    if "***" in values["data"]:
        show(
            "The credentials are left out of `data`. Write them as ${NAME}, and set NAME in the environment."
        )
    show(f"Wrote {output}. Next: lafs retrain {output}")


def _portable(location: str | None, folder: Path) -> str | None:
    """A path relative to the config, or a URL without credentials, unless those are variables."""
    if location is None or VARIABLE.match(location):
        return location
    if Path(location).is_absolute():
        return os.path.relpath(location, folder)
    return location if VARIABLE.search(location) else without_credentials(location)


def _commented(values: dict[str, Any], chosen: set[str]) -> str:
    """The config's text: the chosen keys with `data` first, and then every other key as a comment."""
    parts = ["# Paths are relative to this file. Flags override it.\n"]
    keys = [key for section in PANELS for key in own_keys(section)]
    parts.append(_entry("data", values["data"], is_set=True))
    for key in keys:
        if key in chosen and key != "data":
            parts.append(_entry(key, values[key], is_set=values[key] is not None))
    for section, title in PANELS.items():
        parts.append(f"# ---- {title}: more keys, with their defaults ----\n")
        parts += [_entry(key, values[key], is_set=False) for key in own_keys(section) if key not in chosen]
    return "\n".join(parts)


def _entry(key: str, value: Any, is_set: bool) -> str:
    import yaml

    mapping = yaml.safe_dump({key: value}, default_flow_style=True, allow_unicode=True, width=math.inf)
    line = mapping.strip().removeprefix("{").removesuffix("}")
    comment_mark = "" if is_set else "#"
    return f"# {RunConfig.model_fields[key].description}\n{comment_mark}{line}\n"
