"""Feature selection with learnable attention."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import InputError, RunError

if TYPE_CHECKING:
    from .flows.api import (
        compare,
        explain,
        history,
        load_features,
        load_transformer,
        monitor,
        predict,
        promote,
        retrain,
        rollback,
        run,
    )
    from .results import ComparisonResult, MonitorResult, RetrainResult, RunResult
    from .selectors.annealed import LAFSSelector
    from .selectors.base import RankingSelector
    from .selectors.paper import PaperLAFSSelector
    from .selectors.registry import make_selector

__version__ = "0.1.0"
__all__ = [
    "ComparisonResult",
    "InputError",
    "LAFSSelector",
    "MonitorResult",
    "PaperLAFSSelector",
    "RankingSelector",
    "RetrainResult",
    "RunError",
    "RunResult",
    "compare",
    "explain",
    "history",
    "load_features",
    "load_transformer",
    "make_selector",
    "monitor",
    "predict",
    "promote",
    "retrain",
    "rollback",
    "run",
]

# Loaded on first use, so that `import lafs` and `lafs --help` stay quick. The rest are in `.flows.api`.
_MODULES = {
    "ComparisonResult": ".results",
    "LAFSSelector": ".selectors.annealed",
    "MonitorResult": ".results",
    "PaperLAFSSelector": ".selectors.paper",
    "RankingSelector": ".selectors.base",
    "RetrainResult": ".results",
    "RunResult": ".results",
    "make_selector": ".selectors.registry",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES.get(name, ".flows.api"), __name__), name)


def __dir__() -> list[str]:
    return list(__all__)
