"""What a version knows of its input: how its columns were written in training, and what they held."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

import pandas as pd

from ....data.dataset import Dataset
from ....data.schema import TableSchema
from ....io.writing import escape_formula
from ....models.predictor import Predictor
from ....models.stored_schema import SCHEMA_FILE, load_schema, save_schema
from ....promotion.formats import from_json, to_json
from ....validation.input_profile import InputProfile, number_ranges
from .versions import Registry

PROFILE_FILE = "input_profile.json"


@dataclass(frozen=True)
class TrainedInputs:
    schema: TableSchema  # with the types and ranges of the model's columns
    profiles: dict[str, InputProfile]

    @classmethod
    def of(cls, dataset: Dataset, predictor: Predictor) -> "TrainedInputs":
        """Describe the model's columns of the table that it was trained on."""
        categories = predictor.encoding.categories
        profiles = {
            name: InputProfile.of(dataset.features[name], categories.get(name, ()))
            for name in predictor.features
        }
        schema = replace(dataset.schema, header_rows=dataset.schema.header_rows or 1)
        return cls(_for_model(schema, predictor, profiles), profiles)

    def save(self, folder: Path) -> None:
        """Write them beside the predictor's files."""
        save_schema(folder, self.schema)
        columns = {name: asdict(profile) for name, profile in self.profiles.items()}
        (folder / PROFILE_FILE).write_text(to_json({"columns": columns}), encoding="utf-8")


def load_model(registry: Registry, version: int) -> tuple[Predictor, TrainedInputs]:
    """Return a version's model, and what it knows of its input."""
    with registry.downloaded(version, "model/artifacts/predictor") as folder:
        predictor = Predictor.load(folder)
        if (folder / SCHEMA_FILE).exists():
            stored = from_json((folder / PROFILE_FILE).read_text(encoding="utf-8"), "The model's profile")
            profiles = {name: InputProfile.from_json(fields) for name, fields in stored["columns"].items()}
            return predictor, TrainedInputs(load_schema(folder), profiles)
    return predictor, _from_format_1(registry, version, predictor)


def _from_format_1(registry: Registry, version: int, predictor: Predictor) -> TrainedInputs:
    """Such a model stores neither, so they are put together from the other files of its run."""
    record = registry.record(version)
    columns = registry.stored_json(version, "profile")["columns"]
    with registry.downloaded(version, "profile.csv") as path:
        summary = pd.read_csv(path, converters={"column": str})
    extremes = summary.drop_duplicates("column").set_index("column")[["distinct", "min", "max"]]
    profiles = {}
    for name in predictor.features:
        facts = columns[name] | extremes.loc[escape_formula(name)].to_dict()
        categories = predictor.encoding.categories.get(name, ())
        profiles[name] = InputProfile.from_summary(record.rows, facts, categories)
    return TrainedInputs(_for_model(TableSchema.from_json(record.reading), predictor, profiles), profiles)


def _for_model(schema: TableSchema, predictor: Predictor, profiles: dict[str, InputProfile]) -> TableSchema:
    return replace(schema, column_types=predictor.column_types, ranges=number_ranges(profiles))
