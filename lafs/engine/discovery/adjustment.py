"""A model of the effects found so far. Against its residuals, a weak cause is not masked by strong ones.

Shapes: n rows, R responses, p terms of the model, m candidate terms.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri
from scipy.stats import rankdata

from ...data.responses import Cox
from ...data.target import Target

MAX_CLASSES = 32  # the rarest are merged
MAX_MODELLED_CLASSES = 8
MAX_TERMS = 100
MAX_COEFFICIENTS = 300
MIN_ROWS_PER_TERM = 5
MIN_TERM_Z = 2.8
MIN_NEW_VARIANCE = 1e-3  # of a term, beyond the terms before it
RIDGE = 1.0  # on terms of variance 1; it keeps separable classes finite
MAX_ITERATIONS = 15
MAX_STEP = 5.0  # of a row's log odds or log hazard, in one iteration
MIN_STEP = 0.02
MAX_STEP_ON_OLD_HESSIAN = 0.5


class Term(NamedTuple):
    columns: tuple[int, ...]
    values: np.ndarray  # (n,)


def normal_scores(values: np.ndarray) -> np.ndarray:
    """Return the normal quantiles of the values' ranks, which no outlier can dominate."""
    return ndtri((rankdata(values) - 0.5) / len(values))


def responses_of(target: Target, weights: np.ndarray) -> np.ndarray:
    """Return the target as (R, n) numbers: class indicators, normal scores, or martingale residuals.

    The commonest class comes first, and of two classes only one has an indicator.
    """
    if target.task == "survival":
        return Cox(target, weights).martingale_residuals()[None]
    if target.task == "regression":
        return normal_scores(target.values)[None]
    by_size = np.argsort(np.argsort(-np.bincount(target.values), kind="stable"))
    labels = np.minimum(by_size[target.values], MAX_CLASSES - 1)
    n_indicators = 1 if labels.max() < 2 else labels.max() + 1
    return (labels == np.arange(n_indicators)[:, None]).astype(float)


class Adjustment:
    """A linear, Cox or one-against-the-rest logistic regression that grows by forward selection."""

    def __init__(self, target: Target, weights: np.ndarray) -> None:
        self.task = target.task
        self.weights = weights
        self.responses = responses_of(target, weights)[:MAX_MODELLED_CLASSES]
        self.cox = Cox(target, weights) if target.task == "survival" else None
        n_responses, n_rows = self.responses.shape
        self.max_terms = min(MAX_TERMS, MAX_COEFFICIENTS // n_responses, n_rows // MIN_ROWS_PER_TERM)
        self.term_columns: list[tuple[int, ...]] = [()]
        self.terms = np.ones((1, n_rows), np.float32)  # (p, n), the intercept first
        means = np.average(self.responses, axis=1, weights=weights)[:, None]
        self.coefficients = logit(means.clip(1e-9, 1 - 1e-9)) if self.task == "classification" else 0 * means
        self.residuals = self.responses - means  # (R, n)

    @property
    def columns(self) -> np.ndarray:
        """The positions of the columns that the model uses."""
        return np.array(sorted({column for term in self.term_columns for column in term}), int)

    def extend(self, candidates: list[Term]) -> bool:
        """Add the candidates that each explain something more, and refit. Return whether there were any."""
        if not candidates:
            return False
        values = np.array([term.values for term in candidates], np.float32)
        values -= values.mean(1, keepdims=True)
        values /= values.std(1, keepdims=True) + np.float32(1e-30)
        chosen = self._select_forward(values)
        if not chosen:
            return False
        self.term_columns += [candidates[i].columns for i in chosen]
        self.terms = np.vstack([self.terms, values[chosen]])
        start = np.pad(self.coefficients, ((0, 0), (0, len(chosen))))
        self.coefficients, self.residuals = self._fit(self.terms, start)
        return True

    def residuals_without(self, column: int) -> np.ndarray:
        """Return the (R, n) residuals of a fit without the terms that use this column."""
        kept = np.array([column not in term for term in self.term_columns])
        return self._fit(self.terms[kept], self.coefficients[:, kept])[1]

    def _select_forward(self, candidates: np.ndarray) -> list[int]:
        """Return positions among the (m, n) candidates, chosen by their partial z-scores."""
        n_terms = len(self.terms)
        scaled = np.vstack([self.terms, candidates]) * np.sqrt(self.weights, dtype=np.float32)
        residuals = self.residuals * np.sqrt(self.weights)
        residuals /= residuals.std(1, keepdims=True) + 1e-30
        gram = (scaled @ scaled.T).astype(float)
        covariance = (scaled @ residuals.T.astype(np.float32)).astype(float)
        min_variance = MIN_NEW_VARIANCE * len(self.weights)

        def partial_out(i: int) -> None:
            slopes = gram[i] / max(gram[i, i], min_variance)
            covariance[:] -= np.outer(slopes, covariance[i])
            gram[:] -= np.outer(slopes, gram[i])

        for i in range(n_terms):
            partial_out(i)
        chosen: list[int] = []
        while n_terms + len(chosen) <= self.max_terms:
            variance = gram.diagonal()[n_terms:]
            gain = np.square(covariance[n_terms:]).max(1) / np.where(
                variance > min_variance, variance, np.inf
            )
            best = int(gain.argmax())
            if gain[best] < MIN_TERM_Z**2:
                break
            chosen.append(best)
            partial_out(n_terms + best)
        return chosen

    def _fit(self, terms: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return (R, p) coefficients and (R, n) residuals, by Newton's method from the `start`."""
        coefficients = start.copy()
        residuals = np.empty_like(self.responses)
        penalty = np.where(np.arange(len(terms)) > 0, RIDGE, 1e-6)
        for i, response in enumerate(self.responses):
            output = (coefficients[i].astype(np.float32) @ terms).astype(float)
            step_length = np.inf
            for _ in range(MAX_ITERATIONS):
                residual, curvature = self._derivatives(output, response)
                if step_length > MAX_STEP_ON_OLD_HESSIAN:
                    scaled = terms * np.sqrt(self.weights * curvature, dtype=np.float32)
                    hessian = scaled @ scaled.T + np.diag(penalty)
                gradient = terms @ (self.weights * residual).astype(np.float32) - penalty * coefficients[i]
                step = np.linalg.solve(hessian, gradient)
                change = step.astype(np.float32) @ terms
                step_length = float(np.abs(change).max())
                shrinkage = MAX_STEP / max(step_length, MAX_STEP)
                coefficients[i] += shrinkage * step
                output += shrinkage * change
                if step_length < MIN_STEP:
                    break
            residuals[i] = self._derivatives(output, response)[0]
        if self.task == "regression":
            residuals = normal_scores(residuals[0])[None]
        return coefficients, residuals

    def _derivatives(self, output: np.ndarray, response: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the (n,) residuals, which are the log likelihood's gradient, and its (n,) curvature."""
        if self.cox is not None:
            gradient, curvature = self.cox.derivatives(output)
            return -gradient, curvature
        if self.task == "regression":
            return response - output, np.ones(len(output))
        probability = expit(output)
        return response - probability, probability * (1 - probability)
