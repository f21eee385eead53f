"""Selection by LightGBM's importances: from one fit, or by recursive elimination."""

from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np
from scipy import sparse

from ..data.problem import Problem, Ranking
from ..data.responses import Cox, response, weights_of
from ..errors import check_choice
from .arguments import check_count, check_range, is_whole
from .base import RankingSelector, by_order, by_score

TREES = 100


class GainSelector(RankingSelector):
    """Ranks the columns by their gain in one LightGBM fit."""

    def _rank(self, problem: Problem) -> Ranking:
        return by_score(_importances(problem, np.arange(problem.values.shape[1]), "gain"))


@dataclass(eq=False, repr=False, kw_only=True)
class RFESelector(RankingSelector):
    """Refits LightGBM and drops the least important columns, down to one.

    `step` is the share of the remaining columns to drop each time, or their number if it is a whole number.
    `importance` is "gain" or "split". `RankingSelector` describes the other parameters.
    """

    step: float = 0.1
    importance: str = "gain"

    def _rank(self, problem: Problem) -> Ranking:
        check_choice("importance", self.importance, ("gain", "split"))
        if is_whole(self.step):
            check_count("step", self.step)
        else:
            check_range("step", self.step, 0, 1)
        active = len(problem.forced)
        order, scores = np.arange(active), np.zeros(active)
        last, model_changed = max(1, int(problem.forced.sum())), True
        while True:
            if model_changed:
                columns = order[:active]
                scores[columns] = _importances(problem, columns, self.importance)
                order[:active] = columns[np.lexsort((-scores[columns], ~problem.forced[columns]))]
            dropped = int(self.step) if is_whole(self.step) else max(1, int(self.step * active))
            if active - dropped <= last:
                return by_order(order, scores)
            # Without columns that no tree used, a refit would only grow the same trees again.
            model_changed = bool(scores[order[active - dropped : active]].any())
            active -= dropped


def _importances(problem: Problem, columns: np.ndarray, kind: str) -> np.ndarray:
    n, d = problem.values.shape
    values = problem.values if np.array_equal(columns, np.arange(d)) else problem.values[:, columns]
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
    }
    rows = lightgbm.Dataset(
        sparse.csc_matrix(values) if sparse.issparse(values) else values,
        labels,
        weight=problem.weights,
        categorical_feature=np.flatnonzero(problem.categorical[columns]).tolist(),
        params=params,
    ).construct()
    if not any(rows.feature_num_bin(column) for column in range(len(columns))):
        return np.zeros(len(columns))
    booster = lightgbm.train(params | objective, rows, TREES, keep_training_booster=True)
    return booster.feature_importance(kind).astype(float)


def _objective(problem: Problem) -> tuple[np.ndarray, dict[str, Any]]:
    target = problem.target
    if target.task == "regression":
        return response(problem), {"objective": "regression"}
    if target.n_classes == 2:
        return target.values, {"objective": "binary"}
    if target.task == "classification":
        return target.values, {"objective": "multiclass", "num_class": target.n_classes}
    cox = Cox(target, weights_of(problem))

    def gradient_and_curvature(risks: np.ndarray, _: lightgbm.Dataset) -> tuple[np.ndarray, np.ndarray]:
        expected = cox.expected_events(risks)
        return cox.weights * (expected - cox.events), cox.weights * expected

    return cox.events, {"objective": gradient_and_curvature, "max_delta_step": 2.0}
