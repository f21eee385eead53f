"""Pickling an estimator together with the user's own code. A registered model carries a copy of this file."""

import io
import sys
from copy import copy
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any


def pickle_with_local_code(estimator: Any) -> tuple[bytes, set[str]]:
    """Return the pickle, and the installed top-level modules that it refers to.

    Classes and functions from modules that are not installed, such as a file beside the config, are
    stored by value, as cloudpickle does by itself for `__main__`.
    """
    import cloudpickle

    installed: set[str] = set()
    by_value: list[ModuleType] = []

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, obj: Any) -> Any:
            if hasattr(type(obj), "stands_in_for_cv"):  # A stored model needs no LAFS, and holds no rows.
                return copy, (obj.stored_as,)
            module = _module_of(obj)
            if module is not None and _is_installed(module):
                installed.add(module.__name__.partition(".")[0])
            elif module is not None and module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                by_value.append(module)
            return super().reducer_override(obj)

    content = io.BytesIO()
    try:
        Pickler(content).dump(estimator)
    finally:
        for module in by_value:
            cloudpickle.unregister_pickle_by_value(module)
    return content.getvalue(), installed - sys.stdlib_module_names


def _module_of(obj: Any) -> ModuleType | None:
    if isinstance(obj, ModuleType):
        return sys.modules.get(obj.__name__)
    if isinstance(obj, type | FunctionType) and obj.__module__ != "__main__":
        return sys.modules.get(obj.__module__)
    return None


def _is_installed(module: ModuleType) -> bool:
    """LAFS counts as installed also in a checkout, since its selectors cannot be stored by value."""
    package = module.__name__.partition(".")[0]
    file = getattr(module, "__file__", None)
    if file is None or package == "lafs" or package in sys.stdlib_module_names:
        return True
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)
