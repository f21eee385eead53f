from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from lafs.config.data import DataSettings
from lafs.errors import InputError
from lafs.io.dataset import read_dataset
from lafs.io.formats.frames import is_frame

FRAME = pd.DataFrame(
    {
        "customer_id": [f"c{at}" for at in range(4)],
        "price": ["1,200.50", "3", "?", "4.5"],
        "city": ["Köln", " Bonn", None, "Köln"],
        "day": ["31/01/2024", "01/02/2024", "", "03/02/2024"],
        "target": ["yes", "no", "yes", "no"],
    }
)


def read_frame(frame, **flags):
    return read_dataset(DataSettings(data="customers", **flags), frame)


def values(column):
    return column.astype(object).where(column.notna(), None).tolist()


def as_polars(frame):
    polars = pytest.importorskip("polars")
    return polars.from_pandas(frame)


@pytest.mark.parametrize("convert", [pd.DataFrame, pd.DataFrame.convert_dtypes, pa.table, as_polars])
def test_a_frame_reads_like_its_file(read, convert):
    frame = convert(FRAME)
    from_file = read(FRAME.to_csv(index=False))
    dataset = read_frame(frame)
    assert is_frame(frame)
    pd.testing.assert_frame_equal(dataset.features, from_file.features)
    assert dataset.notes == from_file.notes
    assert values(dataset.features["price"]) == [1200.5, 3, None, 4.5]


def test_polars_categoricals_and_nan():
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame(
        {"a": polars.Series(["7", "8", None], dtype=polars.Categorical), "target": [0.0, 1.0, np.nan]}
    )
    assert values(read_frame(frame).features["a"]) == ["7", "8"]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pd.Series([1, "2.5", np.float32(3), pd.NA], dtype=object), [1, 2.5, 3, None]),
        (pd.Series([1, "a", True, np.nan], dtype=object), ["1", "a", "True", None]),
        (pd.Series([True, False, np.nan, np.True_], dtype=object), [1, 0, None, 1]),
        (pd.Series([Decimal("1.5"), 2, 2, None]), [1.5, 2, 2, None]),
        (pd.Series([1, 1, None, 2], dtype="Int64"), [1, 1, None, 2]),
        (pd.Categorical([10, 2, None, 2], categories=[10, 2, 5]), ["10", "2", None, "2"]),
        (pd.Categorical([1, "a", None, "a"]), ["1", "a", None, "a"]),
        (pd.cut([1, 1, 3, 9], [0, 2, 4]), ["(0, 2]", "(0, 2]", "(2, 4]", None]),
        (pd.arrays.SparseArray([0, 0, 1.5, 0]), [0, 0, 1.5, 0]),
        (pd.to_timedelta([1, 2, 2, None], "min"), [60, 120, 120, None]),
        (pd.DatetimeIndex(["2024-01-01 01:00"] * 4, tz="Europe/Berlin"), [pd.Timestamp("2024")] * 4),
        (pd.PeriodIndex(["2024-01"] * 4, freq="M"), [pd.Timestamp("2024")] * 4),
        ([date(2024, 1, 1), pd.Timestamp("2024"), "2024-01-01", pd.NaT], [*[pd.Timestamp("2024")] * 3, None]),
    ],
)
def test_pandas_columns_keep_their_values_in_training_and_prediction(read_again, column, expected):
    frame = pd.DataFrame({"x": column, "target": [0, 1, 0, 1]})
    dataset = read_frame(frame)
    assert values(dataset.features["x"]) == expected
    assert values(read_again(dataset, "rows", frame)["x"]) == expected


def test_lists_are_left_out_with_a_note():
    dataset = read_frame(FRAME.assign(tags=[[1], (2,), np.zeros(2), {"a": 1}]))
    assert "tags" not in dataset.names
    assert any("'tags'" in note for note in dataset.notes)


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ([0, 1.5, "y"], ["0", "1.5"]),
        (["a", "a", "y"], ["a", "a_2"]),
        (pd.MultiIndex.from_tuples([("a", "min"), ("a", 2), ("y", "")]), ["a min", "a 2"]),
    ],
)
def test_any_labels_become_unique_names(read_again, labels, names):
    frame = pd.DataFrame([[1.5, 2.5, 0], [3.5, 4.5, 1]], columns=labels)
    dataset = read_frame(frame)
    assert dataset.names == names
    assert any("'a_2'" in note for note in dataset.notes) == ("a_2" in names)
    pd.testing.assert_frame_equal(read_again(dataset, "rows", frame), dataset.features)


def test_a_named_index_is_read_only_on_request():
    frame = FRAME.set_index(["customer_id", "city", "target"]).assign(y=[0, 1, 0, 1])
    dataset = read_frame(frame)
    assert (dataset.names, dataset.target_name) == (["price", "day"], "y")
    assert any("index 'customer_id', 'city', 'target'" in note for note in dataset.notes)
    dataset = read_frame(frame, id="Customer_ID", target="target", drop="y")
    assert (dataset.names, dataset.ids.tolist()) == (["price", "day"], ["c0", "c1", "c2", "c3"])


def test_the_frame_is_neither_changed_nor_shared():
    frame = FRAME.assign(x=[1.5, 2.5, 3.5, -999]).set_axis([7, 7, 2, 1])
    before = frame.copy(deep=True)
    dataset = read_frame(frame, missing="-999")
    pd.testing.assert_frame_equal(frame, before)
    assert not np.shares_memory(read_frame(frame).features["x"].to_numpy(), frame["x"].to_numpy())
    assert values(dataset.features["x"]) == [1.5, 2.5, 3.5, None]


def test_prediction_keeps_every_row_of_a_frame(read_again):
    rows = pd.DataFrame({"city": ["city", "Total", None], "price": [None, 5, None]})
    assert len(read_again(read_frame(FRAME), "rows", rows, columns=["city", "price"])) == 3


@pytest.mark.parametrize(
    ("frame", "message"),
    [(FRAME[:0], "customers has no rows"), (pd.DataFrame(), "no columns"), (np.ones((2, 2)), "not a table")],
)
def test_what_is_no_table_gets_a_clear_error(frame, message):
    with pytest.raises(InputError, match=message):
        read_frame(frame)
