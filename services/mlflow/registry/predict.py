"""Scoring a file or a frame with a registered model, a batch at a time."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ....config.data import ReadSettings
from ....errors import InputError, format_names
from ....io.atomic import atomic_write
from ....io.notes import Notes
from ....io.overwriting import holds_columns, is_part_of
from ....io.prediction import read_for_prediction
from ....io.writing import write_csv_batches, write_parquet_batches
from ....models.predictor import ModelInputError
from ....monitoring.defects import find_defects
from ....monitoring.sample import RowSample
from ....monitoring.unseen import UnseenCategories
from ....progress import progress
from .production import open_registry
from .trained_inputs import load_model


class ScoredFile(NamedTuple):
    version: int
    rows: int
    warnings: list[str]


def predict_file(
    name: str,
    source: ReadSettings,
    output: Path,
    *,
    version: int | None = None,
    id_column: str | None = None,
    strict: bool = True,
) -> ScoredFile:
    """Write one row for each row read, or nothing at all. With `strict`, a defect is an InputError."""
    if output.suffix.lower() not in (".csv", ".parquet") or (output.exists() and not output.is_file()):
        raise InputError(f"Cannot write predictions to {output}. Name a .csv or .parquet file.")
    scoring = _Scoring(name, version, strict)
    _refuse_overwriting(output, source, scoring)
    escaped: list[str] = []
    try:
        with atomic_write(output) as scratch:
            batches = scoring.predictions(source, None, id_column)
            if output.suffix.lower() == ".parquet":
                rows = write_parquet_batches(batches, scratch)
            else:
                rows, escaped = write_csv_batches(batches, scratch)
    except (PermissionError, NotADirectoryError, FileExistsError) as error:
        raise InputError(f"Cannot write {output}: {error.strerror}. Choose another --output.") from None
    if escaped:
        progress.warn(
            f"In {format_names(escaped)}, text that starts with =, +, - or @ gained a leading apostrophe, "
            "so that a spreadsheet does not run it. To keep it as written, as for a join, name a Parquet "
            f"file (--output {output.with_suffix('.parquet')})."
        )
    return ScoredFile(scoring.version, rows, scoring.warnings)


def predict_frame(
    name: str,
    source: ReadSettings,
    frame: Any = None,
    *,
    version: int | None = None,
    id_column: str | None = None,
    strict: bool = True,
) -> pd.DataFrame:
    """Return the predictions for `frame`, or without one for the table that `source` names.

    A frame gets exactly one row for each of its rows, and a pandas frame's index is kept.
    """
    batches = _Scoring(name, version, strict).predictions(source, frame, id_column)
    predictions = pd.concat(batches, ignore_index=True)
    if isinstance(frame, pd.DataFrame):
        predictions.index = frame.index.copy()
    return predictions


class _Scoring:
    """One pass of one version over a table."""

    def __init__(self, name: str, version: int | None, strict: bool) -> None:
        self.registry = open_registry(name)
        self.version = self.registry.resolve(version)  # Once, so that a promotion cannot mix two versions.
        self.predictor, self.inputs = load_model(self.registry, self.version)
        self.strict = strict
        self.warnings: list[str] = []  # known after the last batch

    def predictions(self, source: ReadSettings, frame: Any, id_column: str | None) -> Iterator[pd.DataFrame]:
        """Yield the predictions in batches, and then report the check of the input."""
        categories = self.predictor.encoding.categories
        sample = RowSample()
        unseen = UnseenCategories(self.inputs.profiles)
        notes = Notes()
        batches = read_for_prediction(
            source, self.inputs.schema, notes, frame, id_column=id_column, categories=categories
        )
        no_rows = pd.DataFrame(columns=self.predictor.features, index=pd.Index([], dtype="string"))
        for batch in chain([next(batches, no_rows)], batches):  # A table with no rows still gets its header.
            sample.add(batch)
            unseen.add(batch)
            yield self._predict(batch, id_column)
        defects = find_defects(self.predictor, self.inputs.profiles, sample.rows, n_rows=sample.n_rows)
        broken = [defect.column for defect in defects]
        for note in [*notes.to_list(), *unseen.describe(expected=True, besides=broken)]:
            progress.say(note)
        messages = [defect.message for defect in defects]
        if defects and self.strict:
            remedy = "Mend the table. If it is right, score it with --no-strict (in Python, strict=False)."
            raise InputError(
                "\n  ".join(["The input looks broken, so nothing was scored.", *messages, remedy])
            )
        self.warnings = [*messages, *unseen.describe(expected=False, besides=broken)]
        for warning in self.warnings:
            progress.warn(warning)

    def _predict(self, batch: pd.DataFrame, id_column: str | None) -> pd.DataFrame:
        try:
            predicted = self.predictor.predict(batch.reset_index(drop=True))
        except ModelInputError as error:
            raise InputError(str(error)) from None
        if id_column in predicted:
            raise InputError(f"The id column {id_column!r} has the name of an output column. Rename it.")
        if id_column:
            predicted.insert(0, id_column, batch.index)
        return predicted


def _refuse_overwriting(output: Path, source: ReadSettings, scoring: _Scoring) -> None:
    config = scoring.registry.record(scoring.version).config
    tables = [
        ("the table to be scored", source.data),
        ("the model's training table", config.get("data")),
        ("the model's training labels", config.get("labels")),
    ]
    for description, location in tables:
        if location and is_part_of(output, location):
            raise InputError(
                f"{output} is {description}, or would be read as part of it. Choose another --output."
            )
    # The model may have been trained on a frame, or its file may have moved.
    features = scoring.predictor.features
    if output.exists() and holds_columns(output, features) and not holds_columns(output, ["prediction"]):
        raise InputError(f"{output} holds the model's features, not predictions. Choose another --output.")
