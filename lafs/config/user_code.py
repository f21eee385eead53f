"""The user's own methods, models and metrics: finding them, naming them, and noticing when they change."""

import hashlib
import inspect
import pkgutil
import sys
from pathlib import Path
from typing import Any

from ..errors import InputError


def is_import_path(value: Any) -> bool:
    """Whether a config value names something in a module, as `pkg.mod.name` or `pkg.mod:name` does."""
    return isinstance(value, str) and ("." in value or ":" in value)


def make_importable(folder: Path) -> None:
    """Let import paths find the modules in this folder. An installed package of the same name wins."""
    entry = str(folder.absolute())
    if entry not in sys.path:
        sys.path.append(entry)


def import_object(path: str, key: str) -> Any:
    """The object at an import path that the config key `key` gives."""
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"Cannot import the {key} {path!r}: {error}. "
            "Name something in an installed module, or in one beside the config."
        ) from None


def describe(value: Any) -> Any:
    """One line of text for a function or an estimator. Text and None stay as they are."""
    if value is None or isinstance(value, str):
        return value
    if inspect.isroutine(value) or inspect.isclass(value):
        return f"{value.__module__}.{value.__qualname__}"
    return " ".join(repr(value).split())


def code_digest(value: Any) -> str | None:
    """A hash that changes with a user's object or with its source files. None for a built-in name."""
    if value is None or (isinstance(value, str) and not is_import_path(value)):
        return None
    digest = hashlib.sha256()
    modules = set()
    if isinstance(value, str):
        modules.add(value.rpartition(":" if ":" in value else ".")[0])
        parts = [import_object(value, "object")]
    else:
        import cloudpickle

        digest.update(cloudpickle.dumps(value))
        parts = [value]
    if hasattr(parts[0], "get_params") and not inspect.isclass(parts[0]):
        parts += parts[0].get_params().values()
    modules |= {getattr(part, "__module__", None) or "" for part in parts}
    for module in sorted(modules - {"__main__"}):  # The pickle holds the code of a script or a notebook.
        file = getattr(sys.modules.get(module), "__file__", None)
        if file and Path(file).is_file():
            digest.update(Path(file).read_bytes())
    return digest.hexdigest()[:32]
