import json
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from lafs.services.environment import process_state_restored
from lafs.services.mlflow.client import forget_reachable_stores


class ScriptedHandler(BaseHTTPRequestHandler):
    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        endpoint = self.path.partition("?")[0].rpartition("/mlflow/")[2]
        self.server.endpoints.append(endpoint)
        self.server.logins.add(self.headers.get("Authorization"))
        status, body = (self.server.answers.get(endpoint) or [(200, {})]).pop(0)
        if status is None:
            return
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def scripted_server(tmp_path, monkeypatch):
    """Starts a stand-in for MLflow, for what a real server does not do on demand.

    It keeps the `endpoints` and `logins` that it saw. `answers` holds each endpoint's next statuses and
    bodies, where the status None hangs up. All else gets an empty success.
    """
    monkeypatch.setenv("LAFS_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    forget_reachable_stores()
    with ExitStack() as stack, process_state_restored():

        def start():
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), ScriptedHandler))
            server.endpoints, server.logins, server.answers = [], set(), {}
            server.host = f"127.0.0.1:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(server.shutdown)
            return server

        yield start
