"""Feature selection with learnable attention."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import InputError

if TYPE_CHECKING:
    from .selectors.annealed import LAFSSelector
    from .selectors.paper import PaperLAFSSelector
    from .selectors.registry import make_selector
    from .services.registry.production import history, load_features, load_transformer, promote, rollback

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "LAFSSelector",
    "PaperLAFSSelector",
    "history",
    "load_features",
    "load_transformer",
    "make_selector",
    "promote",
    "rollback",
]

# Loaded on first use, so that `import lafs` and `lafs --help` stay quick.
_HOMES = {
    "LAFSSelector": ".selectors.annealed",
    "PaperLAFSSelector": ".selectors.paper",
    "make_selector": ".selectors.registry",
    **dict.fromkeys(
        ("history", "load_features", "load_transformer", "promote", "rollback"),
        ".services.registry.production",
    ),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return list(__all__)
