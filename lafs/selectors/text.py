"""Types a frame's columns of text with the code that types a file's."""

import logging
import re
import warnings
from datetime import time

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype

from ..data.inference.assumptions import Assumptions
from ..data.inference.converters import converter_for
from ..data.inference.schema import infer_schema
from ..data.inference.text_column import TextColumn, UnclearColumnError
from ..data.missing import MissingTexts
from ..data.schema import TableSchema
from .tables import Table, check_no_infinity

logger = logging.getLogger(__name__)

MAX_NAMED_CELLS = 5


def with_typed_text(table: Table) -> Table:
    """Return the table with its columns of text typed. The table itself is not changed."""
    if not isinstance(table, pd.DataFrame):
        return table
    dtypes = table.dtypes.tolist()
    others = {at: table.iloc[:, at] for at, dtype in enumerate(dtypes) if dtype.kind not in "biuf"}
    texts = {position: column for position, column in others.items() if _holds_text(column)}
    if not texts:
        return table
    check_no_infinity(table.iloc[:, [position for position in texts if texts[position].dtype == object]])
    typed = table.copy(deep=False)
    for position, column in zip(texts, _type_columns(list(texts.values())), strict=True):
        typed.isetitem(position, column.array)
    return typed


def _holds_text(column: pd.Series) -> bool:
    """Whether a column has texts, or times of day, which are read from their text."""
    if column.dtype.type is pd.CategoricalDtype.type:  # also an Arrow dictionary
        return False
    inferred = infer_dtype(column)
    if inferred.startswith("mixed"):
        return any(isinstance(cell, str | time) for cell in column)
    return inferred in ("string", "time")


def _type_columns(columns: list[pd.Series]) -> list[pd.Series]:
    """Return each column as numbers, booleans, dates or categories.

    One that the reader would refuse stays categorical, with a warning, since a selector has no flags to
    settle it with.
    """
    assumptions = Assumptions()
    missing = MissingTexts()
    causes = []
    clear: dict[int, TextColumn] = {}
    codes = {}
    for position, column in enumerate(columns):
        text, codes[position] = _distinct_texts(column, missing)
        try:
            _infer([text], Assumptions())
            clear[position] = text
        except UnclearColumnError as error:
            causes.append(error.cause)

    typed = list(columns)
    schema = _infer(list(clear.values()), assumptions)  # Together, as they share the decimal mark.
    for position, text in clear.items():
        try:
            values = converter_for(text.name, schema).convert(text, assumptions)
            typed[position] = values.take(codes[position]).to_pandas()
        except UnclearColumnError as error:
            causes.append(error.cause)

    for sentence in assumptions.to_list():
        logger.warning(re.sub(r" \(--[\w-]+\)", "", sentence))  # A selector has no flags to name.
    if causes:
        warnings.warn(
            f"{len(causes):,} text column(s) are treated as categories, which have no order. "
            f"{' '.join(causes[:MAX_NAMED_CELLS])} Convert them with pd.to_numeric or pd.to_datetime. "
            "If they are codes, use astype('category').",
            stacklevel=6,  # the caller of `fit`
        )
    return typed


def _distinct_texts(column: pd.Series, missing: MissingTexts) -> tuple[TextColumn, pa.Array]:
    """Return a column's distinct cells, which decide its type, and each row's position among them."""
    strings = column if isinstance(column.dtype, pd.StringDtype) else column.astype("string")
    cells = pa.array(strings.array, pa.string(), from_pandas=True)
    encoded = cells.dictionary_encode(null_encoding="encode")
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    # The codes count up as the cells first appear.
    first_rows = np.maximum.accumulate(encoded.indices.to_numpy()).searchsorted(
        np.arange(len(encoded.dictionary))
    )
    return TextColumn(str(column.name), encoded.dictionary, None, missing, first_rows + 1), encoded.indices


def _infer(columns: list[TextColumn], assumptions: Assumptions) -> TableSchema:
    # With `read_csv`'s default separator, 1,234 is over a thousand unless another number says otherwise.
    return infer_schema(columns, TableSchema(), assumptions, separator=",")
