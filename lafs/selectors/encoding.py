"""Encodes any table as one float32 matrix, with one column for each of the table's."""

from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from scipy import sparse

from ..data.values import utc_times
from ..errors import InputError
from .tables import Table, check_no_infinity, infinity_error

MAX_MAGNITUDE = 1e15  # sums of squares stay within float32
MIN_SPREAD = 1e-4  # a column outside these spreads is rescaled
MAX_SPREAD = 1e8
MAX_OFFSET = 1e3  # in spreads; beyond it float32 would blur the column
MAX_EXACT_INTEGER = 2**53  # beyond it float64 rounds, as it would epoch nanoseconds
MAX_EXPONENT = 1022  # of a normal float64
N_SAMPLED_ROWS = 15
CHUNK_CELLS = 1 << 20

# As `infer_dtype` names them.
NUMERIC_DTYPES = {"integer", "floating", "integer-na", "decimal", "boolean", "empty"}


@dataclass(frozen=True)
class Encoded:
    values: np.ndarray | sparse.csc_array  # (n, d), as `Problem.values` describes it
    categorical: np.ndarray  # (d,) bool
    constant: np.ndarray  # (d,) bool: the same in every row, so without information


def encode(table: Table) -> Encoded:
    """Encode a table. A float32 array of ordinary numbers is not copied, and a sparse one stays sparse."""
    if isinstance(table, pd.DataFrame):
        encoded = _encode_frame(table)
    elif isinstance(table, np.ndarray):
        encoded = _encode_array(table, np.arange(table.shape[1]))
    else:
        return _encode_sparse(table)
    assert isinstance(encoded.values, np.ndarray)
    read_only = encoded.values.view()
    read_only.flags.writeable = False
    return replace(encoded, values=read_only)


def _encode_array(array: np.ndarray, names: np.ndarray | pd.Index) -> Encoded:
    values, constant = _encode_numbers(array, names)
    return Encoded(values, np.zeros(len(names), bool), constant)


def _encode_frame(frame: pd.DataFrame) -> Encoded:
    """Encode a frame. Columns of one numeric dtype are encoded together, which is much faster."""
    positions_by_dtype: dict[object, list[int]] = {}  # None stands for all dtypes that are not numeric
    for position, dtype in enumerate(frame.dtypes.tolist()):
        positions_by_dtype.setdefault(dtype if dtype.kind in "biuf" else None, []).append(position)
    if len(positions_by_dtype) == 1 and isinstance(next(iter(positions_by_dtype)), np.dtype):
        return _encode_array(frame.to_numpy(), frame.columns)

    values = np.empty(frame.shape, np.float32, order="F")
    categorical = np.zeros(frame.shape[1], bool)
    constant = np.empty(frame.shape[1], bool)
    width = max(1, 8 * CHUNK_CELLS // len(frame))
    for dtype, positions in positions_by_dtype.items():
        for start in range(0, len(positions), width):
            chunk = positions[start : start + width]
            part = frame.iloc[:, chunk]
            if dtype is None:
                converted = [_as_numbers(column) for _, column in part.items()]
                block = np.column_stack([numbers for numbers, _ in converted])
                categorical[chunk] = [is_codes for _, is_codes in converted]
            elif isinstance(dtype, np.dtype):
                block = part.to_numpy()
            else:
                block = _from_nullable(part)
            values[:, chunk], constant[chunk] = _encode_numbers(block, part.columns, categorical[chunk])
    return Encoded(values, categorical, constant)


def _from_nullable(part: pd.DataFrame) -> np.ndarray:
    """Return nullable columns as float64. Integers too large for it are shifted towards 0 first."""
    block = part.to_numpy(float, na_value=np.nan)
    if part.dtypes.iloc[0].kind in "iu" and (block > MAX_EXACT_INTEGER).any():
        return (part - part.min().clip(lower=0)).to_numpy(float, na_value=np.nan)
    return block


def _as_numbers(column: pd.Series) -> tuple[np.ndarray, bool]:
    """Return a column of a non-numeric dtype as float64, and whether the numbers are category codes."""
    inferred = "categorical" if isinstance(column.dtype, pd.CategoricalDtype) else infer_dtype(column)
    if inferred == "complex":
        raise InputError(f"Complex data not supported: split column {column.name!r} into two real ones.")
    if inferred.startswith("mixed") and all(
        isinstance(v, Real | Decimal | np.bool_) for v in column.dropna()
    ):
        inferred = "floating"
    if inferred in NUMERIC_DTYPES:
        return column.to_numpy(float, na_value=np.nan), False
    if inferred == "period":
        column = pd.Series(utc_times(pd.PeriodIndex(column)))
    elif inferred in ("date", "datetime", "datetime64"):
        column = pd.Series(utc_times(column))
    elif inferred in ("timedelta", "timedelta64"):
        column = pd.to_timedelta(column)
    else:
        if column.dtype == object:
            check_no_infinity(column.to_frame())
        return _category_codes(column), True
    if column.dt.unit == "ns" and column.max().value - column.min().value >= 2**63:
        column = column.dt.as_unit("us")  # the difference would overflow
    seconds = (column - column.min()).dt.total_seconds()
    return seconds.to_numpy(float, na_value=np.nan), False


def _category_codes(column: pd.Series) -> np.ndarray:
    """Return codes by falling frequency. Values that occur once share a code, so an id is a constant."""
    if isinstance(column.array, pd.Categorical):
        codes, levels = column.array.codes.astype(int), column.array.categories
    else:
        if not isinstance(column.dtype, pd.StringDtype):
            column = column.map(str, na_action="ignore")  # also lists and mixed types, which do not sort
        codes, levels = pd.factorize(column, sort=True)
    present = codes >= 0
    is_singleton = np.bincount(codes[present], minlength=len(levels)) == 1
    pooled = np.where(is_singleton, len(levels), np.arange(len(levels)))[codes[present]]
    frequency_rank = np.argsort(np.argsort(-np.bincount(pooled), kind="stable"))
    numbers = np.full(len(column), np.nan)
    numbers[present] = frequency_rank[pooled]
    return numbers


def _encode_numbers(
    block: np.ndarray, names: np.ndarray | pd.Index, is_codes: np.ndarray | bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Return (n, m) numbers as float32, and a mask of the constant columns. Codes are never rescaled."""
    if block.dtype.kind in "iu" and block.dtype.itemsize == 8 and block.max() > MAX_EXACT_INTEGER:
        block = (block - block.min(axis=0)).view(np.uint64)
    low = np.fmin.reduce(block, axis=0).astype(float)
    high = np.fmax.reduce(block, axis=0).astype(float)
    infinite = np.isinf(low) | np.isinf(high)
    if infinite.any():
        raise infinity_error(names[infinite])
    constant = np.isnan(low)
    one_value = low == high
    if one_value.any():  # with missing values, such a column still carries information
        constant |= one_value & ~np.isnan(block.min(axis=0))

    centre, spread = _centre_and_spread(block, low, high)
    shift, scale = _shift_and_scale(centre, np.where(is_codes, 0, spread))
    rescaled = np.flatnonzero((shift != 0) | (scale != 1) | (np.fmax(-low, high) > MAX_MAGNITUDE))
    with np.errstate(over="ignore"):
        values = block.astype(np.float32, copy=len(rescaled) > 0)
        if len(rescaled):
            height = max(1, CHUNK_CELLS // len(rescaled))
            for start in range(0, len(block), height):
                rows = slice(start, start + height)
                part = (block[rows, rescaled] - shift[rescaled]) * scale[rescaled]
                values[rows, rescaled] = part.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
    return values, constant


def _centre_and_spread(block: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's median and half its interquartile range, from a few evenly spaced rows."""
    rows = np.linspace(0, len(block) - 1, N_SAMPLED_ROWS).astype(int)
    sample = np.sort(block[rows].T, axis=1).astype(float)
    last_present = np.maximum((~np.isnan(sample)).sum(axis=1) - 1, 0)

    def quartile(number: int) -> np.ndarray:
        return sample[np.arange(len(sample)), (last_present * number + 2) // 4]

    lower = quartile(1)
    median = quartile(2)
    upper = quartile(3)
    half_range = high / 2 - low / 2
    spread = np.where(upper > lower, upper / 2 - lower / 2, half_range)
    # Magnifying a column of mostly tiny values, such as p-values, must not push others past MAX_MAGNITUDE.
    min_spread = np.minimum(4 * (half_range / MAX_MAGNITUDE), 1)
    return np.where(np.isnan(median), low, median), np.maximum(spread, min_spread)


def _shift_and_scale(centre: np.ndarray, spread: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's shift and scale, usually 0 and 1. Scales are powers of two, which are exact."""
    varies = spread > 0
    shift = np.where(varies & (np.abs(centre) / MAX_OFFSET > spread), centre, 0.0)
    unusual = varies & ((spread < MIN_SPREAD) | (spread > MAX_SPREAD))
    exponent = np.where(unusual, -np.frexp(spread)[1], 0).clip(-MAX_EXPONENT, MAX_EXPONENT)
    return shift, np.ldexp(1.0, exponent)


def _encode_sparse(matrix: sparse.csc_array) -> Encoded:
    if matrix.dtype.kind == "c":
        raise InputError("Complex data not supported: split each column into two real ones.")
    matrix = matrix.astype(float)  # a copy, so the user's matrix is not reordered
    matrix.sum_duplicates()
    check_no_infinity(matrix)
    n_stored = np.diff(matrix.indptr)
    is_full = n_stored == matrix.shape[0]

    def reduce_stored(reducer: np.ufunc) -> np.ndarray:
        result = np.zeros(matrix.shape[1])
        result[n_stored > 0] = reducer.reduceat(matrix.data, matrix.indptr[:-1][n_stored > 0])
        return result

    low = reduce_stored(np.fmin)
    high = reduce_stored(np.fmax)
    has_missing = np.isnan(reduce_stored(np.maximum))
    # A column that is not full also holds zeros.
    low = np.where(is_full, low, np.fmin(low, 0))
    high = np.where(is_full, high, np.fmax(high, 0))
    constant = np.isnan(low) | ((low == high) & ~has_missing)

    shift, scale = _shift_and_scale(np.where(is_full, low, 0), high / 2 - low / 2)
    data = (matrix.data - shift.repeat(n_stored)) * scale.repeat(n_stored)
    data = data.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
    values = sparse.csc_array((data.astype(np.float32), matrix.indices, matrix.indptr), shape=matrix.shape)
    return Encoded(values, np.zeros(matrix.shape[1], bool), constant)
