from uuid import UUID

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lafs.config.data import DataSettings, ReadSettings
from lafs.io.dataset import read_dataset
from lafs.io.notes import Notes
from lafs.io.prediction import read_for_prediction


@pytest.mark.parametrize("store_schema", [True, False])
def test_a_uuid_is_its_usual_text(tmp_path, store_schema):
    ids = [UUID(int=5), UUID(int=2**128 - 1)]
    table = pa.table({"key": pa.array([each.bytes for each in ids], pa.uuid()), "a": [1.5, 2], "y": [0, 1]})
    pq.write_table(table, tmp_path / "t.parquet", store_schema=store_schema)
    dataset = read_dataset(DataSettings(data=tmp_path / "t.parquet", id="key"))
    settings = ReadSettings(data=tmp_path / "t.parquet")
    (rows,) = read_for_prediction(settings, dataset.schema, Notes(), id_column="key")
    assert dataset.ids.tolist() == rows.index.tolist() == list(map(str, ids))


@pytest.mark.parametrize("name", ["t.arrows", "t.arrow", "t"])
def test_an_arrow_stream_with_string_views(read, name):
    table = pa.table({"a": [1.5, 2], "y": pa.array(["u", "v"], pa.string_view())})
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table, max_chunksize=1)
    dataset = read(sink.getvalue().to_pybytes(), name)
    assert (dataset.features["a"].tolist(), dataset.target.classes.tolist()) == ([1.5, 2], ["u", "v"])


@pytest.mark.parametrize(
    "bins",
    [
        pd.cut([1, 5, float("nan"), 9], [0, 3, 10]),
        pd.cut([1, 5, 2, 9], 2, right=False),
        pd.cut(pd.to_datetime(["2024-01-01", "2024-03-01", "2024-01-02", "2024-03-01"]), 2),
    ],
)
def test_bins_read_the_same_from_feather_arrow_a_frame_and_csv(tmp_path, bins):
    frame = pd.DataFrame({"bin": bins, "y": [0, 1, 0, 1]})
    frame.to_feather(tmp_path / "t.feather")
    frame.to_csv(tmp_path / "t.csv", index=False)
    expected = read_dataset(DataSettings(data=tmp_path / "t.csv")).features
    assert read_dataset(DataSettings(data=tmp_path / "t.feather")).features.equals(expected)
    for table in (frame, pa.table(frame)):
        assert read_dataset(DataSettings(data="frame"), table).features.equals(expected)
    with pytest.raises(KeyError, match="already defined"):  # pandas' type is registered again
        pa.register_extension_type(pa.table(frame)["bin"].type.value_type)
