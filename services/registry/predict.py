"""Scoring a file with a registered model, a chunk at a time."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ...config.data import ReadSettings
from ...errors import InputError
from ...io.atomic import atomic_write
from ...io.chunks import read_chunks
from ...io.writing import write_csv
from ...models.predictor import ModelInputError, Predictor
from ..progress import progress
from .production import open_registry


def predict_file(
    name: str, source: ReadSettings, output: Path, *, version: int | None = None, id_column: str | None = None
) -> tuple[int, int]:
    """Write one row for each row read, or nothing at all. Returns the version used and the number of rows."""
    _check_output(output, source)
    registry = open_registry(name)
    version = registry.resolve(version)  # Once, so that a promotion meanwhile cannot mix two versions.
    chunks = _predictions(registry.predictor(version), source, registry.record(version).reading, id_column)
    write = _write_parquet if output.suffix.lower() == ".parquet" else _write_csv
    try:
        with atomic_write(output) as scratch:
            return version, write(chunks, scratch)
    except ModelInputError as error:
        raise InputError(str(error)) from None
    except (PermissionError, NotADirectoryError, FileExistsError) as error:
        raise InputError(f"Cannot write {output}: {error.strerror}. Choose another --output.") from None


def _check_output(output: Path, source: ReadSettings) -> None:
    if output.suffix.lower() not in (".csv", ".parquet") or (output.exists() and not output.is_file()):
        raise InputError(f"Cannot write predictions to {output}. Name a .csv or .parquet file.")
    if output.resolve() == Path(source.data).resolve():
        raise InputError(f"{output} is the table to be scored. Choose another --output.")


def _predictions(
    predictor: Predictor, source: ReadSettings, reading: dict[str, Any], id_column: str | None
) -> Iterator[pd.DataFrame]:
    kinds: dict[str, Any] = ({id_column: "category"} if id_column else {}) | predictor.encoding.kinds
    none = pd.DataFrame(columns=list(kinds))
    notes: list[str] = []
    chunks = read_chunks(source, kinds, reading, notes)
    for chunk in chain([next(chunks, none)], chunks):  # A table with no rows still gets its header.
        predicted = predictor.predict(chunk)
        if id_column in predicted:
            raise InputError(f"The id column {id_column!r} has the name of an output column. Rename it.")
        if id_column:
            predicted.insert(0, id_column, chunk[id_column].astype("string"))
        yield predicted
    for note in notes:
        progress.say(note)


def _write_csv(chunks: Iterator[pd.DataFrame], path: Path) -> int:
    rows = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        for index, chunk in enumerate(chunks):
            write_csv(chunk, file, header=index == 0)
            rows += len(chunk)
    return rows


def _write_parquet(chunks: Iterator[pd.DataFrame], path: Path) -> int:
    rows, writer = 0, None
    with ExitStack() as stack:
        for chunk in chunks:
            table = pa.Table.from_pandas(chunk, preserve_index=False)
            writer = writer or stack.enter_context(pq.ParquetWriter(path, table.schema))
            writer.write_table(table)
            rows += len(chunk)
    return rows
