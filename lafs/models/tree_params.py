"""The user's parameters for XGBoost or LightGBM, under one name each."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..errors import InputError, suggest
from .encoding import Encoding

XGBOOST_ALIASES = {
    "eta": "learning_rate",
    "lambda": "reg_lambda",
    "alpha": "reg_alpha",
    "min_split_loss": "gamma",
    "seed": "random_state",
    "nthread": "n_jobs",
    "num_boost_round": "n_estimators",
}
# Copied from other code, these are harmless: the model stops early by itself, and encodes its own labels.
NO_EFFECT = ("early_stopping_rounds", "early_stopping_round", "use_label_encoder", "silent", "verbose")
DART_TREES = 100  # DART changes its earlier trees, so it cannot stop early.
# Set to the task's own objective, the parameter changes nothing.
DEFAULT_OBJECTIVES = ("reg:squarederror", "survival:cox", "regression", "regression_l2", "l2", "mse")
CLASSIFICATION_OBJECTIVES = ("binary", "multi", "softmax")
# XGBoost's scikit-learn wrapper lists the others.
XGBOOST_NATIVE_NAMES = (
    *("num_class", "updater", "refresh_leaf", "process_type", "max_cached_hist_node", "seed_per_iteration"),
    *("tweedie_variance_power", "huber_slope", "quantile_alpha", "disable_default_eval_metric"),
    *("sample_type", "normalize_type", "rate_drop", "one_drop", "skip_drop"),
)


@dataclass(frozen=True)
class TreeParams:
    """What LAFS acts on itself, and the rest, which goes to the library."""

    library: str
    trees: int | None
    bins: int | None
    positive_weight: float
    monotone: dict[str, int]
    native: dict[str, Any]

    @classmethod
    def parse(cls, library: str, params: Mapping[str, Any]) -> "TreeParams":
        native = _under_main_names(library, {name: params[name] for name in params if name not in NO_EFFECT})
        trees = _pop_count(native, "n_estimators" if library == "xgboost" else "num_iterations", minimum=1)
        bins = _pop_count(native, "max_bin", minimum=2)
        positive_weight = native.pop("scale_pos_weight", 1.0)
        if not isinstance(positive_weight, Real) or not 0 < float(positive_weight) < np.inf:
            raise InputError(f"scale_pos_weight must be a positive number, not {positive_weight!r}.")
        if native.get("is_unbalance"):
            raise InputError("Calibration would undo is_unbalance. Set class_weight to 'balanced' instead.")
        if "dart" in (native.get("booster"), native.get("boosting")) and trees is None:
            trees = DART_TREES
        if native.get("objective") in DEFAULT_OBJECTIVES:
            del native["objective"]
        native.pop("early_stopping_round", None)  # under one of LightGBM's other names
        monotone = native.pop("monotone_constraints", {})
        if not isinstance(monotone, Mapping) or any(sign not in (-1, 0, 1) for sign in monotone.values()):
            raise InputError(
                "monotone_constraints must give 1, -1 or 0 by column name, such as {age: 1}, "
                f"since a column's position changes with the subset. Got {monotone!r}."
            )
        return cls(library, trees, bins, float(positive_weight), dict(monotone), native)

    def check_columns(self, names: Collection[str], categorical: Collection[str]) -> None:
        """Raise InputError unless each constrained column exists and has an order."""
        for name, sign in self.monotone.items():
            if name not in names:
                raise InputError(f"monotone_constraints names no column {name!r}. {suggest(name, names)}")
            if sign and name in categorical:
                raise InputError(
                    f"monotone_constraints names {name!r}, whose categories have no order. "
                    "Leave it out, or give the column as numbers."
                )

    def check_objective(self, task: str) -> None:
        """Raise InputError if the user's objective is for another task."""
        objective = str(self.native.get("objective", ""))
        is_for_classes = objective.startswith(CLASSIFICATION_OBJECTIVES)
        if objective and (task == "survival" or (task == "regression" and is_for_classes)):
            raise InputError(f"The objective {objective!r} does not suit the task, {task}. Leave it out.")

    def monotone_signs(self, encoding: Encoding, width: int) -> np.ndarray:
        """Return (width,) constraints for the encoded matrix, which has the categories last."""
        names = [name for name in encoding.names if name not in encoding.categories]
        signs = np.zeros(width, dtype=int)
        signs[: len(names)] = [self.monotone.get(name, 0) for name in names]
        return signs


def try_on_library(library: str, native: dict[str, Any]) -> None:
    """Raise InputError if the library refuses the parameters on a table of a few rows."""
    matrix = np.arange(40.0).reshape(20, 2)
    labels = np.arange(20) % 2 * 0.5 + 0.5
    objective = str(native.get("objective", ""))
    native = native | ({"num_class": 2} if objective.startswith(("multi", "softmax")) else {})
    if objective.startswith((*CLASSIFICATION_OBJECTIVES, "rank")):
        labels = np.arange(20.0) % 2
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            if library == "lightgbm":
                import lightgbm

                options = {"verbosity": -1, "num_threads": 1, "min_data_in_leaf": 1} | native
                lightgbm.train(options, lightgbm.Dataset(matrix, labels), 1)
            else:
                import xgboost

                xgboost.train({"nthread": 1} | native, xgboost.QuantileDMatrix(matrix, labels, nthread=1), 1)
    except Exception as error:  # The libraries raise their own errors, and Python's for a wrong type.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{library} refuses model_params: {cause}") from None
    if any("are not used" in str(warning.message) for warning in caught):
        unused = str(caught[-1].message).partition("Parameters:")[2].strip()
        raise InputError(f"xgboost ignores some of model_params: {unused} Leave them out.")


def _under_main_names(library: str, params: Mapping[str, Any]) -> dict[str, Any]:
    renamed: dict[str, Any] = {}
    for name, value in params.items():
        main_names = _main_names(library)
        if name not in main_names:
            raise InputError(f"{library} has no parameter {name!r}. {suggest(name, main_names)}")
        if main_names[name] in renamed:
            raise InputError(f"model_params sets {main_names[name]!r} under two names. Keep one.")
        if value is not None:
            renamed[main_names[name]] = value
    return renamed


@cache
def _main_names(library: str) -> dict[str, str]:
    """Map each name that the library knows to the parameter's main name."""
    if library == "lightgbm":
        from lightgbm.basic import _ConfigAliases

        aliases = _ConfigAliases._get_all_param_aliases()
        return {alias: name for name in aliases for alias in aliases[name]}
    import xgboost

    names = [*xgboost.XGBRegressor().get_params(), *XGBOOST_NATIVE_NAMES]
    return {name: name for name in names} | XGBOOST_ALIASES


def _pop_count(params: dict[str, Any], name: str, minimum: int) -> int | None:
    value = params.pop(name, None)
    if value is None:
        return None
    is_whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if not is_whole or isinstance(value, bool) or value < minimum:
        raise InputError(f"{name} must be a whole number of {minimum} or more, not {value!r}.")
    return int(value)
