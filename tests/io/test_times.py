"""Every kind of time keeps its value in a frame, in a file and in the rows that a model scores."""

from dataclasses import replace
from datetime import time, timedelta, timezone

import numpy as np
import pandas as pd
import pytest

from lafs.config.data import DataSettings
from lafs.errors import InputError
from lafs.io.dataset import read_dataset
from lafs.io.formats import arrow_csv

BERLIN = timezone(timedelta(hours=1))


def read_frame(column):
    return read_dataset(DataSettings(data="rows"), pd.DataFrame({"x": column, "target": [0, 1]}))


@pytest.mark.parametrize(
    ("texts", "seconds"),
    [
        (["09:30", "23:59"], [34_200, 86_340]),
        (["9:30 AM", "12:05 am", "12:05 p.m."], [34_200, 300, 43_500]),
        (["09:30", "09:30:01.25"], [34_200, 34_201.25]),
        (["00:30:00+01:00", "10:00:00-05", "10:00Z"], [84_600, 54_000, 36_000]),
        (["0 days 00:01:05", "-1 days +23:59:00", "2 days", "1 day, 0:00:01"], [65, -60, 172_800, 86_401]),
        (["36:00:00", "-0:00:30", "0"], [129_600, -30, 0]),
        (["P1DT0H0M1.5S", "PT2M", "-P1D"], [86_401.5, 120, -86_400]),
        (["1:02.5", "0:59.25"], [62.5, 59.25]),
    ],
)
def test_times_of_day_and_durations_are_seconds(read_column, texts, seconds):
    dataset = read_column(texts)
    assert dataset.features["x"].tolist() == seconds
    assert dataset.schema.units == {"x": "h:mm:ss"}


@pytest.mark.parametrize(
    "texts", [["09:00-12:00", "08:00-10:00"], ["16:9", "4:3"], ["4:13", "59:30", "1:02:03"], ["8", "8:30"]]
)
def test_what_only_resembles_a_time_stays_text(read_column, texts):
    assert read_column(texts).features["x"].tolist() == texts


@pytest.mark.parametrize(
    "texts",
    [
        ["10.2020", "01.2021"],
        ["10.2020", "1.2021"],
        ["10/2020", "1/2021"],
        ["10-2020", "01-2021"],
        ["2020/10", "2021/01"],
        ["2020M10", "2021M1"],
        ["2020Q4", "2021-Q1"],
        ["Q4 2020", "Q1/2021"],
        ["2020-W40-4", "2020-W53-5"],
        ["2020-10-01/2020-10-07", "2021-01-01/2021-01-07"],
    ],
)
@pytest.mark.parametrize("date_format", [None, "dmy"])
def test_a_period_is_its_start(read_column, texts, date_format):
    dataset = read_column(texts, order_by="x", keep="x", date_format=date_format)
    assert dataset.features["x"].tolist() == [pd.Timestamp("2020-10-01"), pd.Timestamp("2021-01-01")]
    assert dataset.order[0] < dataset.order[1]


def test_months_with_points_are_dates_in_a_large_file_and_rates_are_not(read, monkeypatch):
    monkeypatch.setattr(arrow_csv, "MIN_BYTES_TO_PARSE_NUMBERS", 0)
    features = read("month,rate,y\n" + "12.2020,1.2021,0\n" * 200 + "01.2021,1.1998,1\n").features
    assert features.iloc[-1].tolist() == [pd.Timestamp("2021-01-01"), 1.1998]


@pytest.mark.parametrize("names", ["2021Q1,2021Q2,2021Q3", "00:00,00:30,01:00", "01/2021,02/2021,03/2021"])
def test_times_above_numbers_are_names(read, names):
    assert read(f"{names},y\n5,1,7,0\n3,2,1,1\n4,4,9,0\n").names == names.split(",")


def test_times_in_the_first_row_make_no_header(read):
    assert len(read("0 days 00:01:00,9:30 AM,0\n0 days 00:02:00,9:45 AM,1\n0 days 00:03:00,9:50 AM,0\n")) == 3


def test_a_few_times_as_labels_stay_as_written(read):
    assert read("a,y\n1,09:30\n2,14:00\n3,09:30\n").target.classes.tolist() == ["09:30", "14:00"]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ([time(9, 30), time(0, 0, 1)], [34_200, 1]),
        ([time(9, 30, tzinfo=BERLIN), time(0, 30, tzinfo=BERLIN)], [30_600, 84_600]),
        (pd.to_timedelta([1, 3], "D"), [86_400, 259_200]),
        (pd.to_timedelta([-1.5, 90_000], "s"), [-1.5, 90_000]),
        (pd.period_range("2020", periods=2, freq="Y"), pd.to_datetime(["2020", "2021"])),
        (pd.period_range("2021Q1", periods=2, freq="Q-MAR"), pd.to_datetime(["2020-04", "2020-07"])),
        (pd.period_range("2021", periods=2, freq="Y-JUN"), pd.to_datetime(["2020-07", "2021-07"])),
        (pd.period_range("2024-01-01", periods=2, freq="W"), pd.to_datetime(["2024-01-01", "2024-01-08"])),
    ],
)
def test_a_model_of_a_frame_reads_its_saved_csv(read_again, save, column, expected):
    dataset = read_frame(column)
    assert dataset.features["x"].tolist() == list(expected)
    path = save(pd.DataFrame({"x": column, "other": "k"}).to_csv(index=False))
    assert read_again(dataset, path)["x"].tolist() == list(expected)


@pytest.mark.parametrize(
    ("column", "expected"),
    [(pd.to_timedelta([1, 3], "D"), [1, 3]), (pd.period_range("2020", periods=2, freq="Y"), [2020, 2021])],
)
def test_a_model_of_a_saved_csv_reads_the_frame(read, read_again, column, expected):
    frame = pd.DataFrame({"x": column, "y": [0, 1]})
    dataset = read(frame.to_csv(index=False))
    assert dataset.features["x"].tolist() == read_again(dataset, "rows", frame)["x"].tolist() == expected


def test_only_a_model_of_schema_version_1_reads_periods_as_counts(read, read_again, tmp_path):
    path = tmp_path / "new.parquet"
    pd.DataFrame({"x": pd.period_range("2020-01", periods=2, freq="M")}).to_parquet(path)
    dataset = read("x,y\n600,0\n601,1\n")
    with pytest.raises(InputError, match="column 'x'"):
        read_again(dataset, path)
    older = replace(dataset, schema=replace(dataset.schema, version=1))
    np.testing.assert_array_equal(read_again(older, path)["x"], [600, 601])


def ordered_by(read, stamps, **flags):
    rows = [f"{stamp},{at * 7 % 5}.5,{at % 2}" for at, stamp in enumerate(stamps)]
    return read("\n".join(["when,x,target", *rows]), order_by="when", **flags)


@pytest.mark.parametrize("pattern", ["%d%m%Y", "%m%Y", "%m.%Y"])
def test_an_order_of_dates_that_look_like_numbers_sorts_by_time_or_is_refused(read, pattern):
    days = pd.date_range("2020-01-13", periods=40, freq="31D")
    stamps = [stamp.lstrip("0") for stamp in days.strftime(pattern)]
    try:
        dataset = ordered_by(read, stamps)
    except InputError as error:
        assert "look like dates" in str(error)
        dataset = ordered_by(read, stamps, types={"when": "date"}, date_format=pattern)
    assert (np.diff(dataset.order) > 0).all()


@pytest.mark.parametrize("stamps", [range(1990, 2030), range(20210101, 20210131), range(0, 4000, 100)])
def test_numbers_that_sort_by_time_are_an_order(read, stamps):
    assert ordered_by(read, stamps).order.tolist() == list(stamps)


def test_a_gap_along_times_of_day_is_a_duration(read):
    assert ordered_by(read, [f"{hour}:30" for hour in range(24)], gap="2h").gap == 7200
