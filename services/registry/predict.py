"""Scoring a file or a frame with a registered model, a batch at a time."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ...config.data import ReadSettings
from ...data.column_types import ColumnType
from ...data.schema import TableSchema
from ...errors import InputError
from ...io.atomic import atomic_write
from ...io.notes import Notes
from ...io.prediction import read_for_prediction
from ...io.writing import write_csv
from ...models.predictor import ModelInputError, Predictor
from ..progress import progress
from .production import open_registry


def predict_file(
    name: str, source: ReadSettings, output: Path, *, version: int | None = None, id_column: str | None = None
) -> tuple[int, int]:
    """Write one row for each row read, or nothing at all. Returns the version used and the number of rows."""
    _check_output(output, source)
    version, predictor, schema = _load(name, version)
    batches = _predictions(predictor, schema, source, None, id_column)
    write = _write_parquet if output.suffix.lower() == ".parquet" else _write_csv
    try:
        with atomic_write(output) as scratch:
            return version, write(batches, scratch)
    except (PermissionError, NotADirectoryError, FileExistsError) as error:
        raise InputError(f"Cannot write {output}: {error.strerror}. Choose another --output.") from None


def predict_frame(
    name: str,
    source: ReadSettings,
    frame: Any = None,
    *,
    version: int | None = None,
    id_column: str | None = None,
) -> pd.DataFrame:
    """Return the predictions for `frame`, or without one for the table that `source` names.

    A frame gets exactly one row for each of its rows, and a pandas frame's index is kept.
    """
    _, predictor, schema = _load(name, version)
    predictions = pd.concat(_predictions(predictor, schema, source, frame, id_column), ignore_index=True)
    if isinstance(frame, pd.DataFrame):
        predictions.index = frame.index.copy()
    return predictions


def _load(name: str, version: int | None) -> tuple[int, Predictor, TableSchema]:
    registry = open_registry(name)
    version = registry.resolve(version)  # Once, so that a promotion meanwhile cannot mix two versions.
    return version, registry.predictor(version), TableSchema.from_json(registry.record(version).reading)


def _check_output(output: Path, source: ReadSettings) -> None:
    if output.suffix.lower() not in (".csv", ".parquet") or (output.exists() and not output.is_file()):
        raise InputError(f"Cannot write predictions to {output}. Name a .csv or .parquet file.")
    if output.resolve() == Path(source.data).resolve():
        raise InputError(f"{output} is the table to be scored. Choose another --output.")


def _predictions(
    predictor: Predictor, schema: TableSchema, source: ReadSettings, frame: Any, id_column: str | None
) -> Iterator[pd.DataFrame]:
    column_types: dict[str, ColumnType] = {id_column: "category"} if id_column else {}
    column_types |= predictor.encoding.kinds
    notes = Notes()
    batches = read_for_prediction(source, replace(schema, column_types=column_types), notes, frame)
    no_rows = pd.DataFrame(columns=list(column_types))
    for batch in chain([next(batches, no_rows)], batches):  # A table with no rows still gets its header.
        try:
            predicted = predictor.predict(batch)
        except ModelInputError as error:
            raise InputError(str(error)) from None
        if id_column in predicted:
            raise InputError(f"The id column {id_column!r} has the name of an output column. Rename it.")
        if id_column:
            predicted.insert(0, id_column, batch[id_column].astype("string"))
        yield predicted
    for note in notes.to_list():
        progress.say(note)


def _write_csv(batches: Iterator[pd.DataFrame], path: Path) -> int:
    rows = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        for index, batch in enumerate(batches):
            write_csv(batch, file, header=index == 0)
            rows += len(batch)
    return rows


def _write_parquet(batches: Iterator[pd.DataFrame], path: Path) -> int:
    rows = 0
    writer = None
    with ExitStack() as stack:
        for batch in batches:
            table = pa.Table.from_pandas(batch, preserve_index=False)
            writer = writer or stack.enter_context(pq.ParquetWriter(path, table.schema))
            writer.write_table(table)
            rows += len(batch)
    return rows
