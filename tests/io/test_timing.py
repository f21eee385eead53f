"""`gap`, `label_delay` and panels, from the settings to the folds."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from lafs.config.data import DataSettings
from lafs.config.loading import load_config
from lafs.data.digest import table_digest
from lafs.errors import InputError
from lafs.evaluation.splits import make_folds
from lafs.io.dataset import read_dataset
from lafs.models.inner_folds import InnerFolds
from lafs.pipeline.intake import propose_roles
from lafs.pipeline.table import StoredTable
from lafs.promotion.rows import TrainingRows

DAY = 86_400
START = pd.Timestamp("2025-01-06")


def read(frame, **settings):
    return read_dataset(DataSettings(data="frame", **{"target": "y", "order_by": "when"} | settings), frame)


def log(n_days=100, as_dates=True):
    rng = np.random.default_rng(0)
    day = rng.permutation(np.arange(5 * n_days) // 5)
    when = START + pd.to_timedelta(day, "D") if as_dates else day
    return pd.DataFrame({"x": rng.normal(size=len(day)), "when": when, "y": rng.integers(2, size=len(day))})


def panel(horizon, n_weeks=48, n_subjects=150):
    """The label is an event in the next `horizon` weeks or, for None, the same in every week."""
    rng = np.random.default_rng(0)
    who, week = np.divmod(np.arange(n_subjects * n_weeks), n_weeks)
    if horizon is None:
        y = rng.integers(2, size=n_subjects)[who]
    else:
        events = rng.random((n_subjects, n_weeks + horizon)) < 0.4 / horizon
        y = np.any([events[who, week + ahead] for ahead in range(horizon)], axis=0)
    when = START + pd.to_timedelta(7 * week, "D")
    return pd.DataFrame({"x": rng.normal(size=len(who)), "who": who, "when": when, "y": y})


@pytest.mark.parametrize(
    ("settings", "as_dates", "length"),
    [
        ({"gap": "2w"}, True, 14 * DAY),
        ({"gap": timedelta(days=9)}, True, 9 * DAY),
        ({"gap": 10}, False, 10),
        ({"gap": "5d", "label_delay": "20 days"}, True, 20 * DAY),
        ({"gap": 0}, True, 0),
    ],
)
def test_the_gap_lies_between_the_sides_of_every_split(settings, as_dates, length):
    dataset = read(log(as_dates=as_dates), **settings)
    folds = make_folds(dataset, 3, 1, 0)
    step = DAY if as_dates else 1
    for train, test in [*((fold.train, fold.test) for fold in folds), *InnerFolds.of(dataset, 0).splits(2)]:
        assert dataset.order[test].min() - dataset.order[train].max() == length + step
    assert len(folds[0].train) == pytest.approx(len(folds[0].test), abs=10)


def test_inner_folds_shorten_a_gap_that_their_rows_cannot_hold():
    dataset = read(log(), gap="80d")
    for train, validation in InnerFolds.of(dataset, 0).splits(3):
        assert len(train) > 100
        assert dataset.order[validation].min() - dataset.order[train].max() > 20 * DAY


def test_label_delay_leaves_out_the_latest_rows_even_beside_a_mistyped_year():
    frame = log()
    frame.loc[0, "when"] = pd.Timestamp("2205-01-01")
    dataset = read(frame, label_delay="20d")
    assert dataset.order.max() == (START + pd.Timedelta(days=79)).timestamp()
    assert f"Left out the {500 - len(dataset)} rows of the last 20d" in dataset.notes[-1]


@pytest.mark.parametrize(
    ("settings", "as_dates", "message"),
    [
        ({"gap": "3d", "order_by": None}, True, "--gap needs a time order"),
        ({"gap": 3}, True, "holds dates. Add a unit, as in 3d"),
        ({"label_delay": "3d"}, False, "holds numbers"),
        ({"label_delay": "30w"}, True, "covers only 99d, so no label is final"),
    ],
)
def test_a_span_that_does_not_fit_the_table_is_refused(settings, as_dates, message):
    with pytest.raises(InputError, match=message):
        read(log(as_dates=as_dates), **settings)


@pytest.mark.parametrize("span", ["3m", "-2d", "1y", "soon", "nan", True])
def test_an_unclear_span_is_refused(span):
    with pytest.raises(InputError, match=r"(?s)gap.*such as 12w"):
        load_config("rows.csv", {"gap": span})


@pytest.mark.parametrize("role", ["id", "group"])
@pytest.mark.parametrize("horizon", [1, 4, 10])
def test_a_panels_gap_is_as_long_as_its_labels_overlap(role, horizon):
    dataset = read(panel(horizon), **{role: "who"})
    assert dataset.is_panel
    # Training rows lie more than the gap back, so one week less than the horizon is enough.
    assert max(0, horizon - 2) <= dataset.gap / (7 * DAY) <= (horizon + 2 if horizon > 1 else 0)
    assert ("persists for about" in dataset.notes[-1]) == (horizon > 1)
    for fold in make_folds(dataset, 3, 1, 0):
        assert set(dataset.groups[fold.train]) == set(dataset.groups[fold.test])
    assert read(panel(horizon), **{role: "who"}, gap="1w").gap == 7 * DAY


def test_subjects_that_keep_their_label_are_tested_later_and_apart():
    dataset = read(panel(None), id="who")
    for fold in make_folds(dataset, 3, 1, 0):
        assert not set(dataset.groups[fold.train]) & set(dataset.groups[fold.test])
        assert dataset.order[fold.train].max() < dataset.order[fold.test].min()
        assert len(set(dataset.groups[fold.test])) == 50


def test_a_known_subjects_later_rows_are_new_to_the_champion():
    frame = panel(4)
    roles = {"id": "who", "group": "who", "order_by": "when"}
    is_later = (frame["when"] > START + pd.Timedelta(weeks=39)).to_numpy()
    trained = TrainingRows.of(read(frame[~is_later], id="who"), ["x"], roles)
    assert (trained.unseen(read(frame, id="who"), roles) == is_later).all()


def test_the_gap_reaches_the_workers_and_their_cache(tmp_path):
    dataset = read(panel(4), id="who")
    loaded = StoredTable.write(dataset, tmp_path).read()
    assert (loaded.gap, loaded.is_panel, loaded.order_is_duration) == (dataset.gap, True, True)
    assert table_digest(dataset) != table_digest(read(panel(4), id="who", gap=0))


def test_init_proposes_the_rows_time_their_subject_and_their_id(tmp_path):
    frame = panel(4, n_subjects=40).rename(columns={"who": "account_no"})
    frame["row_id"] = [f"R{row}" for row in range(len(frame))]
    frame["birth_date"] = START - pd.to_timedelta(9000 + 50 * frame["account_no"], "D")
    frame["opened"] = START - pd.to_timedelta(frame["account_no"], "D")
    frame["closed"] = (frame["when"] + pd.Timedelta(days=30)).where(frame["y"])
    frame.sample(frac=1, random_state=0).to_csv(tmp_path / "rows.csv", index=False)
    config = load_config(str(tmp_path / "rows.csv"), {"target": "y"})
    expected = {"order_by": "when", "group": "account_no", "id": "row_id"}
    assert propose_roles(config, read_dataset(config)) == expected
