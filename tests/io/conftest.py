import json
from dataclasses import replace

import pandas as pd
import pytest

from lafs.config.data import DataSettings, ReadSettings
from lafs.data.schema import TableSchema
from lafs.io.dataset import read_dataset
from lafs.io.notes import Notes
from lafs.io.prediction import read_for_prediction
from lafs.monitoring.profile import profile_features


@pytest.fixture
def read_again():
    """Read a table as a model would that was trained on some of a Dataset's columns."""

    def read_again(dataset, data, frame=None, columns=None, notes=None, **flags):
        stored = TableSchema.from_json(json.loads(json.dumps(dataset.schema.to_json())))
        column_types = {name: dataset.schema.column_types[name] for name in columns or dataset.names}
        ranges = {
            name: each.number_range
            for name, each in profile_features(dataset.features).items()
            if each.number_range
        }
        schema = replace(
            stored, column_types=column_types, ranges=ranges, header_rows=stored.header_rows or 1
        )
        batches = read_for_prediction(ReadSettings(data=data, **flags), schema, notes or Notes(), frame)
        return pd.concat(batches, ignore_index=True)

    return read_again


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, and return its path as a string."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return save


@pytest.fixture
def read(save):
    """Read the content of a file as a Dataset."""
    return lambda content, name="table.csv", **flags: read_dataset(
        DataSettings(data=save(content, name), **flags)
    )


@pytest.fixture
def read_column(read):
    """Read texts as the column x of a table, and return the Dataset."""

    def read_column(texts, separator=",", **flags):
        rows = [f'"{text}"{separator}{at % 2}{separator}k' for at, text in enumerate(texts)]
        return read("\n".join([separator.join(["x", "target", "other"]), *rows]), **flags)

    return read_column
