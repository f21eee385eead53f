"""From named columns to a matrix. A registered model carries a copy of this file."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.column_types import ColumnType, column_type_of_dtype
from ..data.values import as_text
from .cells import read_cells
from .errors import ModelInputError

MAX_MAGNITUDE = 1e37  # XGBoost doubles a column's largest value in float32.
MAX_BLOCK_CELLS = 1_000_000
RESCALING_SAMPLE_ROWS = 500


@dataclass(frozen=True)
class Encoding:
    """Turns named columns into a matrix. The matrix is in name order, whatever order was given."""

    kinds: dict[str, ColumnType]  # the column types, under their stored name
    categories: dict[str, list[str]]
    rescaling: dict[str, tuple[float, int]]  # offset and binary exponent, where float32 needs them

    @classmethod
    def learn(cls, features: pd.DataFrame, max_categories: int | None = None) -> "Encoding":
        """Categories beyond the `max_categories` most frequent count as missing, as unseen ones do."""
        kinds = {name: column_type_of_dtype(dtype) for name, dtype in features.dtypes.items()}
        categories = {
            name: _most_frequent(features[name], max_categories)
            for name in kinds
            if kinds[name] == "category"
        }
        names = [name for name in kinds if name not in categories]
        sample = features.iloc[:: max(1, len(features) // RESCALING_SAMPLE_ROWS)]
        offsets, exponents = float32_rescaling(read_cells(sample[names], kinds, categories))
        needed = np.flatnonzero((offsets != 0) | (exponents != 0))
        return cls(kinds, categories, {names[j]: (float(offsets[j]), int(exponents[j])) for j in needed})

    @property
    def names(self) -> list[str]:
        """The columns in the order of the matrix."""
        return sorted(self.kinds)

    @property
    def category_counts(self) -> dict[int, int]:
        """The number of categories of each categorical column, by its position in the matrix."""
        return {j: len(self.categories[name]) for j, name in enumerate(self.names) if name in self.categories}

    def read(self, features: pd.DataFrame) -> np.ndarray:
        """Return (n, d) float64 in the columns' own units."""
        require_columns(features, self.names)
        return read_cells(features[self.names], self.kinds, self.categories)

    def encode(self, features: pd.DataFrame) -> np.ndarray:
        """Return (n, d) finite float32, NaN where missing, rescaled where float32 would lose detail."""
        names = self.names
        require_columns(features, names)
        matrix = np.empty((len(features), len(names)), dtype=np.float32)
        width = max(1, MAX_BLOCK_CELLS // max(1, len(features)))
        for start in range(0, len(names), width):
            block = names[start : start + width]
            offsets, exponents = np.array([self.rescaling.get(name, (0.0, 0)) for name in block]).T
            values = read_cells(features[block], self.kinds, self.categories)
            with np.errstate(over="ignore"):
                values = np.ldexp(values - offsets, -exponents.astype(int))
            matrix[:, start : start + width] = values.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
        return matrix


def float32_rescaling(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per column, an offset and a binary exponent that keep its detail in float32. Most need neither."""
    least, low, middle, high, most = column_quantiles(values, [0, 0.25, 0.5, 0.75, 1])
    spread = np.where(high > low, high / 2 - low / 2, most / 2 - least / 2)
    exponents = np.frexp(spread)[1]
    offsets = np.where(spread < 1e-3 * np.abs(middle), middle, 0.0)
    return offsets, np.where((exponents < -3) | (exponents > 32), exponents, 0)


def column_quantiles(values: np.ndarray, levels: list[float]) -> np.ndarray:
    """Return (len(levels), d): each column's nearest finite value to each level, or 0 if it has none.

    `np.nanquantile` loops over the columns in Python, which takes seconds on a wide table.
    """
    ordered = np.sort(np.where(np.isfinite(values), values, np.nan), axis=0)
    last = np.maximum(np.isfinite(ordered).sum(axis=0) - 1, 0)
    places = np.rint(np.outer(levels, last)).astype(int)
    return np.nan_to_num(np.take_along_axis(ordered, places, axis=0))


def _most_frequent(column: pd.Series, limit: int | None) -> list[str]:
    counts = sorted((-count, as_text(value)) for value, count in column.value_counts().items() if count)
    return sorted({text for _, text in counts[:limit]})


def require_columns(features: pd.DataFrame, names: list[str]) -> None:
    """Raise ModelInputError unless the rows have each of these columns once."""
    given = features.columns
    if missing := [name for name in names if name not in given]:
        raise ModelInputError(f"The rows lack {', '.join(map(repr, missing))}, which the model needs.")
    if repeated := sorted(set(given[given.duplicated()]).intersection(names)):
        raise ModelInputError(f"The rows hold {', '.join(map(repr, repeated))} twice. Keep one of each.")
