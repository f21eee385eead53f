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
    "shap-rfe": ".shap_rfe:ShapRFESelector",
    "shap-per-cost": ".shap_rfe:ShapPerCostSelector",
    "forest": ".forest:ForestSelector",
    "fsa": ".fsa:FSASelector",
    "frf-fs": ".fuzzy:FuzzyForestSelector",
    "random": ".chance:RandomSelector",
}
DEFAULT_METHODS = ("lafs", "lafs-paper", "mi", "mrmr", "rfe-lgbm", "lgbm-gain", "shap-rfe", "fsa")
DEFAULT_METHODS_WITH_COSTS = (*DEFAULT_METHODS, "shap-per-cost")
# In a race, these select on a sample of many rows.
SLOW_METHODS = ("lafs-paper", "mi", "rfe-lgbm", "shap-rfe", "shap-per-cost", "forest", "frf-fs")


def check_method(name: str) -> None:
    """Raise InputError unless `name` is a method's name or the import path of a selector class."""
    if name not in METHODS:
        _find_class(name)


def make_selector(name: str, **params: Any) -> "RankingSelector":
    """Make an unfitted selector from a method's name or a class's import path.

    Parameters
    ----------
    name : str
        One of "lafs", "lafs-paper", "mi", "mrmr", "rfe-lgbm", "lgbm-gain", "shap-rfe", "shap-per-cost",
        "forest", "fsa", "frf-fs" and "random", or the import path of a `RankingSelector` subclass or of any
        scikit-learn selector.
    **params : dict
        The parameters of `RankingSelector`, such as `k` and `random_state`, and the method's own.
        For a scikit-learn selector, `estimator` and `score_func` may be import paths.

    Returns
    -------
    selector : RankingSelector
        A scikit-learn selector comes wrapped, so that it takes `k` and gives a ranking.

    Raises
    ------
    InputError
        If there is no such method, or it has no such parameter.

    Examples
    --------
    >>> make_selector("rfe-lgbm", k=5, random_state=0)
    RFESelector(k=5, random_state=0)
    """
    from .base import RankingSelector

    selector_class = _find_class(METHODS.get(name, name), built_in=name in METHODS)
    if issubclass(selector_class, RankingSelector):
        _check_parameters(name, params, selector_class)
        return selector_class(**params)

    from .wrapped import WrappedSelector

    shared = {key: params.pop(key) for key in signature(RankingSelector).parameters if key in params}
    _check_parameters(name, params, selector_class)
    return WrappedSelector.around(selector_class, params, **shared)


def _find_class(path: Any, built_in: bool = False) -> Any:
    text = str(path)
    module_name, _, attribute = text.rpartition(":" if ":" in text else ".")
    if built_in:
        return getattr(import_module(module_name, __package__), attribute)
    if not all(part.isidentifier() for part in (*module_name.split("."), attribute)):
        raise InputError(f"There is no method {path!r}. {suggest(path, METHODS)}")
    try:
        module = import_module(module_name)
    except ImportError as error:
        raise InputError(
            f"The method {path!r} cannot be imported: {error}. Install it or mend the path."
        ) from None
    selector_class = getattr(module, attribute, None)
    if selector_class is None:
        classes = [name for name in dir(module) if name[0].isupper()]
        raise InputError(
            f"{module_name} has no {attribute!r}. {suggest(attribute, classes) if classes else ''}".strip()
        )
    if not (
        isinstance(selector_class, type)
        and hasattr(selector_class, "fit")
        and hasattr(selector_class, "get_support")
    ):
        raise InputError(f"{path!r} is no scikit-learn selector. Name a class with `fit` and `get_support`.")
    return selector_class


def _check_parameters(name: str, params: dict[str, Any], selector_class: type) -> None:
    known = signature(selector_class).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in known.values()):
        return
    for key in params:
        if key not in known:
            raise InputError(f"The method {name!r} has no parameter {key!r}. {suggest(key, known)}")
