"""Random typed tables in every format, whole and in parts, read back as the values that were written."""

import datetime as dt
import json
import os
import sqlite3
from contextlib import closing
from dataclasses import replace
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest

from lafs.config.data import DataSettings
from lafs.io.dataset import read_dataset
from lafs.models.cells import convert_rows
from lafs.monitoring.profile import profile_features

N_ROWS = 36
EPOCH = pd.Timestamp("2020-01-01")
FORMATS = ["parquet", "feather", "csv", "tsv.gz", "jsonl", "xlsx"]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_columns(rng):
    """For each kind of column: its cells, the values that they stand for, and the dtypes that hold them."""
    seconds = rng.integers(86_400, size=N_ROWS)
    whole = rng.integers(-50, 50, N_ROWS)
    truths = rng.random(N_ROWS) < 0.5
    moments = EPOCH + pd.to_timedelta(seconds * 1000, "s")
    zone = pick(rng, ["Europe/Berlin", "America/New_York", "Asia/Kolkata"])
    periods = moments.to_period(pick(rng, ["M", "Q", "W", "D", "h"]))
    clocks = [dt.time(*divmod(second // 60, 60), second % 60) for second in seconds.tolist()]
    waits = seconds * pick(rng, [1, 5])
    words = rng.choice(["Köln", "a,b", 'say "hi"', "```py", "#1", "x;y"], N_ROWS)
    codes = rng.permutation(["V57", "E909"] * 9 + ["428", "038", "250.00"] * 6)
    units = ["s", "ms", "us", "ns"]
    return {
        "count": (whole, whole, ["Int8", "Int64", "float64"]),
        "price": ([Decimal(n) / 4 for n in whole.tolist()], whole / 4, [object, "float32", "float64"]),
        "flag": (truths, truths, ["boolean", "Int8", "float64"]),
        "word": (words, words, [object, "string", "category"]),
        "code": (codes, codes, [object, "category"]),
        "day": (moments.date, moments.normalize(), [object, "datetime64[s]"]),
        "moment": (moments, moments, [f"datetime64[{unit}]" for unit in units]),
        "zoned": (moments.tz_localize("UTC"), moments, [f"datetime64[{unit}, {zone}]" for unit in units]),
        "period": (periods, periods.start_time, [periods.dtype]),
        "clock": (clocks, seconds, [object]),
        "wait": (pd.to_timedelta(waits, "s"), waits, [f"timedelta64[{unit}]" for unit in units]),
    }


def in_random_dtypes(rng, rows, columns):
    return rows.astype({name: pick(rng, dtypes) for name, (_, _, dtypes) in columns.items() if name in rows})


def write(rows, path):
    match path.suffix:
        case ".parquet":
            rows.to_parquet(path, index=False)
        case ".feather":
            rows.reset_index(drop=True).to_feather(path)
        case ".jsonl":
            records = (dict(zip(rows, cells, strict=True)) for cells in plain(rows))
            path.write_text("".join(f"{json.dumps(record, default=str)}\n" for record in records))
        case ".xlsx":
            write_sheet(rows, path)
        case _:
            rows.to_csv(path, index=False, sep="," if path.suffix == ".csv" else "\t")


def write_sheet(rows, path):
    book = openpyxl.Workbook()
    for cells in [list(rows), *plain(rows)]:
        # A sheet has no type for periods, or for times with a zone.
        book.active.append(
            [str(c) if isinstance(c, pd.Period) or getattr(c, "tz", None) else c for c in cells]
        )
    book.save(path)


def plain(frame):
    return [[None if pd.isna(cell) else cell for cell in row] for row in frame.to_numpy(object)]


@pytest.mark.parametrize("seed", range(int(os.environ.get("ROUND_TRIPS", 3))))
@pytest.mark.parametrize("form", [*FORMATS, "mixed parts", "frame", "sqlite"])
def test_a_table_has_the_same_values_in_training_prediction_and_serving(tmp_path, read_again, form, seed):
    rng = np.random.default_rng([seed, *form.encode()])
    columns = random_columns(rng)
    is_missing = rng.random((N_ROWS, len(columns))) < 0.1
    table = pd.DataFrame({name: pd.Series(cells) for name, (cells, _, _) in columns.items()}).astype(object)
    table = table.mask(is_missing, None).assign(y=np.arange(N_ROWS) % 2)
    expected = plain(
        pd.DataFrame({name: values for name, (_, values, _) in columns.items()}).mask(is_missing)
    )

    frame, flags, data = None, {}, tmp_path / "table"
    data.mkdir()
    if form == "frame":
        frame = in_random_dtypes(rng, table, columns)
    elif form == "sqlite":
        with closing(sqlite3.connect(data / "db")) as connection:
            table.map(str, na_action="ignore").to_sql("t", connection, index=False)
        data, flags = f"sqlite:///{data / 'db'}", {"query": "SELECT * FROM t"}
    else:
        n_parts = 4 if form == "mixed parts" else 1 + seed % 3
        for number, rows in enumerate(np.array_split(np.arange(N_ROWS), n_parts)):
            suffix = pick(rng, FORMATS) if form == "mixed parts" else form
            write(in_random_dtypes(rng, table.iloc[rows], columns), data / f"{number}.{suffix}")

    dataset = read_dataset(DataSettings(data=data, **flags), frame)
    assert dataset.names == list(columns)
    assert plain(dataset.features) == expected
    assert plain(read_again(dataset, data, frame, **flags)) == expected

    # The model also reads the rows in any other form.
    rows = in_random_dtypes(rng, table, columns)
    write(rows, path := tmp_path / f"new.{pick(rng, FORMATS)}")
    assert plain(read_again(dataset, path)) == expected
    ranges = {
        name: each.number_range
        for name, each in profile_features(dataset.features).items()
        if each.number_range
    }
    for request in (rows, rows.astype(object).map(str, na_action="ignore")):
        assert plain(convert_rows(request, replace(dataset.schema, ranges=ranges))) == expected
