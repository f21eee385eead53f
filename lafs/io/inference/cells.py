"""A column of text, seen as its distinct values."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..names import tidy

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
        *["#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "-nan", "0000-00-00"],
    ]
)
BOOLEANS = {"true": True, "false": False}
PROBE = 200  # cells that are tried before a whole column is


@dataclass(frozen=True)
class Cells:
    distinct: pa.Array  # tidied texts in order of appearance; tidying may have made some equal
    codes: pa.Array  # (n,) positions in `distinct`, null where the cell is

    @classmethod
    def of(cls, column: Any) -> "Cells":
        encoded = pc.dictionary_encode(column.cast(pa.large_string()))
        encoded = encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded
        texts = encoded.dictionary
        if len(texts) < 1000 or not pc.all(pc.match_substring_regex(texts, r"^[!-~]+( [!-~]+)*$")).as_py():
            texts = pa.array(map(tidy, texts.to_pylist()), pa.large_string())
        return cls(texts, encoded.indices)

    @cached_property
    def texts(self) -> list[str]:
        return self.distinct.to_pylist()

    @cached_property
    def probe(self) -> list[str]:
        """Enough texts to judge the column by."""
        return self.distinct[:PROBE].to_pylist()

    def spread(self, values: Any, kind: pa.DataType) -> pa.Array:
        """From one value for each text to one for each row."""
        return pa.array(values, kind, from_pandas=True).take(self.codes)

    def as_categories(self, missing: pa.Array) -> pa.DictionaryArray:
        categories = self.distinct.filter(pc.invert(pc.is_in(self.distinct, missing))).unique().sort()
        return pa.DictionaryArray.from_arrays(
            pc.index_in(self.distinct, categories).take(self.codes), categories
        )

    def first_row(self, text: str) -> int:
        return int(np.argmax(self.codes.fill_null(-1).to_numpy() == self.texts.index(text)))
