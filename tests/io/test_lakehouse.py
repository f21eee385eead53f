import json
import shutil
import struct
import sys
import zlib
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lafs.config.data import DataSettings
from lafs.errors import InputError
from lafs.io.dataset import read_dataset

deltalake = pytest.importorskip("deltalake")


def rows(numbers):
    regions = [["north east", "south", None][number % 3] for number in numbers]
    return pa.table({"a": [n + 0.5 for n in numbers], "region": regions, "y": [n % 2 for n in numbers]})


def read(location):
    return read_dataset(DataSettings(data=str(location)))


def edit_added_file(folder, edit):
    (log,) = (folder / "_delta_log").glob("*.json")
    actions = [json.loads(line) for line in log.read_text().splitlines()]
    edit(next(action["add"] for action in actions if "add" in action))
    log.write_text("\n".join(map(json.dumps, actions)))


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    lake = tmp_path_factory.mktemp("lake")
    deltalake.write_deltalake(lake / "sales", rows(range(100, 160)), partition_by=["region"])
    deltalake.write_deltalake(lake / "sales", rows(range(10)), mode="overwrite")
    for start in (10, 20, 30):
        deltalake.write_deltalake(lake / "sales", rows(range(start, start + 10)), mode="append")
    return lake


def test_a_delta_table_gives_its_live_rows_and_partitions_in_one_order(lake, read_again):
    dataset = read(lake / "sales")
    features = dataset.features.sort_values("a")
    assert features["a"].tolist() == [number + 0.5 for number in range(40)]
    assert features["region"].cat.codes.tolist()[:3] == [0, 1, -1]
    assert features["region"].cat.categories.tolist() == ["north east", "south"]
    assert "Read version 4 of the Delta Lake table." in dataset.notes
    for location in (lake / "sales", f"{lake}/sales/", (lake / "sales").as_uri()):
        assert read(location).features.equals(dataset.features)
    assert read_again(dataset, str(lake / "sales"), columns=["a"]).equals(dataset.features[["a"]])


@pytest.mark.parametrize("inner", ["", "*/*/*.parquet", "sales/region=south", "sales/**/*.parquet"])
def test_the_files_of_a_delta_table_are_never_read_without_its_log(lake, inner):
    location = lake / inner
    for spelling in (location, f"file://{location}"):
        with pytest.raises(InputError, match=r"Delta Lake table 'sales'.* own folder"):
            read(spelling)


def test_one_named_file_of_a_delta_table_is_read_with_a_note(lake):
    part = next((lake / "sales/region=south").glob("*.parquet"))
    dataset = read(part)
    assert dataset.features["a"].tolist() == pq.ParquetFile(part).read()["a"].to_pylist()
    assert "Read one file of the Delta Lake table 'sales'; its rows may be outdated." in dataset.notes


def test_a_zipped_delta_table_is_refused(lake, tmp_path):
    with pytest.raises(InputError, match="Delta Lake table 'sales'"):
        read(shutil.make_archive(tmp_path / "lake", "zip", lake))


def test_a_missing_extra_is_named(lake, monkeypatch):
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(InputError, match=r"\[delta\] extra"):
        read(lake / "sales")


def test_mapped_columns_have_their_logical_names(tmp_path):
    deltalake.write_deltalake(tmp_path, rows(range(4)), configuration={"delta.columnMapping.mode": "name"})
    assert "a" not in pq.read_schema(next(tmp_path.rglob("*.parquet"))).names
    assert read(tmp_path).features["a"].tolist() == [0.5, 1.5, 2.5, 3.5]


def test_a_deletion_vector_removes_its_rows(tmp_path):
    deltalake.write_deltalake(tmp_path, rows(range(6)), configuration={"delta.enableDeletionVectors": "true"})
    # Delta's magic number, then a portable Roaring bitmap with one container that holds rows 1 and 4.
    bitmap = struct.pack("<IQIIIHHIHH", 1681511377, 1, 0, 12346, 1, 0, 1, 16, 1, 4)
    stored = tmp_path / "deletion_vector.bin"
    stored.write_bytes(
        b"\1" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    )
    vector = {"storageType": "p", "pathOrInlineDv": stored.as_uri(), "offset": 1}
    vector |= {"sizeInBytes": len(bitmap), "cardinality": 2}
    edit_added_file(tmp_path, lambda added: added.update(deletionVector=vector))
    assert read(tmp_path).features["a"].tolist() == [0.5, 2.5, 3.5, 5.5]


def test_sparks_times_keep_their_year_in_a_delta_table(tmp_path):
    times = [datetime(9999, 12, 31), datetime(1, 1, 1)]
    table = pa.table({"until": pa.array(times, pa.timestamp("us", "UTC")), "y": [0, 1]})
    deltalake.write_deltalake(tmp_path, table)
    (part,) = tmp_path.glob("*.parquet")
    pq.write_table(table, part, use_deprecated_int96_timestamps=True, store_schema=False)
    edit_added_file(tmp_path, lambda added: added.update(size=part.stat().st_size, stats=None))
    assert read(tmp_path).features["until"].tolist() == times


@pytest.mark.parametrize("inner", ["", "sales", "sales/data", "sales/data/*.parquet"])
@pytest.mark.parametrize(
    ("marker", "name"),
    [
        ("metadata/v1.metadata.json", "Iceberg"),
        ("metadata/00003-5f1c-9e.gz.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
    ],
)
def test_iceberg_and_hudi_are_refused_by_name(save, tmp_path, marker, name, inner):
    save("{}", f"sales/{marker}")
    pq.write_table(rows(range(4)), save("", "sales/data/part.parquet"))
    with pytest.raises(InputError, match=f"Apache {name} table 'sales'"):
        read(tmp_path / inner)


def test_other_metadata_is_not_taken_for_iceberg(save, tmp_path):
    save("{}", "metadata/survey.metadata.json")
    pq.write_table(rows(range(2)), save("", "data/part.parquet"))
    assert read(tmp_path / "data").features["a"].tolist() == [0.5, 1.5]
