"""Selection by LightGBM's importances: from one fit, or by recursive elimination."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar

import lightgbm
import numpy as np
from scipy import sparse

from ..data.problem import Problem, Ranking
from ..data.responses import Cox, response, weights_of
from .base import RankingSelector, by_order, by_score
from .checks import Check, check_count_or_fraction, is_integer, one_of
from .docstrings import fill_docstring

N_TREES = 100
# A leaf of a rare class has almost no curvature. Its unbounded step overshoots, and the later trees then
# credit huge gains to whichever columns undo it.
MAX_RARE_SHARE = 0.02
MAX_RARE_CLASS_STEP = 5.0
MAX_COX_STEP = 2.0  # of a leaf's log hazard; unbounded steps diverge on strong signals
MAX_BINNED_VALUES = 10_000_000  # at a time: LightGBM copies each one that is not zero, in 12 bytes
MIN_DOMINANT_SHARE = 0.4
DOMINANCE_SAMPLE_ROWS = 1000


@fill_docstring
class GainSelector(RankingSelector):
    """Select columns by their total gain in one LightGBM fit. This is the method `lgbm-gain`.

    Parameters
    ----------
    {shared_parameters}

    Attributes
    ----------
    {shared_attributes}

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(200, 5))
    >>> GainSelector(k=1, random_state=0).fit(X, X[:, 3] > 0).get_support(indices=True)
    array([3])
    """

    def _rank(self, problem: Problem) -> Ranking:
        return by_score(_importances(problem, np.arange(problem.values.shape[1]), "gain"))


@fill_docstring
@dataclass(eq=False, repr=False, kw_only=True)
class RFESelector(RankingSelector):
    """Select columns by recursive feature elimination with LightGBM. This is the method `rfe-lgbm`.

    It refits and drops the least important columns until one is left.

    Parameters
    ----------
    {shared_parameters}
    step : float or int, default=0.1
        The share of the remaining columns to drop in each round or, if it is an integer, their number.
    importance : {"gain", "split"}, default="gain"
        LightGBM's measure of importance.

    Attributes
    ----------
    {shared_attributes}

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(200, 5))
    >>> RFESelector(k=1, random_state=0).fit(X, X[:, 3] > 0).get_support(indices=True)
    array([3])
    """

    step: float = 0.1
    importance: str = "gain"

    _parameter_checks: ClassVar[dict[str, Check]] = {
        **RankingSelector._parameter_checks,
        "step": check_count_or_fraction,
        "importance": one_of("gain", "split"),
    }

    def _rank(self, problem: Problem) -> Ranking:
        n_active = problem.values.shape[1]
        order = np.arange(n_active)
        scores = np.zeros(n_active)
        min_active = max(1, int(problem.forced.sum()))
        needs_refit = True
        while True:
            if needs_refit:
                active = order[:n_active]
                scores[active] = _importances(problem, active, self.importance)
                order[:n_active] = active[np.lexsort((-scores[active], ~problem.forced[active]))]
            n_dropped = int(self.step) if is_integer(self.step) else max(1, int(self.step * n_active))
            if n_active - n_dropped <= min_active:
                return by_order(order, scores)
            # If no tree used the dropped columns, a refit would grow the same trees again.
            needs_refit = bool(scores[order[n_active - n_dropped : n_active]].any())
            n_active -= n_dropped


def lightgbm_columns(problem: Problem, columns: np.ndarray) -> Any:
    """Return these columns in a form that LightGBM takes. The whole dense table is not copied."""
    is_whole_table = np.array_equal(columns, np.arange(problem.values.shape[1]))
    values = problem.values if is_whole_table else problem.values[:, columns]
    return sparse.csc_matrix(values) if sparse.issparse(values) else values


def fit_lightgbm(
    problem: Problem, values: Any, columns: np.ndarray, overrides: dict[str, Any] | None = None
) -> lightgbm.Booster | None:
    """Fit on `values`, which are these columns of the problem. None if no column can be split."""
    n = len(problem.target)
    labels, objective = _objective(problem)
    params = {
        # LightGBM's defaults wherever the rows allow them: on a small table they permit no split at all.
        "min_data_in_leaf": int(np.clip(n // 4, 1, 20)),
        "min_data_per_group": int(np.clip(n // 10, 1, 100)),
        "cat_smooth": float(np.clip(n / 30, 1, 10)),
        "seed": problem.seed,
        "num_threads": problem.threads,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
        **(overrides or {}),
    }
    categorical = problem.categorical[columns]
    # Sampled columns, which the overrides may ask for, depend on how the dataset was put together.
    n_groups = 1 if overrides or categorical.any() else _count_column_groups(values)
    dataset = _binned(values, labels, problem.weights, categorical, params, n_groups)
    if not any(dataset.feature_num_bin(column) for column in range(len(columns))):
        return None
    return lightgbm.train(params | objective, dataset, N_TREES, keep_training_booster=True)


def _count_column_groups(values: Any) -> int:
    """In how many groups of columns to bin the table, to save memory without changing the bins."""
    if sparse.issparse(values) or values.size <= MAX_BINNED_VALUES:
        return 1
    ordered = np.sort(values[:: 1 + len(values) // DOMINANCE_SAMPLE_ROWS], axis=0)
    span = max(1, int(MIN_DOMINANT_SHARE * len(ordered)))
    # LightGBM bundles a column that one value dominates with others, which it cannot do across groups.
    if (ordered[:-span] == ordered[span:]).any() or np.isnan(ordered[-span]).any():
        return 1
    return 1 + values.size // MAX_BINNED_VALUES


def _binned(
    values: Any,
    labels: np.ndarray,
    weights: np.ndarray | None,
    categorical: np.ndarray,
    params: dict[str, Any],
    n_groups: int,
) -> lightgbm.Dataset:
    """Return LightGBM's dataset, joined from those of `n_groups` groups of columns."""
    n_columns = len(categorical)
    width = -(-n_columns // n_groups)

    def bin_group(start: int) -> lightgbm.Dataset:
        group = slice(start, start + width)
        return lightgbm.Dataset(
            values if n_groups == 1 else values[:, group],
            labels,
            weight=weights,
            feature_name=[f"Column_{position}" for position in range(n_columns)[group]],
            categorical_feature=np.flatnonzero(categorical[group]).tolist(),
            params=params,
        ).construct()

    dataset = bin_group(0)
    for start in range(width, n_columns, width):
        with warnings.catch_warnings():  # They are about the raw values. The bins keep their types.
            warnings.filterwarnings("ignore", "Cannot add features from|Resetting categorical features")
            dataset.add_features_from(bin_group(start))
    return dataset


def _importances(problem: Problem, columns: np.ndarray, importance_type: str) -> np.ndarray:
    """Fit LightGBM on these columns, and return their importances."""
    booster = fit_lightgbm(problem, lightgbm_columns(problem, columns), columns)
    if booster is None:
        return np.zeros(len(columns))
    return booster.feature_importance(importance_type).astype(float)


def _objective(problem: Problem) -> tuple[np.ndarray, dict[str, Any]]:
    """Return LightGBM's labels, and the parameters that set its objective."""
    target = problem.target
    if target.task == "regression":
        return response(problem), {"objective": "regression"}
    if target.task == "classification":
        objective: dict[str, Any] = {"objective": "binary"}
        if target.n_classes > 2:
            objective = {"objective": "multiclass", "num_class": target.n_classes}
        totals = np.bincount(target.values, weights_of(problem))
        if totals[totals > 0].min() < MAX_RARE_SHARE * totals.sum():
            objective["max_delta_step"] = MAX_RARE_CLASS_STEP
        return target.values, objective
    cox = Cox(target, weights_of(problem))

    def gradient_and_hessian(log_hazards: np.ndarray, _: lightgbm.Dataset) -> tuple[np.ndarray, np.ndarray]:
        gradient, hessian = cox.derivatives(log_hazards)
        return cox.weights * gradient, cox.weights * hessian

    return cox.events, {"objective": gradient_and_hessian, "max_delta_step": MAX_COX_STEP}
