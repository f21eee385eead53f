from dataclasses import replace

import numpy as np
import pandas as pd

from lafs.config.data import DataSettings
from lafs.data import digest
from lafs.data.dataset import Dataset
from lafs.data.digest import table_digest
from lafs.data.target import parse_target
from lafs.io.dataset import read_dataset

TABLE = pd.DataFrame(
    {
        "key": [11, 12, 13, 14],
        "count": [3, -1, 3, 7],
        "small": np.array([1, 1, 3, 200], np.uint8),
        "sometimes": pd.array([1, None, 1, 5], "Int32"),
        "half": np.array([0.5, np.nan, 2, 3], np.float32),
        "ratio": [0.1, 1 / 3, np.nan, 1e-9],
        "flag": [True, False, True, True],
        "maybe": pd.array([True, None, False, True], "boolean"),
        "when": pd.to_datetime(["2020-01-01", None, "2021-01-01", "2022-01-01"]),
        "colour": pd.Categorical(["b", None, "ä", "b"], ["z", "ä", "b"]),
        "weight": [1, 2, 1, 2],
        "y": [0, 1, 0, 1],
    }
)


def test_a_table_has_one_digest_in_every_format_and_block_size(tmp_path, monkeypatch):
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    TABLE.to_parquet(tmp_path / "t.parquet")
    TABLE.to_feather(tmp_path / "t.feather")
    for task in ("classification", "regression"):
        settings = {"id": "key", "weight": "weight", "task": task}
        datasets = [read_dataset(DataSettings(data=path, **settings)) for path in sorted(tmp_path.iterdir())]
        datasets.append(read_dataset(DataSettings(data="frame", **settings), TABLE))
        from_csv = table_digest(datasets[0])
        assert set(map(table_digest, datasets)) == {from_csv}
        with monkeypatch.context() as patch:
            patch.setattr(digest, "MAX_BLOCK_CELLS", 1)
            assert set(map(table_digest, datasets)) == {from_csv}


def test_stored_digests_stay_as_they_are():
    dataset = Dataset(pd.DataFrame({"a": [1, 2], "b": [0.5, 1]}), parse_target(["u", "v"]), "y")
    assert table_digest(dataset) == "42653b77c2c655130bb1f7b0032967a8"


def test_integers_that_a_float_would_round_are_told_apart():
    dataset = Dataset(pd.DataFrame({"a": [2**53, 1]}), parse_target(["u", "v"]), "y")
    assert table_digest(dataset) != table_digest(
        replace(dataset, features=pd.DataFrame({"a": [2**53 + 1, 1]}))
    )
