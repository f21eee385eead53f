"""XGBoost at its raw defaults, as in the paper's experiments and in models of format 1."""

from typing import Any

import numpy as np

from ..data.target import Target
from .encoding import Encoding, float32_rescaling
from .scorers import PaperScorer

MAX_CATEGORIES = 256
MAX_BINS = 64
TREES = 100


def fit_paper(
    matrix: np.ndarray,
    encoding: Encoding,
    target: Target,
    weights: np.ndarray | None,
    params: dict[str, Any],
    seed: int,
    threads: int,
) -> PaperScorer:
    """Fit one booster. `params` go to XGBoost as they are, apart from `n_estimators`."""
    import xgboost

    labels = target.values
    rescaling = (0.0, 0)
    objective: dict[str, Any]
    if target.event is not None:
        ranks = np.unique(target.values, return_inverse=True)[1] + 1.0  # Cox needs only their order.
        labels = np.where(target.event, ranks, -ranks)
        # Unbounded steps diverge on strong signals.
        objective = {"objective": "survival:cox", "max_delta_step": 1}
    elif target.task == "regression":
        if "objective" not in params:  # Another loss may depend on the response's level and scale.
            labels, rescaling = _rescaled_response(target.values)
        objective = {"objective": "reg:squarederror"}
    elif target.n_classes == 2:
        objective = {"objective": "binary:logistic"}
    else:
        objective = {"objective": "multi:softprob", "num_class": target.n_classes}
    options = {"max_bin": MAX_BINS, "seed": seed, "nthread": threads, **objective, **params}
    trees = int(options.pop("n_estimators", TREES))
    rows = xgboost.QuantileDMatrix(
        matrix,
        labels,
        weight=weights,
        feature_types=["c" if name in encoding.categories else "q" for name in encoding.names],
        enable_categorical=True,
        max_bin=int(options["max_bin"]),
        nthread=threads,
    )
    return PaperScorer(xgboost.train(options, rows, trees), target.task, rescaling)


def _rescaled_response(values: np.ndarray) -> tuple[np.ndarray, tuple[float, int]]:
    """Return the response as float32 can hold it, and the offset and binary exponent that were taken out."""
    offsets, exponents = float32_rescaling(values[:, None].astype(float))
    return np.ldexp(values - offsets[0], -exponents[0]), (float(offsets[0]), int(exponents[0]))
