"""Which interactions the main effects leave unexplained, on the model's own scale.

The engine's scan looks for products on the target's scale. There, two strong effects that add up in the log
odds bend into one. So each product gets a score test against an additive model with the model's link.

Shapes: n rows, R outputs, B basis functions, m product terms.
"""

from dataclasses import dataclass, replace
from math import comb

import numpy as np
import pandas as pd
from scipy import sparse, stats
from scipy.interpolate import BSpline
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize
from scipy.special import expit

from ..data.column_types import column_type_of
from ..data.dataset import Dataset
from ..data.time_columns import as_times
from ..models.losses import Loss, standardised
from .bins import MAX_CATEGORIES, bin_column, indicators
from .interactions import MAX_PAIR_CATEGORIES, bin_factors, combine_bins

FALSE_ALARM_RATE = 0.01  # over all products of as many columns, since the scan picked from all of them
MAX_ROWS = 50_000
ROWS_PER_KNOT = 10
MIN_KNOTS, MAX_KNOTS = 3, 12
MIN_GROUPS = 100  # Fewer cannot estimate a variance, so their rows then count as independent.

Interaction = tuple[list[str], float]  # the columns, and the evidence in standard errors


def unexplained_interactions(
    dataset: Dataset, features: list[str], proposed: list[list[str]], inverse_link: str = "identity"
) -> list[Interaction]:
    """The proposed interactions that pass. Both lists are strongest first.

    `inverse_link` is that of a regression objective.
    """
    if not proposed:
        return []
    n_columns = len(dataset.names)
    names = list(dict.fromkeys([*features, *(name for columns in proposed for name in columns)]))
    dataset = replace(dataset, features=dataset.features[names])
    rows = np.arange(len(dataset)) if dataset.weights is None else np.flatnonzero(dataset.weights)
    dataset = dataset.take(np.random.default_rng(0).permutation(rows)[:MAX_ROWS])

    n_knots = int(np.clip(len(dataset) // (ROWS_PER_KNOT * len(names)), MIN_KNOTS, MAX_KNOTS))
    bases = {name: _basis(dataset.features[name], n_knots) for name in names}
    loss = _loss(dataset, inverse_link)
    units = None if dataset.groups is None else pd.factorize(dataset.groups)[0]
    if units is not None and units.max() + 1 < MIN_GROUPS:
        units = None

    # A true interaction that the model lacked would bend the others too, so each one that passes joins it.
    terms = list(bases.values())
    found: list[Interaction] = []
    margins = None
    for columns in proposed:
        if margins is None:
            margins = _fit_additive_model(sparse.hstack(terms, format="csr"), loss)
        curvatures = loss.weights[:, None] * _variances(loss.expected(margins), dataset, inverse_link)
        own = sparse.hstack([bases[name] for name in columns], format="csr")
        products = _products([dataset.features[name] for name in columns])
        outputs = zip(loss.gradient(margins).T, curvatures.T, strict=True)
        p = loss.outputs * min(_score_test(products, own, *output, units) for output in outputs)
        if p < FALSE_ALARM_RATE / comb(n_columns, len(columns)):
            found.append((columns, float(stats.norm.isf(max(p, np.finfo(float).tiny) / 2))))
            terms += [sparse.csr_array(products), indicators(combine_bins(bin_factors(dataset, columns)))]
            margins = None
    return sorted(found, key=lambda interaction: -interaction[1])


@dataclass(frozen=True)
class _QuasiLoss(Loss):
    """Poisson's or the binomial loss, whose fit is consistent for any response with that link."""

    is_log: bool

    def expected(self, margins: np.ndarray) -> np.ndarray:
        return np.exp(margins) if self.is_log else expit(margins)

    def value(self, margins: np.ndarray) -> float:
        normalisers = np.exp(margins) if self.is_log else np.logaddexp(0, margins)
        return float(self.weights @ (normalisers - margins * self.labels)[:, 0])


def _loss(dataset: Dataset, inverse_link: str) -> Loss:
    weights = np.ones(len(dataset)) if dataset.weights is None else dataset.weights / dataset.weights.mean()
    target = dataset.target
    if inverse_link == "expit":
        return _QuasiLoss(target, weights, is_log=False)
    if inverse_link == "exp":
        return _QuasiLoss(replace(target, values=target.values / target.values.mean()), weights, is_log=True)
    if inverse_link == "expm1":
        target = replace(target, values=np.log1p(target.values))
    return Loss(standardised(target)[0], weights)


def _variances(expected: np.ndarray, dataset: Dataset, inverse_link: str) -> np.ndarray:
    if dataset.target.task == "classification" or inverse_link == "expit":
        return expected * (1 - expected)
    return expected if dataset.target.task == "survival" or inverse_link == "exp" else np.ones_like(expected)


def _basis(column: pd.Series, n_knots: int) -> sparse.csr_array:
    """(n, B) an indicator for each category, or a piecewise linear curve and a missing indicator."""
    if column_type_of(column) == "category" or column.nunique() < 2:
        return indicators(bin_column(column, MAX_CATEGORIES).codes)
    is_known = column.notna().to_numpy()
    known = as_times(column[is_known])
    knots = np.unique(np.quantile(known, np.linspace(0, 1, n_knots)))
    if len(knots) < n_knots:  # One value fills many rows.
        knots = np.union1d(knots, np.quantile(np.unique(known), np.linspace(0, 1, n_knots), method="lower"))
    values = np.full(len(column), knots[0])
    values[is_known] = known
    curve = BSpline.design_matrix(values, np.pad(knots, 1, "edge"), 1)
    return sparse.hstack([curve * is_known[:, None], ~is_known[:, None]], format="csr")


def _fit_additive_model(design: sparse.csr_array, loss: Loss) -> np.ndarray:
    """(n, R) the margins. A weak ridge keeps the coefficients of pure bins finite."""
    ridge = 0.01
    shape = design.shape[1], loss.outputs
    # In the coordinates of this factor the bases are uncorrelated, so the search needs few steps.
    gram = ((design.T * loss.weights) @ design).toarray()
    factor = cholesky(gram + np.eye(len(gram)))

    def to_coefficients(flat: np.ndarray) -> np.ndarray:
        return solve_triangular(factor, flat.reshape(shape), check_finite=False)

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = to_coefficients(flat)
        margins = design @ coefficients
        gradient = design.T @ loss.gradient(margins) + ridge * coefficients
        gradient = solve_triangular(factor, gradient, trans="T", check_finite=False)
        return loss.value(margins) + ridge * np.sum(coefficients**2) / 2, gradient.ravel()

    with np.errstate(over="ignore"):
        found = minimize(
            objective, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 300}
        )
    return np.asarray(design @ to_coefficients(found.x))


def _products(columns: list[pd.Series]) -> np.ndarray:
    """(n, m) every product of one centred factor from each column."""
    products = np.ones((len(columns[0]), 1))
    for column in columns:
        if column_type_of(column) == "category":
            codes = bin_column(column, MAX_PAIR_CATEGORIES if len(columns) == 2 else 3).codes
            factors = np.eye(codes.max() + 1)[codes, 1:]
        else:  # A soft sign about the middle, as in the scan.
            signs = np.tanh(6 * (column.rank(pct=True).to_numpy(float, na_value=0.5) - 0.5))
            factors = np.column_stack([signs, column.isna()] if column.hasnans else [signs])
        centred = factors - factors.mean(axis=0)
        products = (products[:, :, None] * centred[:, None, :]).reshape(len(products), -1)
    return products


def _score_test(
    products: np.ndarray,
    own: sparse.csr_array,
    gradient: np.ndarray,
    curvature: np.ndarray,
    units: np.ndarray | None,
) -> float:
    """The p-value of the products, less what their columns' (n, B) `own` bases can mimic."""
    weighted = own.T * curvature
    mimicked = own @ np.linalg.lstsq((weighted @ own).toarray(), weighted @ products, rcond=1e-10)[0]
    scores = (products - mimicked) * gradient[:, None]
    if units is not None:
        scores = pd.DataFrame(scores).groupby(units).sum().to_numpy()
    # Regressing ones on the scores gives the statistic with a sandwich variance.
    coefficients, _, rank, _ = np.linalg.lstsq(scores, np.ones(len(scores)), rcond=1e-8)
    return float(stats.chi2.sf(scores.sum(axis=0) @ coefficients, rank)) if rank else 1.0
