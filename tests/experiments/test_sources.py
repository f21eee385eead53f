import gzip
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from lafs.errors import InputError
from lafs.experiments.settings import load_benchmark
from lafs.experiments.sources import locate_tables, read_table

ROWS = [(i * 0.37 % 1, i * 0.61 % 1, i % 2) for i in range(30)]
TSV = "molecule_name\ta\tb\ttarget\n" + "".join(f"m{y}\t{a}\t{b}\t{y}\n" for a, b, y in ROWS)
ARFF = "@relation r\n@attribute a numeric\n@attribute b numeric\n@attribute Class {0,1}\n@data\n"
ARFF += "".join(f"{a},{b},{y}\n" for a, b, y in ROWS)
PMLB_FILE = "/pmlb/clean1/clean1.tsv.gz"


@pytest.fixture
def mirror():
    """PMLB's and OpenML's paths, served on loopback. A page that is text redirects there."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            page = server.pages.get(self.path)
            self.send_response(404 if page is None else 302 if isinstance(page, str) else 200)
            self.send_header("Location", str(page)[:99])
            self.end_headers()
            self.wfile.write(page if isinstance(page, bytes) else b"")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        about = {"url": f"{url}/file", "md5_checksum": hashlib.md5(ARFF.encode()).hexdigest()}
        server.asked = []
        server.pages = {
            PMLB_FILE: "/large",
            "/large": gzip.compress(TSV.encode()),
            "/api/data/list/data_name/lsvt/limit/2/status/active/": b'{"data": {"dataset": [{"did": 7}]}}',
            "/api/data/7": json.dumps({"data_set_description": about}).encode(),
            "/file": ARFF.encode(),
        }
        flags = {"pmlb_url": f"{url}/pmlb", "openml_url": f"{url}/api", "tables": "clean1,lsvt"}
        server.config = load_benchmark("real", False, None, flags)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_tables_are_fetched_once_and_read_without_identifiers(mirror, tmp_path):
    files = locate_tables(mirror.config, tmp_path, print)
    assert [(read_table(path).names, len(read_table(path))) for path in files.values()] == [
        (["a", "b"], 30)
    ] * 2
    mirror.asked.clear()
    assert locate_tables(mirror.config, tmp_path, print) == files
    assert mirror.asked == []


@pytest.mark.parametrize(
    ("path", "page", "message", "kept"),
    [
        (PMLB_FILE, None, "clean1: the server answers 404", []),
        (PMLB_FILE, b"<html>Please log in</html>", "clean1: the download is damaged", []),
        (PMLB_FILE, gzip.compress(TSV.encode(), mtime=0)[:-20], "clean1: the download is damaged", []),
        ("/api/data/7", b"{}", "lsvt: the server's answer makes no sense", ["clean1.tsv.gz"]),
        ("/file", ARFF.encode()[:-9], "lsvt: the download is damaged", ["clean1.tsv.gz"]),
    ],
    ids=["absent", "web page", "cut short", "no description", "wrong checksum"],
)
def test_a_bad_download_never_reaches_the_cache(mirror, tmp_path, path, page, message, kept):
    mirror.pages[path] = page
    with pytest.raises(InputError, match=message):
        locate_tables(mirror.config, tmp_path, print)
    assert [file.name for file in tmp_path.iterdir()] == kept


def test_without_a_network_it_says_which_file_to_put_where(mirror, tmp_path):
    mirror.shutdown()
    mirror.server_close()
    with pytest.raises(InputError, match="cannot be reached") as refusal:
        locate_tables(mirror.config, tmp_path, print)
    assert all(part in str(refusal.value) for part in (str(tmp_path), "clean1.tsv.gz from", "lsvt.arff from"))
    for name in ("clean1.tsv.gz", "lsvt.arff"):
        (tmp_path / name).touch()
    assert list(locate_tables(mirror.config, tmp_path, print)) == ["clean1", "lsvt"]


@pytest.mark.parametrize(
    ("present", "flags", "expected"),
    [
        ("pcmac.csv dna.parquet Sonar.tsv.gz mine.csv", {}, ["sonar", "dna", "pcmac"]),
        ("pcmac.csv gisette.arff", {}, ["gisette"]),
        ("b.csv a.csv notes.md", {}, ["a", "b"]),
        ("b.csv a.csv", {"most_tables": 1}, ["a"]),
        ("sonar.csv mine.csv", {"tables": "mine"}, ["mine"]),
    ],
)
def test_which_tables_of_a_folder_run(tmp_path, present, flags, expected):
    for name in present.split():
        (tmp_path / name).touch()
    said = []
    config = load_benchmark("real", False, None, {"data_dir": tmp_path, **flags})
    assert list(locate_tables(config, tmp_path, said.append)) == expected
    assert any("runs in its place" in line for line in said) == ("pcmac" in expected)


def test_missing_tables_are_named(mirror, tmp_path):
    def locate(**changes):
        locate_tables(mirror.config.model_copy(update=changes), tmp_path, print)

    with pytest.raises(InputError, match="no table in"):
        locate(data_dir=tmp_path / "absent")
    with pytest.raises(InputError, match="Did you mean 'sonar'"):
        locate(tables=["sonr"])
    (tmp_path / "clean1.csv").touch()
    with pytest.raises(InputError, match="no table 'lsvt'"):
        locate(data_dir=tmp_path)
