"""XGBoost and LightGBM behind one interface: a booster that grows a few trees at a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .losses import Loss
from .objectives import Derivatives
from .tree_settings import TreeSettings

TAIL_RATIO = 0.75  # Each bin of a tail has this share of the rows of the one before.
MIN_TAIL_ROWS = 3
MAX_SAMPLE_ROWS = 200_000


@dataclass(frozen=True)
class Rows:
    matrix: np.ndarray
    loss: Loss
    start: np.ndarray  # (n, outputs) margins
    derivatives: Derivatives | None  # None for those of the library's objective

    @property
    def objective(self) -> Any:
        """The custom objective, in the form that both libraries take."""
        derivatives = self.derivatives
        return None if derivatives is None else lambda margins, _: derivatives(self.loss, margins)


def bin_edges(matrix: np.ndarray, bins: int) -> np.ndarray:
    """Return (edges, d) where trees may split each column: at its quantiles, and more finely in its tails.

    The columns are padded with NaN.
    """
    sample = matrix[:: 1 + len(matrix) // MAX_SAMPLE_ROWS]
    tail = TAIL_RATIO ** np.arange(1, 40) * 2 / bins
    tail = tail[tail * len(sample) >= MIN_TAIL_ROWS]
    levels = np.sort(np.concatenate([np.linspace(0, 1, bins + 1), tail, 1 - tail]))
    edges = np.full((len(levels) + 1, matrix.shape[1]), np.nan, dtype=np.float32)
    for position, column in enumerate(sample.T):
        values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        if len(values) > len(levels):
            # A frequent value, such as zero, needs one bin and must not use up the others.
            cumulative = np.minimum(counts, len(sample) // bins + 1).cumsum()
            values = values[np.unique(np.searchsorted(cumulative, levels * cumulative[-1]))]
        edges[: len(values), position] = values
    return edges


class XGBoostGrower:
    @staticmethod
    def defaults(settings: TreeSettings, loss: Loss, seed: int, threads: int) -> dict[str, Any]:
        params: dict[str, Any] = {
            "learning_rate": settings.rate,
            "max_depth": settings.depth,
            "subsample": settings.row_share,
            "colsample_bynode": settings.column_share,
            "min_child_weight": settings.min_leaf_curvature,
            "reg_lambda": settings.l2,
            "max_delta_step": settings.max_step,
            "random_state": seed,
            "n_jobs": threads,
        }
        if loss.outputs > 1:
            return params | {"objective": "multi:softprob", "num_class": loss.outputs}
        return params | {"objective": "binary:logistic" if loss.target.n_classes else "reg:squarederror"}

    def __init__(self, params: dict[str, Any], edges: np.ndarray, train: Rows, validation: Rows | None):
        import xgboost

        options: dict[str, Any] = {"max_bin": len(edges) + 1, "nthread": params["n_jobs"]}
        bins = xgboost.QuantileDMatrix(edges, **options)
        self._outputs = train.loss.outputs
        self._objective = train.objective
        self._train = xgboost.QuantileDMatrix(train.matrix, ref=bins, **self._fields(train), **options)
        cached: list[xgboost.DMatrix] = [self._train]
        if validation is not None:
            fields = self._fields(validation)
            self._validation = xgboost.DMatrix(validation.matrix, nthread=params["n_jobs"], **fields)
            cached.append(self._validation)
        self._booster = xgboost.Booster(params | {"max_bin": options["max_bin"]}, cached)
        self._rounds = 0

    @staticmethod
    def _fields(rows: Rows) -> dict[str, Any]:
        return {"label": rows.loss.target.values, "weight": rows.loss.weights, "base_margin": rows.start}

    def grow(self, rounds: int) -> None:
        for _ in range(rounds):
            self._booster.update(self._train, self._rounds, self._objective)
            self._rounds += 1

    def validation_margins(self) -> np.ndarray:
        margins = self._booster.predict(self._validation, output_margin=True, validate_features=False)
        return margins.reshape(-1, self._outputs).astype(float)

    def booster(self, rounds: int) -> Any:
        return self._booster[:rounds]


class LightGBMGrower:
    @staticmethod
    def defaults(settings: TreeSettings, loss: Loss, seed: int, threads: int) -> dict[str, Any]:
        params: dict[str, Any] = {
            "learning_rate": settings.rate,
            "num_leaves": 2**settings.depth * 3 // 4,
            "bagging_fraction": settings.row_share,
            "bagging_freq": 1,
            "feature_fraction_bynode": settings.column_share,
            "min_data_in_leaf": 1,
            "min_sum_hessian_in_leaf": settings.min_leaf_curvature,
            "lambda_l2": settings.l2,
            "max_delta_step": settings.max_step,
            "seed": seed,
            "num_threads": threads,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }
        if loss.outputs > 1:
            return params | {"objective": "multiclass", "num_class": loss.outputs}
        return params | {"objective": "binary" if loss.target.n_classes else "regression"}

    def __init__(self, params: dict[str, Any], edges: np.ndarray, train: Rows, validation: Rows | None):
        import lightgbm

        params = params | {"max_bin": len(edges) + 2, "min_data_in_bin": 1, "feature_pre_filter": False}
        # A column of one value would get no bins, and LightGBM refuses a table of only such columns.
        edges = np.vstack([edges, np.zeros_like(edges[:1]), np.ones_like(edges[:1])])
        # A share of one row would be none, and GOSS draws its own rows.
        if len(train.matrix) == 1 or "goss" in (params.get("boosting"), params.get("data_sample_strategy")):
            params["bagging_freq"] = 0
        if train.derivatives is not None:
            params["objective"] = "none"
        bins = lightgbm.Dataset(edges, params=params)

        start = train.start.ravel(order="F") if train.start.any() else None  # A forest refuses any.
        fields: dict[str, Any] = {"weight": train.loss.weights, "init_score": start, "params": params}
        rows = lightgbm.Dataset(train.matrix, train.loss.target.values, reference=bins, **fields)
        self._outputs = train.loss.outputs
        self._objective = train.objective
        self._booster = lightgbm.Booster(params, rows)
        if validation is not None:
            self._validation = validation.matrix
            self._margins = validation.start
        self._predicted_rounds = 0

    def grow(self, rounds: int) -> None:
        for _ in range(rounds):
            self._booster.update(fobj=self._objective)

    def validation_margins(self) -> np.ndarray:
        rounds = self._booster.current_iteration()
        if rounds > self._predicted_rounds:
            added = self._booster.predict(
                self._validation, start_iteration=self._predicted_rounds, raw_score=True, num_threads=1
            )
            self._margins = self._margins + np.reshape(added, (-1, self._outputs))
            self._predicted_rounds = rounds
        return np.asarray(self._margins)

    def booster(self, rounds: int) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=self._booster.model_to_string(num_iteration=rounds))


Grower = XGBoostGrower | LightGBMGrower
GROWERS: dict[str, type[Grower]] = {"xgboost": XGBoostGrower, "lightgbm": LightGBMGrower}
