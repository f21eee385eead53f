import gzip
import shutil
import sqlite3
import threading
import traceback
from contextlib import closing
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import fsspec
import pandas as pd
import pytest

from lafs.config.data import DataSettings
from lafs.errors import InputError
from lafs.io.dataset import read_dataset

SECRET = "s3cr@t/w0rd"


def values(data, **flags):
    return read_dataset(DataSettings(data=data, **flags)).features["a"].tolist()


@pytest.fixture
def database(tmp_path):
    with closing(sqlite3.connect(tmp_path / "sales.db")) as connection:
        connection.executescript(
            "CREATE TABLE t (a, at, y);"
            "INSERT INTO t VALUES (1, '10:30', 'u'), (2.5, '10:30', 'v'), ('3', '', 'u')"
        )
    return f"sqlite:///{tmp_path}/sales.db"


@pytest.fixture
def server(tmp_path):
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=partial(server.serve_forever, 0.01), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_folder_or_glob_is_one_table(save, tmp_path):
    save("a,y\n1,0\n2,1\n", "in [x]/day-1.csv")
    save("Y;A\n0;3,5\n", "in [x]/day-2.csv")
    for ignored in ("_SUCCESS", "README.txt", ".hidden/old.csv", "plot.png"):
        save("z,y\n9,9\n", f"in [x]/{ignored}")
    assert values(tmp_path / "in [x]") == values(tmp_path / "in [x]/day-*.csv") == [1, 2, 3.5]
    save("p,q\n1,2\n", "in [x]/other.csv")
    with pytest.raises(InputError, match="not parts of one table"):
        values(tmp_path / "in [x]")


@pytest.mark.parametrize(
    "name",
    ["licenses.csv", "license_holders.csv", "licence-2024.txt", "licensed/part.csv", "readme_views.tsv"],
)
def test_a_part_named_like_prose_is_read_and_skipped_files_are_named(save, tmp_path, name):
    save("a,y\n1,0\n2,1\n", "in/first.csv")
    save("a,y\n3,0\n", f"in/{name}")
    for ignored in ("_SUCCESS", "LICENSE-MIT.txt", "README.csv", "_old/part.csv", "plot.png"):
        save("z,y\n9,9\n", f"in/{ignored}")
    dataset = read_dataset(DataSettings(data=tmp_path / "in"))
    assert dataset.features["a"].tolist() == [1, 2, 3]
    assert "file(s) 'LICENSE-MIT.txt', 'README.csv', '_old/part.csv', 'plot.png', as" in dataset.notes[1]


def test_partition_folders_give_columns(tmp_path):
    pd.DataFrame({"a": [1.5, 2, 3], "y": ["u", "v", "v"]}).to_parquet(tmp_path / "t", partition_cols=["y"])
    assert read_dataset(DataSettings(data=tmp_path / "t")).target.values.tolist() == [0, 1, 1]


def test_a_missing_file_suggests_its_neighbour(save):
    with pytest.raises(InputError, match=r"Did you mean 'sales\.csv'"):
        values(save("a,y\n", "sales.csv").replace("sales.csv", "sale.csv"))


def test_urls(save, server, tmp_path):
    save("a,y\n1,0\n2,1\n")
    assert values(f"http://{server}/table.csv?v=1") == [1, 2]
    folder = f"memory://{tmp_path.name}"
    fsspec.filesystem("memory").pipe({f"{folder}/1.csv": b"a,y\n1,0\n", f"{folder}/2.csv": b"a,y\n2,1\n"})
    assert values(folder) == values(f"{folder}/*.csv") == [1, 2]


def test_a_query_with_its_url_from_the_environment(database, monkeypatch):
    settings = DataSettings(data="${SALES_URL}", query="SELECT a, y FROM t WHERE at LIKE '%:30' OR a = '3'")
    with pytest.raises(InputError, match="SALES_URL is not set"):
        read_dataset(settings)
    monkeypatch.setenv("SALES_URL", database)
    assert read_dataset(settings).features["a"].tolist() == [1, 2.5, 3]
    assert settings.redacted()["data"] == "${SALES_URL}"


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (None, "--query"),
        ("SELECT * FROM nope", "no such table"),
        ("SELECT * FROM t WHERE 0", "no rows"),
        ("DROP TABLE t", "readonly"),
    ],
)
def test_a_bad_query_changes_nothing(database, query, message):
    with pytest.raises(InputError, match=message):
        values(database, query=query)
    assert len(values(database, query="SELECT * FROM t")) == 3


def test_a_missing_database_is_not_created(tmp_path):
    with pytest.raises(InputError, match="no database"):
        values(f"sqlite:///{tmp_path}/typo.db", query="SELECT 1")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("data", "query"),
    [
        ("http://SERVER/gone.csv?token=${PASSWORD}", None),
        (f"http://SERVER/gone.csv?token={SECRET}", None),
        ("http://ann:w0rd@SERVER/gone.csv", None),
        ("nodriver://ann:${PASSWORD}@SERVER/sales", "SELECT 1"),
        (f"nodriver://ann:{SECRET}@SERVER/sales", "SELECT 1"),
        ("DATABASE", 'SELECT * FROM "${PASSWORD}"'),
    ],
)
def test_credentials_appear_nowhere(data, query, server, database, monkeypatch):
    monkeypatch.setenv("PASSWORD", SECRET)
    settings = DataSettings(data=data.replace("SERVER", server).replace("DATABASE", database), query=query)
    with pytest.raises(InputError) as caught:
        read_dataset(settings)
    assert caught.value.__context__ is caught.value.__cause__ is None
    seen = [
        *traceback.format_exception(caught.value),
        repr(settings),
        settings.stem,
        str(settings.redacted()),
    ]
    assert not [text for text in seen if "s3cr" in text or "w0rd" in text]


@pytest.mark.parametrize(
    ("data", "anchored", "stem"),
    [
        ("in/sales.csv.gz", "/jobs/in/sales.csv.gz", "sales"),
        ("/in/sales/*.parquet", "/in/sales/*.parquet", "sales"),
        ("sqlite:///sales.db", "sqlite:////jobs/sales.db", "sales"),
        ("s3://bucket/my sales.csv", "s3://bucket/my sales.csv", "my_sales"),
        ("${FOLDER}/sales.csv", "${FOLDER}/sales.csv", "sales"),
        ("sklearn:wine", "sklearn:wine", "wine"),
    ],
)
def test_only_local_paths_are_anchored(data, anchored, stem):
    settings = DataSettings(data=data).relative_to(Path("/jobs"))
    assert (settings.data, settings.stem) == (anchored, stem)


@pytest.mark.parametrize(("labels", "anchored"), [("y.csv", "/jobs/y.csv"), ("Sheet 1.2", "Sheet 1.2")])
def test_labels_are_anchored_if_they_are_a_file(labels, anchored):
    assert DataSettings(data="x", labels=labels).relative_to(Path("/jobs")).labels == anchored


def test_every_file_that_is_left_out_is_named(save, tmp_path):
    save("a,y\n1,0\n2,1\n", "in/_day=1/part.csv")
    left_out = [".late.csv", "_temporary/part-0", *(f"part-{number}" for number in range(7))]
    for name in [*left_out, "_SUCCESS", "_day=1/.part.csv.crc"]:
        save("a,y\n9,9\n", f"in/{name}")
    zipped = shutil.make_archive(tmp_path / "in", "zip", tmp_path / "in")
    (tmp_path / "in/latest").symlink_to("_day=1")

    def notes(data):
        dataset = read_dataset(DataSettings(data=data))
        assert dataset.features["a"].tolist() == [1, 2]
        return " ".join(dataset.notes)

    named = f"file(s) {', '.join(map(repr, left_out))}, as"
    assert named in notes(zipped)
    assert named in notes(tmp_path / "in")
    assert "'latest', as folders or links" in notes(tmp_path / "in")
    save("a,y\n1,0\n2,1\n", "in/now.csv")
    assert "file(s) '.late.csv', as" in notes(tmp_path / "in/*.csv")
    assert "'_day=1', '_temporary', 'latest', as folders" in notes(tmp_path / "in/[!p]*")


def test_files_that_are_left_out_of_the_labels_are_named(save, tmp_path):
    save("y\n0\n1\n", "labels/1.csv")
    save("y\n0\n", "labels/_2.csv")
    dataset = read_dataset(DataSettings(data=save("a,b\n1.5,1\n2,1\n"), labels=f"{tmp_path}/labels/*"))
    assert any(note.startswith("Labels: Left out the file(s) '_2.csv'") for note in dataset.notes)


def test_a_tar_archive_is_refused_by_name(save, tmp_path):
    save("a,y\n" + "1,0\n2,1\n" * 9000, "in/table.csv")
    with pytest.raises(InputError, match="tar archive"):
        values(shutil.make_archive(tmp_path / "in", "gztar", tmp_path / "in"))


def test_empty_parts_and_parquet_parts_with_no_suffix(save, tmp_path):
    table = pd.DataFrame({"a": [1.5, 2], "y": [0, 1]})
    for name, part in {"000000_0": table, "000001_0": table[:0], "part.c000": table}.items():
        save(part.to_parquet(), f"in/{name}")
    empty = {f"e{number}.parquet": b"" for number in range(6)}
    empty |= {"f.csv": b"\r\n", "g.csv.gz": gzip.compress(b"")}
    for name, content in empty.items():
        save(content, f"in/{name}")
    for data in (tmp_path / "in", tmp_path / "in/*", f"file://{tmp_path}/in"):
        dataset = read_dataset(DataSettings(data=data))
        assert dataset.features["a"].tolist() == [1.5, 2, 1.5, 2]
        assert f"Left out the empty file(s) {', '.join(map(repr, empty))}." in dataset.notes
