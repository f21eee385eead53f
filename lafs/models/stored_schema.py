"""How a model's columns were written in training. A registered model carries a copy of this file."""

import json
from dataclasses import asdict, replace
from pathlib import Path

from ..data.schema import NumberRange, TableSchema

SCHEMA_FILE = "schema.json"  # It belongs to the format of predictor.json, from format 2 on.


def save_schema(folder: Path, schema: TableSchema) -> None:
    """Write the schema whole, with its column types and ranges."""
    stored = {
        "reading": schema.to_json(),
        "column_types": dict(schema.column_types),
        "ranges": {name: asdict(number_range) for name, number_range in schema.ranges.items()},
    }
    (folder / SCHEMA_FILE).write_text(json.dumps(stored), encoding="utf-8")


def load_schema(folder: Path) -> TableSchema:
    """Read what `save_schema` wrote."""
    stored = json.loads((folder / SCHEMA_FILE).read_text(encoding="utf-8"))
    ranges = {name: NumberRange(**fields) for name, fields in stored["ranges"].items()}
    schema = TableSchema.from_json(stored["reading"])
    return replace(schema, column_types=stored["column_types"], ranges=ranges)
