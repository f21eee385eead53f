import logging
import threading
from base64 import b64decode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from lafs import RunError
from lafs.services import webhook


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.logins.append(b64decode(self.headers.get("Authorization", "")[6:]).decode())
        if "silent" not in self.path:
            self.send_response(200)
            self.send_header("Content-Length", "1000")  # The body never comes.
            self.end_headers()
        self.rfile.read()

    def log_message(self, *_):
        pass


@pytest.fixture
def notify(monkeypatch, caplog, capsys):
    """Sends a failure to an address, and returns the logins that arrived and the warnings."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(webhook, "_PAUSES", (0, 0, 0))
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "httpx")
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.logins = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

        def notify(address):
            monkeypatch.setenv(webhook.VARIABLE, address.format(f"127.0.0.1:{server.server_port}"))
            webhook.notify_failure("churn", RunError("It broke."))
            warnings = capsys.readouterr().err
            assert "s3cret" not in warnings + caplog.text
            return server.logins, warnings

        yield notify
        server.shutdown()


@pytest.mark.parametrize(
    ("address", "login"),
    [
        ("http://ann:s3cret@{}/hook", "ann:s3cret"),
        ("http://ann%40work:s3cret%2F@@{}", "ann@work:s3cret/@"),
        ("http://s3cret@{}/hook", "s3cret:"),
        ("HTTP://{}/s3cret?key=s3cret\n", ""),
    ],
)
def test_it_is_delivered_once_with_its_login_and_its_address_is_not_logged(notify, address, login):
    assert notify(address) == ([login], "")


@pytest.mark.parametrize("address", ["{}/s3cret", "ftp://{}/s3cret", "http://ann:s3cret#@{}"])
def test_an_unusable_address_is_a_warning(notify, address):
    logins, warnings = notify(address)
    assert not logins
    assert "not an http or https address" in warnings


def test_a_silent_receiver_is_given_up_on(notify, monkeypatch):
    monkeypatch.setattr(webhook, "_TIMEOUT_SECONDS", 0.1)
    assert "Timeout" in notify("http://{}/silent/s3cret")[1]
