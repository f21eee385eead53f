"""Rows to score, read piece by piece and typed as they were in training."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..config.data import ReadSettings
from ..data.column_types import ColumnType
from ..errors import InputError
from .columns import to_frame
from .context import READING_VERSION, Context
from .formats.detection import read_tables
from .names import find_columns


def read_chunks(
    settings: ReadSettings,
    kinds: dict[str, ColumnType],
    reading: dict[str, Any] | None = None,
    notes: list[str] | None = None,
) -> Iterator[pd.DataFrame]:
    """Every row in order, with just the columns in `kinds`, under those names and of those kinds.

    `reading` is the training Dataset's: its guesses are repeated unless `settings` say otherwise.
    After the last chunk, what was assumed is appended to `notes`.
    """
    if (reading or {}).get("version", READING_VERSION) > READING_VERSION:
        raise InputError("This model was trained by a newer version of LAFS. Upgrade to read tables for it.")
    context = Context(settings, list(kinds), streaming=True, reading=deepcopy(reading or {}))
    done = 0
    for table in read_tables(context):
        found = find_columns(kinds, table.column_names)
        table = pa.table([table[name] for name in found.values()], list(found))
        yield to_frame(table, kinds, context, np.arange(done, done + len(table)) + 1)
        done += len(table)
    if notes is not None:
        notes += context.notes
