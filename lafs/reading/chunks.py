"""Rows to score, read piece by piece and typed as they were in training."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ..config.data import ReadSettings
from .dataset import read_frame
from .kinds import Kind
from .names import resolve_column


def read_chunks(
    settings: ReadSettings, kinds: dict[str, Kind], reading: dict[str, Any] | None = None
) -> Iterator[pd.DataFrame]:
    frame = read_frame(settings)
    yield frame[[resolve_column(name, frame.columns, "feature") for name in kinds]]
