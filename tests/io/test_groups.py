"""Rows that belong together are grouped unasked, and ordinary categories are not."""

import numpy as np
import pandas as pd
import pytest

from lafs.config.data import DataSettings
from lafs.evaluation.splits import make_folds
from lafs.io.dataset import read_dataset
from lafs.models.inner_folds import InnerFolds

N_SUBJECTS = 80
WHO = np.random.default_rng(0).permutation(np.repeat(np.arange(N_SUBJECTS), 6))


def read(frame, **settings):
    return read_dataset(DataSettings(data="frame", target="y", **settings), frame)


def visits(alike=True, seed=0):
    """Each subject has one label and, if `alike`, nearly the same values in all its rows."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(len(WHO), 4))
    if alike:
        values = rng.normal(size=(N_SUBJECTS, 4))[WHO] + 0.1 * values
    return pd.DataFrame(values).add_prefix("x").assign(y=rng.integers(2, size=N_SUBJECTS)[WHO])


def has_groups(dataset, expected):
    return dataset.groups is not None and (pd.factorize(dataset.groups)[0] == pd.factorize(expected)[0]).all()


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("ref", {"id": "ref"}),
        ("CustomerID", {}),
        ("patient", {}),
        ("policy_id", {}),
        ("user_id", {"drop": ["user_id"]}),
        ("c7", {}),
    ],
)
@pytest.mark.parametrize("alike", [True, False])
def test_a_subject_is_on_one_side_of_every_outer_and_inner_split(name, settings, alike):
    dataset = read(visits(alike).assign(**{name: [f"K{each}" for each in WHO]}), **settings)
    assert has_groups(dataset, WHO)
    assert name not in dataset.names
    assert f"Took {name!r} for the rows' subject, with 80 values in 480 rows" in " ".join(dataset.notes)
    assert settings or f"Left out as the rows' subject: {name!r}" in dataset.notes[-1]
    outer = [(fold.train, fold.test) for fold in make_folds(dataset, 5, 1, 0)]
    for train, test in [*outer, *InnerFolds.of(dataset, 0).splits(3)]:
        assert not set(WHO[train]) & set(WHO[test])


def test_an_unnamed_number_that_marks_subjects_groups_them_and_stays_a_feature():
    income = np.random.default_rng(1).uniform(2e4, 9e4, N_SUBJECTS).round(2)[WHO]
    dataset = read(visits(alike=False).assign(income=income))
    assert has_groups(dataset, WHO)
    assert "income" in dataset.names


def test_alike_rows_mark_a_subject_whose_label_varies():
    frame = visits().assign(ref=WHO * 37 % 101, y=np.random.default_rng(1).integers(2, size=len(WHO)))
    assert has_groups(read(frame), WHO)


def test_the_prefix_of_a_row_id_marks_subjects_in_a_file_that_is_sorted_by_its_label():
    frame = visits().assign(sample_id=[f"{who}_{row}" for row, who in enumerate(WHO)], who=WHO)
    frame = frame.sort_values(["y", "who"])
    dataset = read(frame.drop(columns="who"))
    assert has_groups(dataset, frame["who"])
    assert dataset.proposed == {"id": "sample_id", "group": "sample_id:prefix"}


def test_guests_and_rows_without_a_subject_stand_alone():
    key = np.where(WHO < 25, "guest", np.where(WHO < 30, None, WHO.astype(str)))
    dataset = read(visits().assign(customer_id=key))
    assert has_groups(dataset, np.where(WHO < 30, -1 - np.arange(len(WHO)), WHO))


def test_an_id_with_a_few_repeats_does_not_hide_the_subject():
    order_number = np.arange(len(WHO))
    order_number[np.flatnonzero(WHO == 3)] = 10_000
    assert has_groups(read(visits().assign(order=order_number, customer=WHO), id="order"), WHO)


@pytest.mark.parametrize("settings", [{"group": "none"}, {"group": False}, {"keep": ["customer_id"]}])
def test_the_inference_can_be_turned_off(settings):
    dataset = read(visits().assign(customer_id=[f"K{each}" for each in WHO]), **settings)
    assert dataset.groups is None
    assert "customer_id" in dataset.names


def test_a_named_group_overrides_the_inference():
    assert has_groups(read(visits().assign(customer_id=WHO, ward=WHO // 8), group="ward"), WHO // 8)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_categories_and_measurements_stay_features_whatever_they_tell(seed, task):
    rng = np.random.default_rng(seed)
    area, product, age = rng.integers(150, size=(3, 2000))
    price = rng.lognormal(size=150).round()
    frame = pd.DataFrame(
        {
            "zip": [f"0{each:04}" for each in area],
            "c2": [f"A{each}" for each in area],
            "product_id": product,
            "list_price": price[product],
            "age": age,
            "x": rng.normal(size=2000),
        }
    )
    for signal in (age / 40, 1.5 * rng.normal(size=150)[area] + frame["x"] + rng.normal(size=2000)):
        y = signal if task == "regression" else signal > np.median(signal)
        dataset = read(frame.assign(y=y), task=task)
        assert dataset.groups is None
        assert dataset.names == frame.columns.tolist()


@pytest.mark.parametrize("stamp", ["loaded", "batch", "line"])
@pytest.mark.parametrize("share", [0.2, 1])
def test_rows_that_were_loaded_again_stay_with_their_originals(stamp, share):
    rng = np.random.default_rng(0)
    once = (
        pd.DataFrame(rng.normal(size=(200, 4)).round(1)).add_prefix("x").assign(y=rng.integers(2, size=200))
    )
    original = np.r_[:200, : int(share * 200)]
    load = np.arange(len(original)) // 200
    stamps = {
        "loaded": pd.Timestamp("2025-03-01") + pd.to_timedelta(load, "D"),
        "batch": np.array(["monday", "tuesday"])[load],
        "line": 7 + 3 * np.arange(len(original)),
    }
    dataset = read(once.iloc[original].assign(**{stamp: stamps[stamp]}))
    assert has_groups(dataset, original)
    assert f"copy an earlier one but for {stamp!r}" in dataset.notes[-1]


def test_rows_that_are_equal_by_chance_are_no_copies():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(3, size=(600, 4))).add_prefix("x")
    frame = frame.assign(day=pd.date_range("2025-01-01", periods=600), y=frame["x0"] > 0)
    assert read(frame).groups is None
