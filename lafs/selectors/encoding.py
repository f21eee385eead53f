"""Any table as one float32 matrix with a column for each of the user's."""

from dataclasses import dataclass
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from scipy import sparse

from ..errors import InputError
from .tables import Table, infinity_error, refuse_infinity

LARGEST = 1e15  # sums of squares stay within float32
USUAL_SPREADS = (1e-4, 1e8)
LARGE_OFFSET = 1e3  # in spreads; beyond it float32 would blur the column
EXACT_INTEGERS = 2**53  # beyond it float64 rounds, as it would epoch nanoseconds
PROBED_ROWS = 15
CHUNK_CELLS = 1 << 20

_NUMBERS = {"integer", "floating", "integer-na", "decimal", "boolean", "empty"}


@dataclass(frozen=True)
class Encoded:
    values: np.ndarray | sparse.csc_array  # (n, d), as `Problem.values` describes it
    categorical: np.ndarray  # (d,) bool
    constant: np.ndarray  # (d,) bool: the same in every row, so without information


def encode(table: Table) -> Encoded:
    """Encode a table. A float32 array of ordinary numbers is not copied, and a sparse one stays sparse."""
    categorical = np.zeros(table.shape[1], bool)
    if isinstance(table, pd.DataFrame):
        values, constant = _encode_frame(table, categorical)
    elif isinstance(table, np.ndarray):
        values, constant = _encode_numbers(table, np.arange(table.shape[1]))
    else:
        return _encode_sparse(table)
    values = values.view()
    values.flags.writeable = False
    return Encoded(values, categorical, constant)


def _encode_frame(frame: pd.DataFrame, categorical: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Encode the columns of one dtype together, and mark the categorical ones in place."""
    blocks: dict[object, list[int]] = {}
    for position, dtype in enumerate(frame.dtypes.tolist()):
        blocks.setdefault(dtype if dtype.kind in "biuf" else None, []).append(position)
    if len(blocks) == 1 and isinstance(next(iter(blocks)), np.dtype):
        return _encode_numbers(frame.to_numpy(), frame.columns)

    values, constant = np.empty(frame.shape, np.float32, order="F"), np.empty(frame.shape[1], bool)
    width = max(1, 8 * CHUNK_CELLS // len(frame))
    for dtype, positions in blocks.items():
        for start in range(0, len(positions), width):
            at = positions[start : start + width]
            part = frame.iloc[:, at]
            if dtype is None:
                numbers, categorical[at] = zip(*(_as_numbers(c) for _, c in part.items()), strict=True)
                block = np.column_stack(numbers)
            else:
                block = part.to_numpy() if isinstance(dtype, np.dtype) else _from_nullable(part)
            values[:, at], constant[at] = _encode_numbers(block, part.columns, as_is=categorical[at])
    return values, constant


def _from_nullable(part: pd.DataFrame) -> np.ndarray:
    block = part.to_numpy(float, na_value=np.nan)
    if part.dtypes.iloc[0].kind in "iu" and (block > EXACT_INTEGERS).any():
        return (part - part.min().clip(lower=0)).to_numpy(float, na_value=np.nan)
    return block


def _as_numbers(column: pd.Series) -> tuple[np.ndarray, bool]:
    """A column of no numeric dtype as float64, and whether those are category codes."""
    kind = "categorical" if isinstance(column.dtype, pd.CategoricalDtype) else infer_dtype(column)
    if kind == "complex":
        raise InputError(f"Complex data not supported: split column {column.name!r} into two real ones.")
    if kind.startswith("mixed") and all(isinstance(v, Real | Decimal | np.bool_) for v in column.dropna()):
        kind = "floating"
    if kind in _NUMBERS:
        return column.to_numpy(float, na_value=np.nan), False
    if kind == "period":
        column = pd.Series(pd.PeriodIndex(column).to_timestamp())
    elif kind in ("date", "datetime", "datetime64"):
        column = pd.to_datetime(column, utc=True, errors="coerce")
    elif kind in ("timedelta", "timedelta64"):
        column = pd.to_timedelta(column)
    elif kind == "time":
        column = pd.to_timedelta(column.astype(str), errors="coerce")
    else:
        if column.dtype == object:
            refuse_infinity(column.to_frame())
        return _category_codes(column), True
    if column.dt.unit == "ns" and column.max().value - column.min().value >= 2**63:
        column = column.dt.as_unit("us")  # the difference would overflow
    return ((column - column.min()) / pd.Timedelta(seconds=1)).to_numpy(float, na_value=np.nan), False


def _category_codes(column: pd.Series) -> np.ndarray:
    """Codes by falling frequency. Values that occur once share a code, so an identifier is a constant."""
    if not isinstance(column.dtype, pd.CategoricalDtype | pd.StringDtype):
        column = column.map(str, na_action="ignore")  # also lists and mixed types, which do not sort
    codes, levels = pd.factorize(column, sort=True)
    present = codes >= 0
    once = np.bincount(codes[present], minlength=len(levels)) == 1
    pooled = np.where(once, len(levels), np.arange(len(levels)))[codes[present]]
    by_frequency = np.argsort(np.argsort(-np.bincount(pooled), kind="stable"))
    numbers = np.full(len(column), np.nan)
    numbers[present] = by_frequency[pooled]
    return numbers


def _encode_numbers(
    block: np.ndarray, names: np.ndarray | pd.Index, as_is: np.ndarray | bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """(n, m) numbers as float32, and which columns are constant."""
    if block.dtype.kind in "iu" and block.dtype.itemsize == 8 and block.max() > EXACT_INTEGERS:
        block = (block - block.min(axis=0)).view(np.uint64)
    low, high = (extreme.reduce(block, axis=0).astype(float) for extreme in (np.fmin, np.fmax))
    if (infinite := np.isinf(low) | np.isinf(high)).any():
        raise infinity_error(names[infinite])
    constant = np.isnan(low)
    if (one_value := low == high).any():  # with gaps, such a column still says something
        constant |= one_value & ~np.isnan(block.min(axis=0))

    centre, spread = _centre_and_spread(block, low, high)
    shift, scale = _shift_and_scale(centre, np.where(as_is, 0, spread))
    odd = np.flatnonzero((shift != 0) | (scale != 1) | (np.fmax(-low, high) > LARGEST))
    with np.errstate(over="ignore"):
        values = block.astype(np.float32, copy=len(odd) > 0)
        rows = max(1, CHUNK_CELLS // max(1, len(odd)))
        for start in range(0, len(block) if len(odd) else 0, rows):
            part = (block[start : start + rows, odd] - shift[odd]) * scale[odd]
            values[start : start + rows, odd] = part.clip(-LARGEST, LARGEST)
    return values, constant


def _centre_and_spread(block: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The median and half the quartile range of a few rows, which a stray value does not move."""
    probe = np.sort(block[np.linspace(0, len(block) - 1, PROBED_ROWS).astype(int)].T, axis=1).astype(float)
    last = np.maximum((~np.isnan(probe)).sum(axis=1) - 1, 0)
    lower, centre, upper = (probe[np.arange(len(probe)), (last * i + 2) // 4] for i in (1, 2, 3))
    half_range = high / 2 - low / 2
    spread = np.where(upper > lower, upper / 2 - lower / 2, half_range)
    # Magnifying a column of mostly tiny values, such as p-values, must not push its others past LARGEST.
    return np.where(np.isnan(centre), low, centre), np.maximum(
        spread, np.minimum(4 * (half_range / LARGEST), 1)
    )


def _shift_and_scale(centre: np.ndarray, spread: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """0 and 1 for ordinary columns. Scales are powers of two, which round nothing."""
    varies = spread > 0
    shift = np.where(varies & (np.abs(centre) / LARGE_OFFSET > spread), centre, 0.0)
    unusual = varies & ((spread < USUAL_SPREADS[0]) | (spread > USUAL_SPREADS[1]))
    return shift, np.ldexp(1.0, np.where(unusual, -np.frexp(spread)[1], 0).clip(-1022, 1022))


def _encode_sparse(matrix: sparse.csc_array) -> Encoded:
    if matrix.dtype.kind == "c":
        raise InputError("Complex data not supported: split each column into two real ones.")
    matrix = matrix.astype(float)  # a copy, so the user's matrix is not reordered
    matrix.sum_duplicates()
    refuse_infinity(matrix)
    stored = np.diff(matrix.indptr)
    used, full = stored > 0, stored == matrix.shape[0]
    low, high, nan_if_gaps = np.zeros((3, matrix.shape[1]))
    for result, reducer in ((low, np.fmin), (high, np.fmax), (nan_if_gaps, np.maximum)):
        result[used] = reducer.reduceat(matrix.data, matrix.indptr[:-1][used])
    low, high = np.where(full, low, np.fmin(low, 0)), np.where(full, high, np.fmax(high, 0))
    constant = np.isnan(low) | ((low == high) & ~np.isnan(nan_if_gaps))

    shift, scale = _shift_and_scale(np.where(full, low, 0), high / 2 - low / 2)
    data = ((matrix.data - shift.repeat(stored)) * scale.repeat(stored)).clip(-LARGEST, LARGEST)
    values = sparse.csc_array((data.astype(np.float32), matrix.indices, matrix.indptr), shape=matrix.shape)
    return Encoded(values, np.zeros(matrix.shape[1], bool), constant)
