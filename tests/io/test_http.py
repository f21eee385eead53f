import threading
import time
from contextlib import ExitStack, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from lafs.config.data import DataSettings
from lafs.errors import InputError
from lafs.io.dataset import read_dataset
from lafs.io.sources import http

SIGNED = "/a%2Fb/t%7e.csv?X-Credential=k%2F2024%2fs3&sig=s3cret%2B%3D~*&path=a::b"
LINES = [b"a,y\n", *(b"%d.5,%d\n" % (number, number % 2) for number in range(12))]
VALUES = [number + 0.5 for number in range(12)]


class Handler(BaseHTTPRequestHandler):
    """Serves one table under any path, also as a proxy. The path's first word picks a mishap."""

    def do_GET(self):
        self.server.requests.append(self.path)
        if self.path.startswith("/denied"):
            return self.send_error(403)
        self.send_response(302 if self.path == "/moved" else 200)
        self.send_header("Location", SIGNED)
        self.send_header("Content-Length", sum(map(len, LINES)))
        self.end_headers()
        with suppress(ConnectionError):
            for line in LINES[:5] if self.path.startswith(("/cut", "/stalled")) else LINES:
                self.wfile.write(line)
                time.sleep(0.2 * self.path.startswith("/slow"))
        if self.path.startswith("/stalled"):
            self.rfile.read()  # until the client gives up

    def log_message(self, *arguments):
        pass


@pytest.fixture
def start_server(monkeypatch):
    for name in ("http_proxy", "no_proxy", "HTTP_PROXY", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with ExitStack() as cleanup:

        def start():
            server = cleanup.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            server.requests = []
            threading.Thread(target=partial(server.serve_forever, 0.01), daemon=True).start()
            cleanup.callback(server.shutdown)
            return f"http://127.0.0.1:{server.server_port}", server.requests

        yield start


def values(url):
    return read_dataset(DataSettings(data=url)).features["a"].tolist()


def test_a_signed_url_is_sent_once_and_byte_for_byte_even_after_a_redirect(start_server):
    address, requests = start_server()
    assert values(address + SIGNED) == values(f"{address}/moved") == values(f"{address}/ä b.csv") == VALUES
    assert requests == [SIGNED, "/moved", SIGNED, "/%C3%A4%20b.csv"]


def test_the_proxy_variables_are_obeyed(start_server, monkeypatch):
    address, direct = start_server()
    proxy, proxied = start_server()
    monkeypatch.setenv("http_proxy", proxy)
    assert values(address + SIGNED) == VALUES
    assert (direct, proxied) == ([], [address + SIGNED])
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert values(address + SIGNED) == VALUES
    assert (direct, len(proxied)) == ([SIGNED], 1)


def test_only_silence_ends_a_download(start_server, monkeypatch):
    address, _ = start_server()
    monkeypatch.setattr(http, "MAX_SILENCE_SECONDS", 2)
    assert values(f"{address}/slow") == VALUES
    monkeypatch.setattr(http, "MAX_SILENCE_SECONDS", 0.2)
    with pytest.raises(InputError, match="Timeout"):
        values(f"{address}/stalled")


@pytest.mark.parametrize("query", ["?sig=s3cret%2B", "?s3cret"])
@pytest.mark.parametrize(("path", "cause"), [("/denied", "403"), ("/cut", "not completed")])
def test_a_failure_names_its_cause_and_no_secret(start_server, path, cause, query):
    address, _ = start_server()
    with pytest.raises(InputError, match=cause) as caught:
        values(address + path + query)
    assert "s3cret" not in str(caught.value)
