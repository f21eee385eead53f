"""Labels that are not final yet: an outcome that is reported late counts as absent in the latest rows."""

import numpy as np

from ..data.dataset import Dataset
from ..data.spans import format_span, parse_span
from ..data.time_order import latest_time, periods_of
from .findings import LATE_LABELS, Finding

_N_PERIODS = 40
_MAX_FINAL_SHARE = 0.6  # of the usual rate
_MAX_SHARE_OF_LOWEST = 0.7
_MIN_USUAL_SHARE = 0.9
_MIN_Z = 4.0


def check_late_labels(dataset: Dataset, label_delay: str | None) -> list[Finding]:
    """A warning if a class falls away at the end of an ordered table. A delay of 0 says that none is late."""
    order, target = dataset.order, dataset.target
    told_delay = None if label_delay is None else parse_span(label_delay)[0]
    if order is None or target.classes is None or told_delay == 0:
        return []
    ages = np.maximum(latest_time(order) - order, 0)
    periods = np.unique(periods_of(ages, _N_PERIODS), return_inverse=True)[1]  # the latest first
    sizes = np.bincount(periods)
    for code in _outcome_classes(target.values[periods >= len(sizes) // 2], target.n_classes):
        is_outcome = target.values == code
        fall = _find_fall(np.bincount(periods, is_outcome), sizes)
        if fall is None:
            continue
        n_periods, final_rate, earlier_rate = fall
        period_ends = np.array([ages[periods == period].max() for period in range(len(sizes))])
        delay = _estimate_delay(ages, is_outcome, period_ends[n_periods - 1 : -len(sizes) // 4])
        suggestion = format_span((told_delay or 0) + delay, dataset.order_is_duration)
        message = (
            f"The latest labels may not be final: the share of {str(target.classes[code])!r} falls from "
            f"{earlier_rate:.1%} to {final_rate:.1%} at the end of the table. If outcomes are reported late, "
            f"set label_delay to about {suggestion}. If they are final, set it to 0."
        )
        return [Finding(LATE_LABELS, "warning", message)]
    return []


def _outcome_classes(earlier_labels: np.ndarray, n_classes: int) -> list[int]:
    """The classes that could be reported late: all but the commonest, and of two always the second."""
    commonest = np.bincount(earlier_labels, minlength=n_classes).argmax()
    return [code for code in range(n_classes) if code != commonest or (n_classes, code) == (2, 1)]


def _find_fall(counts: np.ndarray, sizes: np.ndarray) -> tuple[int, float, float] | None:
    """The fewest latest periods whose rate is clearly low, with that rate and the earlier one.

    No stretch before the fall may be nearly as low, since a season or a dip that has recovered is no sign.
    """
    half = len(sizes) // 2
    if not half:
        return None
    usual_rate = counts[half:].sum() / sizes[half:].sum()
    for length in range(1, half + 1):
        rates = np.convolve(counts, np.ones(length), "valid") / np.convolve(sizes, np.ones(length), "valid")
        error = np.sqrt(usual_rate * (1 - usual_rate) * (1 / sizes[:length].sum() + 1 / sizes[half:].sum()))
        if rates[0] < min(_MAX_FINAL_SHARE * usual_rate, usual_rate - _MIN_Z * error):
            before_fall = rates[np.argmax(rates >= _MIN_USUAL_SHARE * usual_rate) :]
            is_new = rates[0] < _MAX_SHARE_OF_LOWEST * before_fall.min() - error
            has_recovered = counts[0] / sizes[0] >= _MIN_USUAL_SHARE * usual_rate
            if is_new and not has_recovered:
                return length, float(rates[0]), float(usual_rate)
            if rates[0] > 0:  # A run with no outcome at all may yet prove longer than any earlier one.
                break
    return None


def _estimate_delay(ages: np.ndarray, is_outcome: np.ndarray, delays: np.ndarray) -> float:
    """Of the delays, the one at which a ramp or a step in the rows' age best explains the outcome."""
    fits = {}
    for delay in np.maximum(delays, ages[ages > 0].min()):
        maturities = np.minimum(ages / delay, 1), ages >= delay
        fits[float(delay)] = max(np.corrcoef(each, is_outcome)[0, 1] for each in maturities)
    return max(fits, key=fits.__getitem__)
