"""Dates that do not fit in nanoseconds, such as 9999-12-31 for "no end"."""

import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lafs.config.data import DataSettings
from lafs.data.dates import parse_dates
from lafs.io.dataset import read_dataset
from lafs.validation.profile import profile_columns

DATES = [datetime(9999, 12, 31), datetime(1, 1, 1), datetime(2024, 1, 15)]
LABELS = [0, 1, 0]


@pytest.mark.parametrize(
    ("form", "date_format"),
    [
        ("{0.year:04}-{0:%m-%d}", None),
        ("{0.year:04}-{0:%m-%d} 00:00:00.0000000", None),
        ("{0.year:04}-{0:%m-%d}T01:00:00+01:00", None),
        ("{0:%d.%m}.{0.year:04}", "dmy"),
        ("{0:%m/%d}/{0.year:04} 12:00:00 AM", "mdy"),
        ("{0:%a, %d %b} {0.year:04} 01:00 +0100", None),
        ("{0:%d%m}{0.year:04}", "%d%m%Y"),
    ],
)
def test_a_text_of_any_year_is_its_date(form, date_format):
    days = np.random.default_rng(0).integers((DATES[0] - DATES[1]).days, size=100).tolist()
    dates = [*DATES, datetime(2400, 2, 29), *(DATES[1] + timedelta(day) for day in days)]
    assert parse_dates([form.format(date) for date in dates], date_format).tolist() == dates


def test_a_far_leap_day_must_exist():
    assert parse_dates(["2300-02-29", "9999-02-29"], None).isna().all()


@pytest.mark.parametrize(
    "column",
    [
        pd.Series(DATES, dtype=object),
        [date.date() for date in DATES],
        np.array(DATES, "datetime64[s]"),
        pd.PeriodIndex.from_ordinals(np.array(DATES, "datetime64[D]").astype(int), freq="D"),
        [DATES[0], DATES[1].date(), "15 Jan 2024"],
    ],
)
def test_frames_and_their_profile(column):
    dataset = read_dataset(DataSettings(data="frame"), pd.DataFrame({"until": column, "y": LABELS}))
    assert dataset.features["until"].tolist() == DATES
    assert profile_columns(dataset).loc[0, ["min", "max"]].tolist() == [-62135596800, 253402214400]


def test_sparks_parquet_a_workbook_and_a_query(tmp_path):
    def dates(data, **flags):
        return read_dataset(DataSettings(data=data, **flags)).features["until"].tolist()

    table = pa.table({"until": DATES, "y": LABELS})
    pq.write_table(table, tmp_path / "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert dates(tmp_path / "t.parquet") == DATES

    book = openpyxl.Workbook()
    for row in [("until", "y"), (DATES[0], 0), ("0001-01-01", 1), (DATES[2], 0)]:  # Excel starts in 1900.
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert dates(tmp_path / "t.xlsx") == DATES

    with closing(sqlite3.connect(tmp_path / "t.db")) as connection:
        pd.DataFrame({"until": list(map(str, DATES)), "y": LABELS}).to_sql("t", connection, index=False)
    assert dates(f"sqlite:///{tmp_path}/t.db", query="SELECT * FROM t") == DATES
