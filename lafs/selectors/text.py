"""Types a frame's columns of text with the code that types a file's."""

import logging
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa

from ..data.inference.assumptions import Assumptions
from ..data.inference.converters import converter_for
from ..data.inference.schema import infer_schema
from ..data.inference.text_column import TextColumn, UnclearColumnError
from ..data.missing import MissingTexts
from ..data.schema import TableSchema

logger = logging.getLogger(__name__)

MAX_NAMED_CELLS = 5


def type_text(columns: list[pd.Series]) -> list[pd.Series]:
    """Return each column as numbers, booleans, dates or categories.

    One that the reader would refuse stays categorical, with a warning, since a selector has no flags to
    settle it with.
    """
    assumptions = Assumptions()
    missing = MissingTexts()
    row_numbers = np.arange(1, len(columns[0]) + 1)
    causes = []
    clear: dict[int, TextColumn] = {}
    for position, column in enumerate(columns):
        cells = pa.array(column.astype("string"), pa.string(), from_pandas=True)
        text = TextColumn(str(column.name), cells, None, missing, row_numbers)
        try:
            _infer([text], Assumptions())
            clear[position] = text
        except UnclearColumnError as error:
            causes.append(error.cause)

    typed = list(columns)
    schema = _infer(list(clear.values()), assumptions)  # Together, as they share the decimal mark.
    for position, text in clear.items():
        try:
            typed[position] = converter_for(text.name, schema).convert(text, assumptions).to_pandas()
        except UnclearColumnError as error:
            causes.append(error.cause)

    for sentence in assumptions.to_list():
        logger.info(sentence)
    if causes:
        warnings.warn(
            f"{len(causes):,} text column(s) are treated as categories, which have no order. "
            f"{' '.join(causes[:MAX_NAMED_CELLS])} Convert them with pd.to_numeric or pd.to_datetime. "
            "If they are codes, use astype('category').",
            stacklevel=6,  # the caller of `fit`
        )
    return typed


def _infer(columns: list[TextColumn], assumptions: Assumptions) -> TableSchema:
    # With `read_csv`'s default separator, 1,234 is over a thousand unless another number says otherwise.
    return infer_schema(columns, TableSchema(), assumptions, separator=",")
