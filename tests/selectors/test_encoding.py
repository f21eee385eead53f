import datetime as dt
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import rankdata

from lafs.selectors.encoding import encode
from lafs.selectors.tables import as_table, consolidate
from lafs.selectors.text import with_typed_text

pytestmark = pytest.mark.filterwarnings("error")
DAYS = pd.to_datetime(["2024-01-03", None, "2024-01-01", "2024-01-02"])


def encoded(X):
    return encode(with_typed_text(as_table(X)))


@pytest.mark.parametrize("convert", [np.asarray, np.asfortranarray, lambda X: pd.DataFrame(X, copy=False)])
def test_ordinary_float32_is_shared_and_read_only(rng, convert):
    numbers = rng.standard_normal((50, 4), np.float32)
    numbers[:, 0], numbers[3, 1] = 7, np.nan
    X = convert(numbers)
    values = encoded(X).values
    assert np.shares_memory(values, np.asarray(X))
    assert numbers.flags.writeable and not values.flags.writeable


def test_a_float32_array_needs_no_large_temporary(rng):
    X = rng.standard_normal((50_000, 40), np.float32)
    X[:, 0] = 1
    tracemalloc.start()
    encoded(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 10


@pytest.mark.parametrize(
    "column",
    [
        pd.array([3, None, 1, 2], "Int8"),
        pd.array([3, None, 1, 2], "Int64") + 2**62,
        pd.array([0.3, None, 0.1, 0.2], "float64[pyarrow]"),
        pd.array([0.3, np.nan, 0.1, 0.2], pd.SparseDtype(float)),
        np.array([3, None, 1.5, 2], object),
        [Decimal(3), None, Decimal(1), Decimal(2)],
        [Decimal(3), pd.NA, 1, 2.5],
        DAYS,
        DAYS.as_unit("ns"),
        DAYS.tz_localize("Europe/Oslo"),
        DAYS.to_period("D"),
        DAYS - DAYS[0],
        pd.Series(DAYS).astype("timestamp[us][pyarrow]"),
        pd.Series(DAYS).astype("timestamp[us][pyarrow]").astype("date32[pyarrow]"),
        pd.Series(DAYS - DAYS[0]).astype("duration[s][pyarrow]"),
        [dt.date(9999, 12, 31), None, dt.date(1, 1, 1), dt.date(2024, 1, 1)],
        pd.to_datetime(["2260-01-01", None, "1680-01-01", "2000-01-01"]).as_unit("ns"),
        [dt.time(9), None, dt.time(1), dt.time(1, 30)],
        [dt.timedelta(3), None, dt.timedelta(1), dt.timedelta(2)],
    ],
)
def test_whatever_has_an_order_keeps_it_and_its_gaps(column):
    result = encoded(pd.DataFrame({"x": column}))
    np.testing.assert_equal(rankdata(result.values[:, 0], nan_policy="omit"), [3, np.nan, 1, 2])
    assert not result.categorical[0]


@pytest.mark.parametrize("dtype", [object, "str", "string", "category", "large_string[pyarrow]"])
def test_categories_are_coded_by_frequency_and_single_ones_share_a_code(dtype):
    result = encoded(pd.DataFrame({"x": pd.Series([*"zzzzbbqrs", None], dtype=dtype)}))
    np.testing.assert_equal(result.values[:, 0], [0, 0, 0, 0, 2, 2, 1, 1, 1, np.nan])
    assert result.categorical[0]


def test_cells_of_any_type_are_categories():
    result = encoded(pd.DataFrame({"x": [[1], [1], [1], {2: 3}, 4]}))
    assert result.values[:, 0].tolist() == [0, 0, 0, 1, 1]


def test_lists_of_rows_keep_their_numbers():
    result = encoded([[1.5, "a"], [2.5, "a"], [0.5, "b"]])
    assert result.categorical.tolist() == [False, True]
    assert result.values[:, 0].tolist() == [1.5, 2.5, 0.5]


@pytest.mark.parametrize("dtype", ["M8[ns]", "m8[s]", "str", "category", "Int64", "boolean", object])
def test_an_empty_column_is_constant(dtype):
    assert encoded(pd.DataFrame({"x": pd.Series([None] * 3, dtype=dtype)})).constant.all()


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array, np.ma.masked_invalid])
def test_a_column_is_constant_unless_its_values_or_its_gaps_differ(convert):
    X = np.array([[0, 5, np.nan, 5, 0, 0], [0, 5, np.nan, np.nan, np.nan, 5]])
    assert encoded(convert(X)).constant.tolist() == [True, True, True, False, False, False]


@pytest.mark.parametrize("convert", [np.asarray, pd.DataFrame, sparse.csr_array])
@pytest.mark.parametrize("seed", range(5))
def test_any_scale_and_offset_keep_a_columns_detail(convert, seed):
    rng = np.random.default_rng(seed)
    signal = rng.standard_normal((100, 40))
    X = (signal + 10 ** rng.uniform(-2, 11, 40) * rng.choice([-1, 1], 40)) * 10 ** rng.uniform(-290, 290, 40)
    values = sparse.csc_array(encoded(convert(X)).values).toarray()
    assert np.isfinite((values**2).sum(axis=0)).all()
    assert min(np.corrcoef(values[:, j], signal[:, j])[0, 1] for j in range(40)) > 0.9999


@pytest.mark.parametrize("stray", [0, -1e300])
def test_a_sentinel_does_not_blur_the_other_values(rng, stray):
    X = 1.7e9 + rng.standard_normal((200, 1))
    X[:10] = stray
    assert np.corrcoef(encoded(X).values[10:, 0], X[10:, 0])[0, 1] > 0.9999


def test_a_column_of_mostly_tiny_values_keeps_its_large_ones_apart(rng):
    X = np.append(1e-30 * rng.permutation(97), [0.2, 0.5, 0.9])[:, None]
    np.testing.assert_equal(rankdata(encoded(X).values), rankdata(X))


def test_sparse_stays_sparse_and_the_users_matrix_is_untouched():
    X = sparse.csc_array(([1.0, 2.0, 3.0], [2, 0, 2], [0, 3, 3]), shape=(3, 2))  # unsorted, with a duplicate
    values = encoded(X).values
    assert (values.format, values.dtype, values.toarray()[:, 0].tolist()) == ("csc", np.float32, [2, 0, 4])
    assert X.indices.tolist() == [2, 0, 2]


def test_a_frame_of_sparse_columns_stays_sparse():
    frame = pd.DataFrame(np.eye(3)).astype(pd.SparseDtype(float, 0))
    assert encoded(frame).values.nnz == 3


@pytest.mark.parametrize("other", ["u1", "i4", "f4", "i8", "bool", "Int32"])
def test_consolidating_a_frame_changes_no_value(other):
    largest = np.iinfo(other).max if other[0] in "ui" else 1
    frame = pd.DataFrame({"a": np.float32([0.1, 2, np.nan]), "b": pd.array([largest, largest - 1, 0], other)})
    assert consolidate(frame)["b"].tolist() == frame["b"].tolist()
    np.testing.assert_array_equal(encode(consolidate(frame)).values, encode(frame).values)
