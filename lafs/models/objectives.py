"""The loss that boosted trees minimise, on a response that is brought to unit scale.

At unit scale one set of defaults suits every table, and float32 keeps its detail. Each loss is rescaled in a
way that leaves its minimum where it is, and so are the user's parameters that have a unit.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logit

from ..errors import InputError, suggest
from .losses import Loss, standardised
from .transforms import Link, weighted_quantiles

MIN_CURVATURE = 1e-6
MAX_LOG_STEP = 0.7  # as in both libraries' Poisson regression
QUANTILE_LEAF_ROWS = 10
TYPICAL_RESIDUAL = 0.5  # in median absolute deviations of the response

Derivatives = Callable[[Loss, np.ndarray], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Objective:
    loss: Loss  # of the rescaled target
    link: Link  # from margins to the user's units
    native: dict[str, Any] = field(default_factory=dict)  # parameters for the library
    derivatives: Derivatives | None = None  # the gradient and curvature, unless the library computes them
    # Of the responses and margins. None for the task's usual loss, which is `loss.value`.
    row_losses: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
    min_leaf_rows: float = 1.0
    gradient_unit: float = 1.0  # a gradient of 1, in the user's units
    curvature_unit: float = 1.0

    def value(self, loss: Loss, margins: np.ndarray) -> float:
        """Return the loss on some of the rows, from their (n, outputs) margins."""
        if self.row_losses is None:
            return loss.value(margins)
        # Less the loss of the start, since outliers and constant terms would make all progress look small.
        y = loss.target.values
        return float(loss.weights @ (self.row_losses(y, margins[:, 0]) - self.row_losses(y, self.start)))

    def shift(self, held_out: Loss, margins: np.ndarray) -> np.ndarray:
        """Return the (1,) constant that best corrects held-out margins, if they are in the response's units.

        Trees that fit their own rows closely pull a quantile towards the median.
        """
        if self.link.inverse != "identity":
            return np.zeros(1)
        residuals = held_out.labels - margins

        def value(shift: float) -> float:
            return self.value(held_out, margins + shift)

        found = minimize_scalar(value, bounds=(residuals.min(), residuals.max())).x
        return np.array([min(0.0, found, key=value)])  # The search would just miss a quantile of zero.

    @property
    def start(self) -> np.ndarray:
        """(outputs,) the margins of the best model without columns."""
        if self.row_losses is None:
            return self.loss.constant
        return logit(self.loss.constant) if self.link.inverse == "expit" else np.zeros(1)

    def rescaled(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """Return the user's parameters, so that they do to the rescaled target what they would to theirs."""
        gradient, curvature = self.gradient_unit, self.curvature_unit
        units = {
            ("reg_alpha", "lambda_l1"): gradient,
            ("reg_lambda", "lambda_l2", "min_child_weight", "min_sum_hessian_in_leaf"): curvature,
            ("gamma", "min_gain_to_split"): gradient * gradient / curvature,
            ("max_delta_step",): gradient / curvature,
        }
        largest = float(np.finfo(np.float32).max) / 2
        converted = {
            name: min(params[name] / max(unit, 1 / largest), largest)
            for names, unit in units.items()
            for name in names
            if isinstance(params.get(name), Real)
        }
        return {**params, **converted}


def _usual(loss: Loss) -> Objective:
    target, mean, deviation = standardised(loss.target)
    link = Link(target.task, deviation, np.array([mean]))
    derivatives = _cox_derivatives if target.task == "survival" else None
    return Objective(Loss(target, loss.weights), link, derivatives=derivatives, gradient_unit=deviation)


def _cox_derivatives(loss: Loss, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the gradient and a bound on the curvature, each (n,)."""
    expected = loss.expected(margins.reshape(-1, 1))[:, 0]
    return loss.weights * (expected - loss.labels[:, 0]), loss.weights * expected + MIN_CURVATURE


def _squared_log(loss: Loss) -> Objective:
    """It is the squared error of log(1 + y). XGBoost's own steps on y stall where y is large."""
    y = loss.target.values
    _require(y.min() > -1, "a target above -1")
    usual = _usual(_with_response(loss, np.log1p(y)))
    return replace(usual, link=replace(usual.link, inverse="expm1"))


def _centred(loss: Loss, level: float) -> Objective:
    """Take out a quantile, and divide by a spread that outliers do not inflate."""
    y = loss.target.values.astype(float)
    center = weighted_quantiles(y[:, None], loss.weights, level)
    distances = np.abs(y - np.median(y))
    spread = float(np.median(distances[distances > 0])) if distances.any() else 1.0
    return Objective(_with_response(loss, (y - center) / spread), Link("regression", spread, center))


def _quantile(loss: Loss, level: float = 0.5) -> Objective:
    _require(0 < level < 1, "a quantile between 0 and 1")
    return replace(
        _centred(loss, level),
        row_losses=lambda y, margins: (y - margins) * (level - (y < margins)),
        # A leaf's value is a quantile of its rows, which needs some on each side.
        min_leaf_rows=min(max(QUANTILE_LEAF_ROWS, 1 / min(level, 1 - level)), len(loss.weights) / 10),
    )


def _percentage(loss: Loss) -> Objective:
    weights = loss.weights / np.maximum(np.abs(loss.target.values), 1)
    return replace(_quantile(Loss(loss.target, weights / weights.mean())), native={"objective": "l1"})


# For each robust loss, its value and its gradient over the residual, at a threshold of 1.
_ROBUST_LOSSES = {
    "huber": (lambda r: np.where(r < 1, r * r / 2, r - 0.5), lambda r: 1 / np.maximum(r, 1)),
    "pseudo-huber": (lambda r: r * r / (np.hypot(1, r) + 1), lambda r: 1 / np.hypot(1, r)),
    "fair": (lambda r: r - np.log1p(r), lambda r: 1 / (1 + r)),
}


def _robust(kind: str, loss: Loss, threshold: float) -> Objective:
    """Minimise by reweighted least squares.

    Where residuals exceed the threshold, the libraries' own steps diverge, or are no longer than it.
    """
    _require(threshold > 0, "a threshold above 0")
    centred = _centred(loss, 0.5)
    threshold = min(threshold / centred.link.slope, 1e6)  # Beyond that the loss is the squared error.
    value, weight = _ROBUST_LOSSES[kind]
    typical = float(weight(TYPICAL_RESIDUAL / threshold))

    def derivatives(rows: Loss, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        residuals = margins.ravel() - rows.target.values
        weights = rows.weights * weight(np.abs(residuals) / threshold) / typical
        return weights * residuals, np.minimum(weights, rows.weights)

    return replace(
        centred,
        derivatives=derivatives,
        row_losses=lambda y, margins: value(np.abs(y - margins) / threshold),
        gradient_unit=centred.link.slope * typical,
    )


def _tweedie(loss: Loss, power: float) -> Objective:
    """A power of 1 is Poisson's loss, and one of 2 is the gamma loss."""
    y = loss.target.values
    if power == 2:
        _require(y.min() > 0, "a target above 0")
    _require(y.min() >= 0, "a target of 0 or more")
    _require(1 <= power <= 2, "a variance power from 1 to 2")
    mean = float(loss.constant[0]) or 1.0

    def integral(exponent: float, margins: np.ndarray) -> np.ndarray:
        return np.expm1(exponent * margins) / exponent if exponent else margins

    return Objective(
        _with_response(loss, y / mean),
        Link("regression", 1.0, np.log([mean]), "exp"),
        native={"max_delta_step": MAX_LOG_STEP},
        row_losses=lambda y, margins: integral(2 - power, margins) - y * integral(1 - power, margins),
        gradient_unit=mean ** (2 - power),
        curvature_unit=mean ** (2 - power),
    )


def _logistic(loss: Loss) -> Objective:
    y = loss.target.values
    _require(y.min() >= 0 and y.max() <= 1, "a target from 0 to 1")
    mean = float(loss.constant[0])
    _require(0 < mean < 1, "a target that varies")
    curvature = mean * (1 - mean)
    return Objective(
        Loss(loss.target, loss.weights / curvature),
        Link("regression", 1.0, np.zeros(1), "expit"),
        native={"max_delta_step": MAX_LOG_STEP},
        row_losses=lambda y, margins: np.logaddexp(0, margins) - y * margins,
        gradient_unit=curvature,
        curvature_unit=curvature,
    )


def _with_response(loss: Loss, values: np.ndarray) -> Loss:
    return Loss(replace(loss.target, values=values), loss.weights)


def _require(condition: Any, what: str) -> None:
    if not condition:
        raise InputError(f"The objective in model_params needs {what}. Change it, or leave it out.")


# For each objective: what makes it, and the name and the library's default of its parameter.
_REGRESSION: dict[str, dict[str, tuple[Callable[..., Objective], dict[str, float]]]] = {
    "xgboost": {
        "reg:squarederror": (_usual, {}),
        "reg:squaredlogerror": (_squared_log, {}),
        "reg:absoluteerror": (_quantile, {}),
        "reg:quantileerror": (_quantile, {"quantile_alpha": np.nan}),
        "reg:pseudohubererror": (partial(_robust, "pseudo-huber"), {"huber_slope": 1.0}),
        "count:poisson": (partial(_tweedie, power=1), {}),
        "reg:gamma": (partial(_tweedie, power=2), {}),
        "reg:tweedie": (_tweedie, {"tweedie_variance_power": 1.5}),
        "reg:logistic": (_logistic, {}),
    },
    "lightgbm": {
        "regression": (_usual, {}),
        "regression_l1": (_quantile, {}),
        "quantile": (_quantile, {"alpha": 0.9}),
        "mape": (_percentage, {}),
        "huber": (partial(_robust, "huber"), {"alpha": 0.9}),
        "fair": (partial(_robust, "fair"), {"fair_c": 1.0}),
        "poisson": (partial(_tweedie, power=1), {}),
        "gamma": (partial(_tweedie, power=2), {}),
        "tweedie": (_tweedie, {"tweedie_variance_power": 1.5}),
        "cross_entropy": (_logistic, {}),
    },
}
_ALIASES = {
    "reg:linear": "reg:squarederror",
    **dict.fromkeys(("regression_l2", "l2", "mse", "mean_squared_error"), "regression"),
    **dict.fromkeys(("l2_root", "rmse", "root_mean_squared_error"), "regression"),
    **dict.fromkeys(("l1", "mae", "mean_absolute_error"), "regression_l1"),
    "mean_absolute_percentage_error": "mape",
    "xentropy": "cross_entropy",
}
# As in XGBoost's own classifier, the number of classes decides between these.
_LOG_LOSSES = {
    "xgboost": ("binary:logistic", "binary:logitraw", "reg:logistic", "multi:softprob", "multi:softmax"),
    "lightgbm": ("binary", "cross_entropy", "multiclass", "softmax"),
}
_ONE_VERSUS_REST = ("multiclassova", "multiclass_ova", "ova", "ovr")
_OTHERS_FOR_TWO_CLASSES = ("binary:hinge", "rank:pairwise", "rank:ndcg", "rank:map")


def make_objective(library: str, params: Mapping[str, Any], loss: Loss) -> tuple[Objective, dict[str, Any]]:
    """Return the objective that the user's parameters name, and the parameters to give to the library."""
    params = dict(params)
    given = params.pop("objective", None)
    name = _ALIASES.get(str(given).lower(), str(given).lower())
    target = loss.target
    if given is None or name in _usual_names(library, target.task):
        objective = _usual(loss)
    elif target.task == "regression" and name in _REGRESSION[library]:
        make, defaults = _REGRESSION[library][name]
        objective = make(loss, *(_number(key, params.get(key, value)) for key, value in defaults.items()))
        if objective.row_losses is not None and objective.derivatives is None:
            objective = replace(objective, native={"objective": name} | objective.native)
        else:  # The library does not learn of this objective.
            params = {key: value for key, value in params.items() if key not in defaults}
    elif target.n_classes and name in (_ONE_VERSUS_REST if loss.outputs > 1 else _OTHERS_FOR_TWO_CLASSES):
        objective = replace(_usual(loss), native={"objective": name})
    else:
        choices = _usual_names(library, target.task) or _REGRESSION[library]
        task = f"{target.n_classes} classes" if target.n_classes else target.task
        raise InputError(f"The objective {given!r} does not suit the task, {task}. {suggest(given, choices)}")
    return objective, objective.native | objective.rescaled(params)


def _usual_names(library: str, task: str) -> tuple[str, ...]:
    return {"classification": _LOG_LOSSES[library], "survival": ("survival:cox",)}.get(task, ())


def _number(name: str, value: Any) -> float:
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    _require(isinstance(value, Real) and np.isfinite(float(value)), f"one number as {name}")
    return float(value)
