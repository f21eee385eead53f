"""`half_life`: more weight on recent rows, as the user says or where that clearly wins a backtest."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..config.run import RunConfig
from ..data.dataset import Dataset
from ..data.spans import format_span, parse_span
from ..data.target import check_varies
from ..data.time_order import latest_time
from ..errors import InputError
from ..io.timing import span_length
from ..models.spec import ModelSpec, check_model, takes_weights
from .backtest import backtest_folds, latest_rows, measure_gain
from .metrics import ABSOLUTE_MARGIN, DEFAULT_METRICS, METRICS
from .probe import ProbeRows, fit_and_predict

_HALF_LIFE_SHARES = (0.15, 0.05, 0.015)  # of the time that the table covers
_TESTED_SHARE = 0.1
_MIN_TESTED_ROWS = 100
_MAX_PROBE_ROWS = 20_000
_MAX_PROBE_COLUMNS = 100
_MAX_HALVINGS = 7  # Older rows have under 1% of the weight together, and are left out.


def choose_half_life(config: RunConfig, dataset: Dataset) -> float | None:
    """The half-life for training on these rows, in the units of their order, or None for equal weights."""
    if config.half_life == "none":
        return None
    model = ModelSpec(config.model, config.model_params)
    if config.half_life != "auto":
        check_model(model, dataset, has_weights=True)
        return span_length(config.half_life, "--half-life", dataset)
    if dataset.order is None or not dataset.names or len(dataset) * _TESTED_SHARE < _MIN_TESTED_ROWS / 2:
        return None
    return _backtest(dataset) if takes_weights(model, dataset) else None


def with_recency(dataset: Dataset, half_life: float | None) -> Dataset:
    """The same rows, with weights that halve with each `half_life` of age."""
    if half_life is None:
        return dataset
    assert dataset.order is not None
    weights = recency_weights(dataset.order, half_life) * (1 if dataset.weights is None else dataset.weights)
    try:
        check_varies(dataset.target.take(weights > 0))
    except InputError:
        raise InputError(
            f"A half-life of {format_span(half_life, dataset.order_is_duration)} leaves only rows with one "
            "outcome to train on. Give a longer --half-life."
        ) from None
    return replace(dataset, weights=weights)


def describe_half_life(config: RunConfig, dataset: Dataset, half_life: float | None) -> list[str]:
    """A note, if the backtest chose a half-life."""
    if half_life is None or config.half_life != "auto":
        return []
    return [
        "Recent rows clearly predict the latest ones better than old rows do, so a row counts half for each "
        f"{format_span(half_life, dataset.order_is_duration)} of its age (--half-life overrides this)."
    ]


def recency_weights(order: np.ndarray, half_life: float, latest: float | None = None) -> np.ndarray:
    """(n,) weights that halve with each `half_life` before `latest`, by default these rows' latest time."""
    halvings = np.maximum((latest_time(order) if latest is None else latest) - order, 0) / half_life
    return np.where(halvings <= _MAX_HALVINGS, 0.5**halvings, 0)


def _backtest(dataset: Dataset) -> float | None:
    """Try ever shorter half-lives on the latest rows while they help, and take the best that clearly wins."""
    if len(dataset) > _MAX_PROBE_ROWS:
        dataset = dataset.take(np.random.default_rng(0).choice(len(dataset), _MAX_PROBE_ROWS, replace=False))
    order = dataset.order
    assert order is not None
    is_tested = latest_rows(order, max(_MIN_TESTED_ROWS, int(_TESTED_SHARE * len(dataset))))
    folds = backtest_folds(dataset, is_tested, starts=(0, 0.5))
    span = latest_time(order) - np.quantile(order, 0.01)
    if not folds or span <= 0:
        return None
    rows = ProbeRows.of(dataset, dataset.names)
    rows = rows.columns(_most_related_columns(rows, order))

    def predict(half_life: float) -> np.ndarray:
        predictions = np.full((len(dataset), dataset.target.n_classes or 1), np.nan).squeeze()
        for fold in folds:
            weights = rows.weights[fold.train] * recency_weights(order[fold.train], half_life)
            training = replace(rows.take(fold.train), weights=weights).take(np.flatnonzero(weights))
            predictions[fold.test] = fit_and_predict(training, rows.matrix[fold.test])
        return predictions

    metric = METRICS[DEFAULT_METRICS[dataset.target.task]]
    with_equal_weights = predict(np.inf)
    best, wins = 0.0, {}
    for share in _HALF_LIFE_SHARES:
        # As the note will write it.
        half_life = parse_span(format_span(float(f"{share * span:.2g}"), dataset.order_is_duration))[0]
        gain = measure_gain(dataset, metric, predict(half_life), with_equal_weights)
        if not gain.value + gain.error > best:
            break
        best = max(best, gain.value)
        if gain.low > 0 and gain.value > ABSOLUTE_MARGIN:
            wins[half_life] = gain.value
    return max(wins, key=wins.__getitem__, default=None)


def _most_related_columns(rows: ProbeRows, order: np.ndarray) -> list[int]:
    """Of a wide table, the columns that correlate most with the target, in all rows or in the latest."""
    if rows.matrix.shape[1] <= _MAX_PROBE_COLUMNS:
        return list(range(rows.matrix.shape[1]))
    target = rows.target
    outcome = target.values if target.event is None else target.event - target.values
    outcomes = pd.get_dummies(outcome).to_numpy(float) if target.n_classes else outcome[:, None]
    strengths = []
    for part in (slice(None), latest_rows(order, int(2 * _TESTED_SHARE * len(order)))):
        ranks = pd.DataFrame(rows.matrix[part]).rank(pct=True).fillna(0.5).to_numpy()
        products = (ranks - ranks.mean(axis=0)).T @ (outcomes[part] - outcomes[part].mean(axis=0))
        strengths.append(np.abs(products).max(axis=1) / np.sqrt(len(ranks)))
    return np.argsort(-np.max(strengths, axis=0))[:_MAX_PROBE_COLUMNS].tolist()
