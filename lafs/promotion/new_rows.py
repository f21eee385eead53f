"""The gate's second question: are the new rows usable? Only defects count, and drift is none."""

import numpy as np
import pandas as pd
from scipy.stats import poisson, rankdata

from ..config.run import RunConfig
from ..data.dataset import Dataset
from ..data.spans import parse_span
from ..data.target import Target
from ..data.values import as_text
from ..evaluation.backtest import CLEAR_Z, bootstrap_on_rows, standard_error
from ..evaluation.formulas import Scorer
from ..evaluation.metrics import DEFAULT_METRICS, METRICS, Metric
from ..evaluation.probe import (
    ProbeRows,
    cross_predict,
    fit_and_predict,
    probe_sample,
    random_folds,
    with_exposures,
)
from ..models.encoding import Encoding
from ..monitoring.defects import describe_defect, find_defects
from ..monitoring.stretches import profile_in_order
from .champion import Champion
from .past_rows import MIN_ROWS, remembered_target

MIN_NEW_ROWS = MIN_ROWS // 2
_MIN_OUTCOME_SHARE = 0.5  # of the outcomes that are expected
_MIN_STRETCH_SHARE = 0.2  # A shorter stretch is rare in outcomes by chance.
_FALSE_ALARM_RATE = 1e-4
_MIN_AGREEMENT_SHARE = 0.6  # of the recorded agreement
_MAX_GAP_CLOSED = 1 / 3  # from the recorded agreement to a perfect one, by a single column
_MAX_PROBE_COLUMNS = 200


def find_unusable(
    config: RunConfig, dataset: Dataset, is_new: np.ndarray, champion: Champion, features: list[str]
) -> list[str]:
    """A sentence for each defect in the new rows. `features` are the champion's and the new version's."""
    positions = np.flatnonzero(is_new)
    new = probe_sample(dataset, positions)
    predictions = champion.predict(new)
    problems = []
    if predictions is not None:
        rows = dataset.features.loc[is_new, champion.record.features]
        defects = find_defects(champion.predictor, champion.profiles, rows, may_be_segment=False)
        problems = [defect.message for defect in defects]
    old = dataset.take(np.flatnonzero(~is_new))
    problem = describe_response(old, new, champion) or describe_rare_outcomes(
        config, old, new, champion, predictions
    )
    if not problems and not problem:  # Either would explain a change in what can be predicted.
        problem = _describe_predictability(old, new, champion, predictions, features)
    problems += [problem] if problem else []
    return [f"The {len(positions):,} new rows are not usable.", *problems] if problems else []


def _old_target(old: Dataset, champion: Champion) -> Target | None:
    """The labels of the champion's rows, in time order."""
    if champion.past.summary is not None:
        return remembered_target(champion.past.summary, old.target)
    return old.target if len(old) >= MIN_ROWS else None


def describe_response(old: Dataset, new: Dataset, champion: Champion) -> str | None:
    """A response or a survival time that is dead or in another unit."""
    target = old.target if len(old) >= MIN_ROWS else _old_target(old, champion)
    if target is None or target.classes is not None:
        return None
    profile = profile_in_order(
        pd.DataFrame({"y": target.values}), old.order if len(old) >= MIN_ROWS else None
    )["y"]
    if target.event is not None and np.median(new.target.values) < np.median(target.values):
        return None  # New rows have not been followed for long. Too short a unit shows in their events.
    defect = describe_defect(profile, pd.Series(new.target.values), may_be_segment=False)
    return defect and f"The target {new.target_name!r} {defect}"


def describe_rare_outcomes(
    config: RunConfig, old: Dataset, new: Dataset, champion: Champion, predictions: np.ndarray | None
) -> str | None:
    """A class, or the events, far rarer than the champion expects and than in any stretch of its rows."""
    target, old_target = new.target, _old_target(old, champion)
    if old_target is None or (config.label_delay is not None and not parse_span(config.label_delay)[0]):
        return None
    counts: dict[str, tuple[float, float]] = {}  # seen and expected
    if target.event is not None:
        counts["events"] = target.event.sum(), with_exposures(target, old_target).values.sum()
    elif target.classes is not None and old_target.classes is not None:
        codes = {as_text(label): code for code, label in enumerate(target.classes)}
        length = int(
            len(old_target) * np.clip(len(target) / new.rate / champion.record.rows, _MIN_STRETCH_SHARE, 1)
        )
        for old_code, label in enumerate(map(as_text, old_target.classes)):
            share = pd.Series(old_target.values == old_code).rolling(length).mean().min()
            if predictions is not None and label in codes:
                share = min(share, predictions[:, codes[label]].mean())
            counts[f"rows of the class {label!r}"] = (
                np.sum(target.values == codes.get(label)),
                share * len(target),
            )
    for subject, (seen, expected) in counts.items():
        if seen < _MIN_OUTCOME_SHARE * expected and poisson.cdf(seen, expected) < _FALSE_ALARM_RATE:
            return (
                f"Their labels seem absent or not final: {len(target):,} of them have {seen:,} {subject}, "
                f"where at least {expected:,.0f} are expected. If outcomes come late, set label_delay."
            )
    return None


def _describe_predictability(
    old: Dataset, new: Dataset, champion: Champion, predictions: np.ndarray | None, features: list[str]
) -> str | None:
    """Labels that are inverted, that the features do not predict, or that one column suddenly gives away."""
    task = new.target.task
    recorded = [each.record.scores.get(DEFAULT_METRICS[task]) or 0.0 for each in champion.references]
    usual = np.sqrt(max(0, *recorded)) if task == "regression" else max(0, 2 * max(recorded) - 1)

    def agreement(predictions: np.ndarray) -> tuple[float, float]:
        (value,), resampled = bootstrap_on_rows(new, np.arange(len(new)), _AGREEMENT, [predictions])
        return value, CLEAR_Z * standard_error(resampled[:, 0])

    def by_probe(names: list[str]) -> tuple[float, float]:
        rows = ProbeRows.of(new, names)
        folds = random_folds(new)
        return agreement(cross_predict(rows, folds, rows.matrix, folds))

    def by_old_probe(names: list[str]) -> float:
        earlier = probe_sample(old)
        matrix = Encoding.learn(earlier.features[names]).encode(new.features)
        return agreement(fit_and_predict(ProbeRows.of(earlier, names), matrix))[0]

    def is_leak(names: list[str]) -> bool:
        return np.subtract(*by_probe(names)) > usual + _MAX_GAP_CLOSED * (1 - usual)

    if predictions is not None:
        value, doubt = agreement(predictions)
        if value + doubt < 0 and value < -_MIN_AGREEMENT_SHARE * usual:
            return "The champion ranks them backwards, so their labels may be inverted."
        needed = _MIN_AGREEMENT_SHARE * usual
        if value + doubt < needed and np.subtract(*by_probe(features)) < needed:
            others = [name for name in new.names if name not in features][:_MAX_PROBE_COLUMNS]
            fall = f"(a rank correlation of {value:z.2f}, against {usual:.2f})"
            # After a real shift, what the other columns meant in the old rows fails too.
            if others and len(old) >= MIN_ROWS and by_old_probe(others) >= needed:
                return (
                    f"The features no longer predict their labels {fall}, though other columns do as before. "
                    "Check that the features are joined to the right rows."
                )
            if np.subtract(*by_probe([*features, *others])) < needed:
                return (
                    f"Neither the champion nor a new model can predict their labels as before {fall}. "
                    "Check that the labels are joined to the right rows."
                )
    if usual and is_leak(features) and (leak := next((name for name in features if is_leak([name])), None)):
        return (
            f"In them, {leak!r} alone predicts the target far better than all features did, so it may leak."
        )
    return None


def _rank_agreement(target: Target, predictions: np.ndarray) -> Scorer:
    """From -1 to 1: Somers' D, or Spearman's correlation with a response."""
    if target.task != "regression":
        concordance = METRICS[DEFAULT_METRICS[target.task]].make_scorer(target, predictions)
        return lambda weights: 2 * concordance(weights) - 1
    ranks = [rankdata(each) - (len(each) + 1) / 2 for each in (target.values, predictions)]

    def correlation(weights: np.ndarray) -> np.ndarray:
        products = [weights @ (ranks[i] * ranks[j]) for i, j in ((0, 1), (0, 0), (1, 1))]
        return products[0] / np.maximum(np.sqrt(products[1] * products[2]), np.finfo(float).tiny)

    return correlation


_AGREEMENT = Metric("agreement", "rank correlation", "regression", _rank_agreement)
