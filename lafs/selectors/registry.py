"""The methods by name. Nothing heavy is imported until a selector is made."""

from importlib import import_module
from inspect import signature
from typing import TYPE_CHECKING, Any

from ..errors import InputError, suggest

if TYPE_CHECKING:
    from .base import RankingSelector

METHODS = {
    "lafs": ".annealed:LAFSSelector",
    "lafs-paper": ".paper:PaperLAFSSelector",
    "mi": ".mutual_information:MutualInformationSelector",
    "mrmr": ".mrmr:MRMRSelector",
    "rfe-lgbm": ".boosting:RFESelector",
    "lgbm-gain": ".boosting:GainSelector",
    "fsa": ".fsa:FSASelector",
    "frf-fs": ".fuzzy:FuzzyForestSelector",
    "random": ".chance:RandomSelector",
}
DEFAULT_METHODS = ("lafs", "lafs-paper", "mi", "mrmr", "rfe-lgbm", "lgbm-gain", "fsa")


def check_method(name: str) -> None:
    """Refuse what is neither a method's name nor the import path of a selector class."""
    if name not in METHODS:
        _find_class(name)


def make_selector(name: str, **params: Any) -> "RankingSelector":
    """An unfitted selector, by a method's name or the import path of a scikit-learn selector.

    >>> make_selector("rfe-lgbm", k=5, random_state=0)
    RFESelector(k=5, random_state=0)
    """
    from .base import RankingSelector

    found = _find_class(METHODS.get(name, name), ours=name in METHODS)
    if issubclass(found, RankingSelector):
        _check_parameters(name, params, found)
        return found(**params)

    from .wrapped import WrappedSelector

    shared = {key: params.pop(key) for key in signature(RankingSelector).parameters if key in params}
    _check_parameters(name, params, found)
    return WrappedSelector.around(found, params, **shared)


def _find_class(path: Any, ours: bool = False) -> Any:
    text = str(path)
    module, _, attribute = text.rpartition(":" if ":" in text else ".")
    if ours:
        return getattr(import_module(module, __package__), attribute)
    if not all(part.isidentifier() for part in (*module.split("."), attribute)):
        raise InputError(f"There is no method {path!r}. {suggest(path, METHODS)}")
    try:
        home = import_module(module)
    except ImportError as error:
        raise InputError(
            f"The method {path!r} cannot be imported: {error}. Install it or mend the path."
        ) from None
    found = getattr(home, attribute, None)
    if found is None:
        classes = [name for name in dir(home) if name[0].isupper()]
        raise InputError(
            f"{module} has no {attribute!r}. {suggest(attribute, classes) if classes else ''}".strip()
        )
    if not (isinstance(found, type) and hasattr(found, "fit") and hasattr(found, "get_support")):
        raise InputError(f"{path!r} is no scikit-learn selector. Name a class with `fit` and `get_support`.")
    return found


def _check_parameters(name: str, params: dict[str, Any], selector_class: type) -> None:
    known = signature(selector_class).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in known.values()):
        return
    for key in params:
        if key not in known:
            raise InputError(f"The method {name!r} has no parameter {key!r}. {suggest(key, known)}")
