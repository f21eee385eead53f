"""The parts of a table may store one column in different types."""

from datetime import date, datetime, time
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lafs.config.data import DataSettings
from lafs.io.dataset import read_dataset

NEW_YEAR = datetime(2024, 1, 1)


def categories(values, index_type):
    return pa.DictionaryArray.from_arrays(pa.array(range(len(values)), index_type), values)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (pa.array([2], pa.duration("s")), pa.array([1500], pa.duration("ms")), [2, 1.5]),
        (pa.array([2], pa.duration("s")), pa.array(["0 days 00:00:03"]), [2, 3]),
        (pa.array([time(1)], pa.time32("s")), pa.array([time(2)], pa.time64("ns")), [3600, 7200]),
        (pa.array([True]), pa.array([0]), [1, 0]),
        (pa.array([True]), pa.array([0.0]), [1, 0]),
        (pa.array([True]), pa.array(["0"]), [True, False]),
        (categories(["007"], pa.int8()), categories(["7"], pa.int16()), ["007", "7"]),
        (categories(["007"], pa.int8()), pa.array(["7"]), ["007", "7"]),
        (pa.array([Decimal("1.234")]), pa.array([0.5]), [1.234, 0.5]),
        (pa.array([Decimal("1.234")]), pa.array([Decimal("100.5")]), [1.234, 100.5]),
        (pa.array([2**60 + 1]), pa.array([-1], pa.int8()), [2**60 + 1, -1]),
        (pa.array([2**63], pa.uint64()), pa.array([-1]), [2**63, -1]),
        (pa.array([None], pa.float64()), pa.array([NEW_YEAR]), [None, NEW_YEAR]),
        (
            pa.array([date(9999, 1, 1)]),
            pa.array([NEW_YEAR], pa.timestamp("ns", "Asia/Tokyo")),
            [datetime(9999, 1, 1), NEW_YEAR],
        ),
    ],
)
def test_each_part_keeps_its_values(tmp_path, read_again, first, second, expected):
    for label, column in enumerate([first, second]):
        pq.write_table(pa.table({"x": column, "y": [label]}), tmp_path / f"{label}.parquet")
    dataset = read_dataset(DataSettings(data=tmp_path))
    for frame in (dataset.features, read_again(dataset, tmp_path)):
        assert [None if pd.isna(cell) else cell for cell in frame["x"]] == expected
