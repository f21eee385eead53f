"""What a format's reader is asked for, and what it returns."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..config.data import ReadSettings
from ..data.sampling import SampleSetting, rows_to_sample
from ..data.schema import TableSchema
from ..data.values import name_key, tidy
from .limits import BYTES_PER_CELL, MAX_HELD_SAMPLES, check_memory, rows_per_batch


@dataclass(frozen=True)
class ReadRequest:
    settings: ReadSettings
    schema: TableSchema = field(default_factory=TableSchema)  # what training inferred, if anything
    frame: Any = None  # a table in memory, which is read in place of `settings.data`
    expected_columns: tuple[str, ...] = ()  # they help to find the header, and stay as they are written
    only_columns: tuple[str, ...] | None = None  # a format may leave all others unread
    batch_cells: int | None = None  # the size of a batch; None if the caller holds its `sample` of the rows
    sample: SampleSetting = "all"
    keep_sparse: bool = False
    categories: Mapping[str, Sequence[str]] = field(default_factory=dict)  # those that a model knows
    # By path. A pipe can be read only once, so its copy lasts as long as the request.
    pipe_copies: dict[str, tuple[Path, ExitStack]] = field(default_factory=dict)

    def needs(self, column: str) -> bool:
        return self.only_columns is None or name_key(column) in self._folded_columns

    @cached_property
    def _folded_columns(self) -> frozenset[str]:
        return frozenset(map(name_key, self.only_columns or ()))

    def is_category(self, column: str, text: str) -> bool:
        """Return whether a model knows a text as a value of a column, so that it is no caption."""
        key = name_key(column)
        return any(name_key(name) == key and tidy(text) in known for name, known in self.categories.items())

    @property
    def missing(self) -> tuple[str, ...]:
        """The configured texts for a missing value."""
        return tuple(self.settings.missing) or self.schema.missing

    def batch_rows(self, n_rows: int, n_columns: int) -> int:
        """Return how many of a file's rows go into one batch."""
        if self.batch_cells is not None:
            return rows_per_batch(n_columns, self.batch_cells)
        return max(1, int(min(n_rows, rows_to_sample("all" if self.sample == "all" else "auto", n_columns))))

    @property
    def holds_all_rows(self) -> bool:
        return self.batch_cells is None and self.sample == "all"

    def check_fits(self, n_rows: float, n_columns: int, what: str, text_bytes: float = 0) -> None:
        """Refuse a table of about this size, if the rows to be held need more memory than is free.

        `text_bytes` is the length of a row, if it is text.
        """
        if self.batch_cells is None:
            n_held = min(n_rows, MAX_HELD_SAMPLES * rows_to_sample(self.sample, n_columns))
            check_memory(
                n_held * (BYTES_PER_CELL * n_columns + text_bytes),
                f"{what}, with about {n_rows:,.0f} rows of {n_columns:,} columns,",
                f"Set sample to {'auto' if self.sample == 'all' else 'fewer rows'}, or use a larger machine.",
            )


@dataclass(frozen=True)
class Matrix:
    values: Any  # (n, d), dense or CSR
    names: list[str]
    labels: np.ndarray | None  # (n,)


@dataclass(frozen=True)
class SourceInfo:
    """What a format found out about one file, query or frame."""

    is_only_source: bool = True  # False for one of several files
    encoding: str | None = None  # unless it is a Unicode one
    separator: str | None = None
    decimal: str | None = None  # set if the parser has already converted numbers with this mark
    sheet: str | None = None
    other_sheets: tuple[str, ...] = ()
    header_rows: int | None = None  # None for the formats that always name their columns
    label_is_last: bool = False  # by the format's convention
    lacks_final_newline: bool = False
    is_single_object: bool = False  # the whole table is one JSON object
    unnamed_columns: frozenset[str] = frozenset()  # they were given positional names
    unread_columns: tuple[str, ...] = ()
    date_formats: Mapping[str, str] = field(default_factory=dict)  # the strptime patterns that it declares
    nominal_values: frozenset[str] = frozenset()  # it declares them, so none of them means a missing value
    weight_column: str | None = None  # holds the weights that it gives its rows
    targets: tuple[str, ...] = ()  # the columns that a second file of labels has added
    own_columns: tuple[str, ...] = ()  # and those that the table had before
    sparse: Matrix | None = None  # with `keep_sparse`, the features that stayed out of the batches

    @property
    def has_header(self) -> bool | None:
        return None if self.header_rows is None else self.header_rows > 0

    @property
    def is_grid(self) -> bool:
        """Whether it is CSV or a sheet, where people add rows that hold no data."""
        return self.has_header is not None

    @property
    def is_headerless(self) -> bool:
        return self.has_header is False


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of one source. Its columns are text, or have the types that the format stores."""

    table: pa.Table
    source: SourceInfo = SourceInfo()
