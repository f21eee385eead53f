import re

import numpy as np
import pandas as pd
import pytest

from lafs.data.dataset import Dataset
from lafs.data.target import Target
from lafs.validation.late_labels import check_late_labels

DAYS = np.arange(6000) // 50
AGE = DAYS.max() - DAYS


def check(rate, seed=0, label_delay=None):
    labels = (np.random.default_rng(seed).random(len(DAYS)) < rate).astype(int)
    target = Target("classification", labels, np.array(["kept", "lost"]))
    dataset = Dataset(pd.DataFrame({"x": DAYS}), target, "y", order=DAYS * 86_400.0, order_is_duration=True)
    return [finding.message for finding in check_late_labels(dataset, label_delay)]


@pytest.mark.parametrize("rate", [0.1, 0.3, 0.7])
@pytest.mark.parametrize("maturity", [np.minimum(AGE / 30, 1), AGE >= 30], ids=["ramp", "step"])
def test_late_outcomes_are_found_with_their_delay(rate, maturity):
    (message,) = check(rate * maturity)
    count, unit = re.search(r"label_delay to about (\d+)([dw])", message).groups()
    assert 22 <= int(count) * {"d": 1, "w": 7}[unit] <= 42
    assert "share of 'lost' falls" in message
    assert check(rate * maturity, label_delay="0") == []


def test_no_outcomes_for_far_longer_than_in_an_earlier_lull_are_found():
    has_lull = (DAYS >= 40) & (DAYS < 46)
    assert check(0.3 * ~has_lull * (AGE >= 20))
    assert not check(0.3 * ~has_lull * (AGE >= 3))


@pytest.mark.parametrize(
    "rate",
    [0.01, 0.3, 0.4 - DAYS / 900, 0.1 + DAYS / 400, 0.3 + 0.25 * np.cos(np.pi + AGE * np.pi / 15)],
    ids=["rare", "steady", "declining", "rising", "seasonal"],
)
def test_a_steady_drifting_or_seasonal_rate_is_no_alarm(rate):
    assert not any(check(rate, seed) for seed in range(10))
