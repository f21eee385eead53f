"""A slope and an intercept for a model's margins, fitted on rows that it did not train on."""

import numpy as np
from scipy.optimize import minimize_scalar

from .losses import Loss

MIN_SLOPE = 0.01  # above zero, so that the ranking and monotone constraints survive
CHANCE_CHI_SQUARE = 4.0  # An improvement on the constant up to this size is put down to chance.
INTERCEPT_STEPS = 3


def calibrate(
    margins: np.ndarray, loss: Loss, units: np.ndarray, max_slope: float
) -> tuple[float, np.ndarray]:
    """Return the slope and the (outputs,) intercept for (n, outputs) held-out margins.

    The slope that minimises the loss is shrunk by the weight of the evidence for it, as in the James-Stein
    estimator, so that a model of noise predicts the base rate.
    """
    mean = np.average(margins, axis=0, weights=loss.weights)
    centered = margins - mean

    def loss_at(slope: float) -> float:
        return loss.value(slope * centered + _intercept(slope * centered, loss))

    best = minimize_scalar(loss_at, bounds=(0, max_slope), options={"xatol": max_slope / 100})
    null_loss = loss_at(0)
    if loss.target.task == "regression":
        chi_square = len(margins) * np.log((null_loss + 1e-12) / (best.fun + 1e-12))
    else:
        chi_square = 2 * (null_loss - best.fun)
    chi_square /= _design_effect(centered, loss, units)
    trust = 1 - CHANCE_CHI_SQUARE / max(chi_square, CHANCE_CHI_SQUARE)
    slope = max(float(trust * best.x), MIN_SLOPE)
    return slope, _intercept(slope * centered, loss) - slope * mean


def _intercept(margins: np.ndarray, loss: Loss) -> np.ndarray:
    """Return the intercept at which centred margins predict the base rates, by damped Newton steps."""
    intercept = loss.constant
    if loss.target.task != "classification":
        return intercept
    wanted = loss.expected(intercept[None])[0] * loss.weights.sum()
    for _ in range(INTERCEPT_STEPS):
        expected = loss.expected(margins + intercept)
        curvature = loss.weights @ (expected * (1 - expected)) * min(loss.outputs, 2)
        intercept = intercept + np.clip((wanted - loss.weights @ expected) / (curvature + 1e-9), -2, 2)
    return intercept


def _design_effect(centered: np.ndarray, loss: Loss, units: np.ndarray) -> float:
    """Return the factor by which dependent rows and unequal weights overstate the evidence."""
    products = (centered * loss.residuals).sum(axis=1)
    products -= np.average(products, weights=loss.weights)
    by_unit = np.bincount(units, loss.weights * products)
    return max(1.0, float(by_unit @ by_unit / (loss.weights @ products**2 + 1e-12)))
