"""What a version knows of its input: how its columns were written in training, and what they held."""

from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from ....data.dataset import Dataset
from ....data.schema import TableSchema
from ....io.writing import escape_formula
from ....models.predictor import Predictor
from ....models.stored_schema import SCHEMA_FILE, load_schema, save_schema
from ....monitoring.profile import ColumnProfile
from ....monitoring.stored import (
    dump_input_profile,
    has_distributions,
    load_input_profile,
    load_table_profile,
    with_csv_row,
    with_table_profile,
)
from ....monitoring.stretches import profile_in_order
from ....promotion.formats import from_json, to_json
from .versions import Registry

PROFILE_FILE = "input_profile.json"

Profiles = dict[str, ColumnProfile]


@dataclass(frozen=True)
class TrainedInputs:
    schema: TableSchema  # with the types and ranges of the model's columns
    profiles: Profiles

    @classmethod
    def of(cls, dataset: Dataset, predictor: Predictor) -> "TrainedInputs":
        """Describe the model's columns of the table that it was trained on."""
        schema = replace(dataset.schema, header_rows=dataset.schema.header_rows or 1)
        profiles = profile_in_order(dataset.features[predictor.features], dataset.order)
        return _for_model(schema, profiles, predictor)

    def save(self, folder: Path) -> None:
        """Write them beside the predictor's files."""
        save_schema(folder, self.schema)
        (folder / PROFILE_FILE).write_text(to_json(dump_input_profile(self.profiles)), encoding="utf-8")


def load_model(registry: Registry, version: int) -> tuple[Predictor, TrainedInputs]:
    """Return a version's model, and what it knows of its input."""
    with registry.downloaded(version, "model/artifacts/predictor") as folder:
        predictor = Predictor.load(folder)
        if (folder / SCHEMA_FILE).exists():
            stored = from_json((folder / PROFILE_FILE).read_text(encoding="utf-8"), "The model's profile")
            profiles = load_input_profile(stored, predictor.column_types)
            if not has_distributions(stored):
                profiles = _with_known_categories(_with_table(registry, version, profiles), predictor)
            return predictor, TrainedInputs(load_schema(folder), profiles)
    return predictor, _from_format_1(registry, version, predictor)


def _from_format_1(registry: Registry, version: int, predictor: Predictor) -> TrainedInputs:
    """Such a model stores neither, so they are put together from the other files of its run."""
    record = registry.record(version)
    columns = load_table_profile(registry.stored_json(version, "profile"))
    with registry.downloaded(version, "profile.csv") as path:
        summary = pd.read_csv(path, converters={"column": str})
    extremes = summary.drop_duplicates("column").set_index("column")[["distinct", "min", "max"]]
    profiles = {
        name: with_csv_row(columns[name], extremes.loc[escape_formula(name)].to_dict(), record.rows)
        for name in predictor.features
    }
    profiles = {name: with_table_profile(profile, columns[name]) for name, profile in profiles.items()}
    return _for_model(TableSchema.from_json(record.reading), profiles, predictor)


def _with_table(registry: Registry, version: int, profiles: Profiles) -> Profiles:
    columns = load_table_profile(registry.stored_json(version, "profile"))
    return {name: with_table_profile(profile, columns[name]) for name, profile in profiles.items()}


def _with_known_categories(profiles: Profiles, predictor: Predictor) -> Profiles:
    categories = predictor.encoding.categories
    return {name: profile.for_model(categories.get(name, ())) for name, profile in profiles.items()}


def _for_model(schema: TableSchema, profiles: Profiles, predictor: Predictor) -> TrainedInputs:
    ranges = {name: profile.number_range for name, profile in profiles.items() if profile.number_range}
    return TrainedInputs(
        replace(schema, column_types=predictor.column_types, ranges=ranges),
        _with_known_categories(profiles, predictor),
    )
