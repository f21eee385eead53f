"""Whether the selected features already say what another column says about the target.

An additive model of the binned features splits the target into a fitted part and a residual. A column is
covered if its bins differ in the fitted part, and hardly differ in the residual.

Shapes: n rows, R responses, T terms of the model.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, stats
from scipy.sparse.linalg import lsqr

from ..data.column_types import column_type_of
from ..data.dataset import Dataset
from ..data.responses import Cox
from .bins import MAX_CATEGORIES, bin_column, indicators
from .interactions import bin_factors, combine_bins

MAX_SAMPLE_CELLS = 20_000_000
MIN_SAMPLE_ROWS = 2000
MAX_SAMPLE_ROWS = 50_000
MAX_CLASSES = 10
ROWS_PER_BIN = 30
MIN_BINS = 3
MAX_BINS = 10
PRIOR_ROWS = 2  # shrink each bin of the model towards zero
SIGNIFICANCE = 0.001
MAX_RESIDUAL_RATIO = 0.25  # of the column's effect on the residual to its effect on the fitted part
NAMED_SHARE = 0.7  # The covering features that are named account for this much.
MAX_NAMED = 3


@dataclass(frozen=True)
class _AdditiveModel:
    terms: list[list[str]]  # the features of each term
    design: sparse.csr_array  # (n, bins of all terms)
    term_of_bin: np.ndarray
    coefficients: np.ndarray  # (bins of all terms, R)
    fitted: np.ndarray  # (n, R)
    residuals: np.ndarray  # (n, R)
    weights: np.ndarray  # (n,) with a mean of 1


def find_covers(
    dataset: Dataset, features: list[str], interactions: list[list[str]], others: list[str]
) -> dict[str, list[str]]:
    """For each of `others` that is covered, the features that do most to cover it."""
    if not others or not features:
        return {}
    n_rows = int(np.clip(MAX_SAMPLE_CELLS // (len(others) + len(features)), MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS))
    if len(dataset) > n_rows:
        dataset = dataset.take(np.random.default_rng(0).permutation(len(dataset))[:n_rows])
    selected_interactions = [columns for columns in interactions if set(columns) <= set(features)]
    model = _fit_additive_model(dataset, features, selected_interactions)
    covers = {}
    for name in others:
        codes = _bin_codes(dataset, name)
        on_fitted, p_fitted = _effect_size(codes, model.fitted, model.weights)
        on_residuals, p_residuals = _effect_size(codes, model.residuals, model.weights)
        leaves_little = p_residuals > SIGNIFICANCE or on_residuals < MAX_RESIDUAL_RATIO * on_fitted
        if p_fitted < SIGNIFICANCE and leaves_little:
            covers[name] = _main_contributors(model, codes)
    return covers


def _fit_additive_model(
    dataset: Dataset, features: list[str], interactions: list[list[str]]
) -> _AdditiveModel:
    weights = np.ones(len(dataset)) if dataset.weights is None else dataset.weights / dataset.weights.mean()
    responses = _responses(dataset, weights)
    responses = responses - np.average(responses, axis=0, weights=weights)
    codes = [_bin_codes(dataset, name) for name in features]
    codes += [combine_bins(bin_factors(dataset, columns)) for columns in interactions]
    blocks = [indicators(each) for each in codes]
    design = sparse.hstack(blocks, format="csr")
    roots = np.sqrt(weights)
    weighted = sparse.diags_array(roots) @ design
    coefficients = np.column_stack(
        [lsqr(weighted, roots * response, damp=np.sqrt(PRIOR_ROWS))[0] for response in responses.T]
    )
    fitted = design @ coefficients
    return _AdditiveModel(
        terms=[*([name] for name in features), *interactions],
        design=design,
        term_of_bin=np.repeat(np.arange(len(codes)), [each.shape[1] for each in blocks]),
        coefficients=coefficients,
        fitted=fitted,
        residuals=responses - fitted,
        weights=weights,
    )


def _responses(dataset: Dataset, weights: np.ndarray) -> np.ndarray:
    """(n, R) the target as numbers without heavy tails."""
    target = dataset.target
    if target.task == "regression":
        return stats.rankdata(target.values)[:, None] / len(target)
    if target.task == "survival":
        return Cox(target, weights).martingale_residuals()[:, None]
    by_size = np.argsort(-np.bincount(target.values), kind="stable")
    return (target.values[:, None] == by_size[1 : 1 + MAX_CLASSES]).astype(float)


def _bin_codes(dataset: Dataset, name: str) -> np.ndarray:
    column = dataset.features[name]
    max_bins = MAX_CATEGORIES if column_type_of(column) == "category" else MAX_BINS
    return bin_column(column, int(np.clip(len(column) // ROWS_PER_BIN, MIN_BINS, max_bins))).codes


def _bin_means(codes: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(bins, R) the weighted means of (n, R) values, less their overall mean."""
    sizes = np.bincount(codes, weights)
    sums = np.column_stack([np.bincount(codes, weights * response) for response in values.T])
    return sums / np.where(sizes > 0, sizes, 1)[:, None] - sums.sum(axis=0) / sizes.sum()


def _effect_size(codes: np.ndarray, values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """How far the bins' means are apart beyond chance, and the p-value of the analysis of variance."""
    between = float(np.bincount(codes, weights) @ (_bin_means(codes, values, weights) ** 2).sum(axis=1))
    n_contrasts = codes.max() * values.shape[1]
    variance = float(np.mean((weights[:, None] * values) ** 2))
    if not n_contrasts or not variance:
        return 0.0, 1.0
    excess = max(between - n_contrasts * variance, 0)
    return float(np.sqrt(excess)), float(stats.chi2.sf(between / variance, n_contrasts))


def _main_contributors(model: _AdditiveModel, codes: np.ndarray) -> list[str]:
    """The features whose terms make up most of the column's effect on the fitted part."""
    effect = _bin_means(codes, model.fitted, model.weights)[codes] * model.weights[:, None]
    by_bin = ((model.design.T @ effect) * model.coefficients).sum(axis=1)
    contributions = np.bincount(model.term_of_bin, by_bin).clip(0)
    names: dict[str, None] = {}
    share = 0.0
    for term in np.argsort(-contributions, kind="stable"):
        names.update(dict.fromkeys(model.terms[term]))
        share += contributions[term] / contributions.sum()
        if share >= NAMED_SHARE or len(names) >= MAX_NAMED:
            break
    return list(names)
