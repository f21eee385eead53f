"""A column of text, seen as its distinct values."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .names import tidy

# Missing in any column, unless the user names other texts.
MISSING = frozenset(
    ["?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NaT", "null", "NULL", "Null", "\\N"]
)
# Missing among numbers and dates, where they cannot be a category. Compared in lower case.
GAPS = frozenset(
    [
        *(text.lower() for text in MISSING),
        *[
            "",
            "-",
            "--",
            "---",
            "\u2013",
            "\u2014",
            ".",
            "..",
            "...",
            "n.a.",
            "none",
            "nil",
            "missing",
            "unknown",
        ],
        *["#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "-nan"],
    ]
)
BOOLEANS = {"true": True, "false": False}


@dataclass(frozen=True)
class Cells:
    texts: list[str]  # distinct before they were tidied, in order of appearance
    codes: pa.Array  # (n,) positions in `texts`, null where the cell is

    @classmethod
    def of(cls, column: Any) -> "Cells":
        encoded = pc.dictionary_encode(column.cast(pa.large_string()))
        encoded = encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded
        return cls([tidy(text) for text in encoded.dictionary.to_pylist()], encoded.indices)

    def spread(self, values: Any, kind: pa.DataType) -> pa.Array:
        """From one value for each text to one for each row."""
        return pa.array(values, kind, from_pandas=True).take(self.codes)

    def first_row(self, text: str) -> int:
        return int(np.argmax(self.codes.fill_null(-1).to_numpy() == self.texts.index(text)))
