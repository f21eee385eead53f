from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from lafs import InputError
from lafs.data.target import parse_target

LABELS = ["b", "a", "b", "a"]


@pytest.mark.parametrize(
    "y",
    [
        LABELS,
        tuple(LABELS),
        np.array(LABELS)[:, None],
        pd.Series(LABELS, index=[9, 3, 3, 1]),
        pd.Categorical(LABELS, categories=["unused", "b", "a"]),
        pd.DataFrame({"y": LABELS}),
        pl.Series(LABELS),
        pl.DataFrame({"y": LABELS}),
    ],
)
def test_labels_in_any_container_get_sorted_codes(y):
    target = parse_target(y)
    assert (target.task, target.note) == ("classification", None)
    assert (target.values.tolist(), target.classes.tolist()) == ([1, 0, 1, 0], ["a", "b"])


@pytest.mark.parametrize(
    ("y", "task", "guessed"),
    [
        ([True, False, True], "classification", False),
        ([0.5, 1.5, 0.5], "classification", False),
        (pd.array([-1, 1, 1], "Int64"), "classification", False),
        (pd.Categorical(list(range(50)) * 2), "classification", False),
        ([1, 2, 3] * 5, "classification", True),
        ([1.0, 2.0, 3.0] * 5, "classification", True),
        (list(range(60)) * 10, "regression", True),
        ([3, 10, 4, 8], "regression", True),
        (range(500), "regression", False),
        ([Decimal("0.5"), Decimal("1.5"), Decimal(2)], "regression", False),
    ],
)
def test_auto_says_what_it_chose_when_it_had_to_guess(y, task, guessed):
    target = parse_target(y)
    assert target.task == task
    assert (f"taken to be {task}" in target.note) if guessed else target.note is None


def test_a_named_task_is_obeyed_without_a_note():
    target = parse_target([1, 2, 3] * 5, "regression")
    assert (target.task, target.note, target.values.dtype) == ("regression", None, float)
    assert parse_target(range(200), "classification").n_classes == 200


@pytest.mark.parametrize(
    "y",
    [
        pd.DataFrame({"event": [1, 0], "time": [3, 5]}, index=[7, 2]),
        pd.DataFrame({"time": pd.to_timedelta([3, 5], "s"), "event": [True, False]}),
        pl.DataFrame({"time": [3.0, 5.0], "event": [True, False]}),
        np.array([(True, 3), (False, 5)], dtype=[("died", bool), ("days", float)]),
    ],
)
def test_survival_targets_survive_a_round_trip(y):
    target = parse_target(parse_target(y).as_y(), "survival")
    assert (target.values.tolist(), target.event.tolist()) == ([3, 5], [True, False])


@pytest.mark.parametrize(
    ("y", "task", "message"),
    [
        ([0, 1], "regresion", "Did you mean 'regression'"),
        (None, "auto", "y is None"),
        ("target", "auto", "one value for each row"),
        ([1], "auto", "at least 2 rows"),
        ([1, 1, 1], "auto", "only 1 class"),
        ([2.5, 2.5], "regression", "only 1 value"),
        (["a", None, "b"], "auto", "missing .* in 1 row"),
        ([0, 1, np.inf], "auto", "infinity"),
        (["a", 1, "a"], "auto", "mixes text"),
        (["a", "b", "c"], "auto", "different label in every row"),
        (["a", "b", "a"], "regression", "must hold numbers"),
        (pd.date_range("2020", periods=3), "auto", "dates"),
        (pd.date_range("2020", periods=3), "regression", "dates"),
        ([1j, 2j, 1j], "regression", "Complex"),
        (np.eye(3), "auto", "3 column"),
        ([1.0, 2.0], "survival", "'time' and 'event'"),
        ({"time": [1, 2], "event": [1, 0]}, "regression", "Set the task to survival"),
        ({"time": [-1, 2], "event": [1, 0]}, "auto", "negative"),
        ({"time": [1, 2], "event": [1, 2]}, "auto", "must be 1"),
        ({"time": [1, 2], "event": [0, 0]}, "auto", "every row is censored"),
    ],
)
def test_a_bad_target_is_refused_with_its_cause(y, task, message):
    with pytest.raises(InputError, match=message):
        parse_target(y, task)
