"""The user's parameters for XGBoost or LightGBM, under one name each."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..errors import InputError, suggest
from .encoding import Encoding
from .private_apis import lightgbm_aliases

XGBOOST_ALIASES = {
    "eta": "learning_rate",
    "lambda": "reg_lambda",
    "alpha": "reg_alpha",
    "min_split_loss": "gamma",
    "seed": "random_state",
    "nthread": "n_jobs",
    "num_boost_round": "n_estimators",
}
# Copied from other code, these are harmless: the model stops on its own loss, and sets its own start.
NO_EFFECT = (
    *("early_stopping_rounds", "early_stopping_round", "early_stopping", "n_iter_no_change"),
    *("eval_metric", "metric", "metrics", "metric_types", "disable_default_eval_metric"),
    *("base_score", "boost_from_average", "use_label_encoder", "silent", "verbose"),
)
# These refer to columns by position, which changes with the subset and the encoding.
BY_POSITION = (
    *("interaction_constraints", "feature_weights", "feature_types", "categorical_feature", "feature_contri"),
    *("max_bin_by_feature", "cegb_penalty_feature_lazy", "cegb_penalty_feature_coupled", "ignore_column"),
    *("forcedsplits_filename", "forcedbins_filename"),
)
FORESTS = ("rf", "random_forest")
FIXED_TREES = 100  # DART and a forest change the weight of their earlier trees, so they cannot stop early.
# XGBoost's scikit-learn wrapper lists the others.
XGBOOST_NATIVE_NAMES = (
    *("num_class", "updater", "refresh_leaf", "process_type", "max_cached_hist_node", "seed_per_iteration"),
    *("tweedie_variance_power", "huber_slope", "quantile_alpha"),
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
        if by_position := [name for name in BY_POSITION if name in native]:
            raise InputError(
                f"{by_position[0]} refers to columns by position, which changes with the subset. "
                "Leave it out."
            )
        if native.get("reg_sqrt"):
            raise InputError("The model rescales the target, so reg_sqrt cannot apply. Transform the target.")
        for name in native.keys() & {"boosting", "data_sample_strategy"}:  # LightGBM ignores their case.
            native[name] = str(native[name]).lower()
        mode = native.get("booster", native.get("boosting"))
        if mode == "gblinear":
            raise InputError("The model xgboost grows trees. In place of gblinear, use the model 'linear'.")
        if mode in ("dart", *FORESTS) and trees is None:
            trees = FIXED_TREES
        native.pop("num_class", None)  # The target decides.
        monotone = native.pop("monotone_constraints", {})
        if not isinstance(monotone, Mapping) or any(sign not in (-1, 0, 1) for sign in monotone.values()):
            raise InputError(
                "monotone_constraints must give 1, -1 or 0 by column name, such as {age: 1}, "
                f"since a column's position changes with the subset. Got {monotone!r}."
            )
        return cls(library, trees, bins, float(positive_weight), dict(monotone), native)

    @property
    def is_forest(self) -> bool:
        return self.native.get("boosting") in FORESTS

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

    def monotone_signs(self, encoding: Encoding, width: int) -> np.ndarray:
        """Return (width,) constraints for the encoded matrix, which has the categories last."""
        names = [name for name in encoding.names if name not in encoding.categories]
        signs = np.zeros(width, dtype=int)
        signs[: len(names)] = [self.monotone.get(name, 0) for name in names]
        return signs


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
        return {alias: name for name, aliases in lightgbm_aliases().items() for alias in aliases}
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
