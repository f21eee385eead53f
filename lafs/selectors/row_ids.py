"""Row numbers in a selector's input. In a file that is sorted by its label, they would predict it."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from ..data.row_ids import find_row_ids
from ..errors import format_names
from .encoding import Encoded
from .tables import Table


def find_row_numbers(table: Table, forced: np.ndarray) -> np.ndarray:
    """Return a (d,) mask of the numeric columns that the pipeline would leave out as row ids, and warn."""
    if sparse.issparse(table):
        return np.zeros(len(forced), bool)
    frame = pd.DataFrame(table, copy=False)  # a new frame, so its labels may change
    labels = frame.columns
    frame.index = pd.RangeIndex(len(frame))
    frame.columns = names = labels if labels.inferred_type == "string" else labels.map(str)
    is_offered = ~forced & np.array([dtype.kind in "iuf" for dtype in frame.dtypes.tolist()])
    if not is_offered.all():
        frame = frame.loc[:, is_offered]
    found = names.isin(find_row_ids(frame, np.arange(len(frame))).certain)
    if found.any():
        warnings.warn(
            f"Ranked last, as row ids: {format_names(labels[found])}. `keep` overrides this.", stacklevel=5
        )
    return found


def as_constant(encoded: Encoded, columns: np.ndarray) -> Encoded:
    """Return the table with the columns of the (d,) mask emptied, so that no method learns from them."""
    if not columns.any():
        return encoded
    return replace(
        encoded, values=np.where(columns, np.float32(0), encoded.values), constant=encoded.constant | columns
    )
