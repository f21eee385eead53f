import pytest

from lafs.data.schema import TableSchema
from lafs.errors import InputError


def test_the_stored_keys_survive_a_round_trip():
    stored = {
        "version": 1,
        "encoding": "cp1252",
        "sheet": "Data",
        "missing": ["-9"],
        "units": {"c1": "%"},
        "dates": {"c2": "dmy"},
        "decimals": {"c3": "."},
        "decimal": ",",
        "headerless": {"width": 4, "labels": ["c4"]},
        "header": False,
    }
    assert TableSchema.from_json(stored).to_json() == stored


def test_training_stores_what_it_inferred(read):
    dataset = read("rate;on;size;y\n5,5%;31/01/2024;$1.5;0\n7,5%;01/02/2024;$2.5;1\n", missing="-9")
    assert dataset.schema.to_json() == {
        "version": 2,
        "missing": ["-9"],
        "units": {"rate": "%", "size": "$"},
        "dates": {"on": "dmy"},
        "decimal": ",",
        "decimals": {"size": "."},
        "header": True,
    }


def test_a_newer_schema_is_refused():
    with pytest.raises(InputError, match="newer version"):
        TableSchema.from_json({"version": 3})
