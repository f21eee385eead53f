"""`lafs init`."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from ..config.data import VARIABLE, without_credentials
from ..errors import InputError
from .options import PANELS, own_keys, with_flags
from .output import show
from .run import RUN_SECTIONS


@with_flags(*RUN_SECTIONS)
def init(
    data: Annotated[str, typer.Argument(help="A table.", show_default=False)],
    flags: dict[str, Any],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="By default NAME.yaml.")] = None,
) -> None:
    """Write a commented config for a table."""
    from ..config.loading import load_config
    from ..io.atomic import atomic_write
    from ..services.intake import read_and_plan

    config = load_config(data, flags)
    output = output or Path(f"{config.model_name}.yaml")
    if output.exists():
        raise InputError(f"{output} exists. Remove it, or name another file with --output.")
    plan = read_and_plan(config)
    dataset = plan.dataset
    values = plan.config.redacted() | {"task": dataset.target.task}
    values["k"] = config.k or "auto"
    if dataset.target.task != "survival":
        values["target"] = dataset.target_name
    for key in ("data", "labels", "suite"):
        values[key] = _portable(getattr(config, key), output.absolute().parent)
    chosen = {"data", "name", "target", "task", "k", "methods", "folds", "seed", *flags}
    with atomic_write(output) as scratch:
        scratch.write_text(_commented(values, chosen), encoding="utf-8")
    if "***" in values["data"]:
        show(
            "The credentials are left out of `data`. Write them as ${NAME}, and set NAME in the environment."
        )
    show(f"Wrote {output}. Next: lafs run {output}")


def _portable(location: str | None, folder: Path) -> str | None:
    """A path relative to the config, or a URL without credentials, unless those are variables."""
    if location is None or Path(location).is_absolute():
        return location and os.path.relpath(location, folder)
    return location if VARIABLE.search(location) else without_credentials(location)


def _commented(values: dict[str, Any], chosen: set[str]) -> str:
    import yaml

    def entry(section: Any, key: str) -> str:
        line = yaml.safe_dump({key: values[key]}, default_flow_style=True, allow_unicode=True, width=10**9)
        is_set = key in chosen and values[key] is not None
        return f"# {section.model_fields[key].description}\n{'' if is_set else '#'}{line.strip()[1:-1]}\n"

    keys = [(section, key) for section in PANELS for key in own_keys(section)]
    text = ["# Paths are relative to this file. Flags override it.\n"]
    text += [
        entry(section, key)
        for section, key in sorted(keys, key=lambda pair: pair[1] != "data")
        if key in chosen
    ]
    for section, title in PANELS.items():
        text.append(f"# ---- {title}: more keys, with their defaults ----\n")
        text += [entry(section, key) for key in own_keys(section) if key not in chosen]
    return "\n".join(text)
