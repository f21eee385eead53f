"""Fixtures with real servers. One Prefect server serves all the tests of a process."""

import gc
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

# A developer's own servers and settings must never be reached by a test.
for name in [name for name in os.environ if name.startswith(("PREFECT_", "MLFLOW_", "LAFS_"))]:
    del os.environ[name]
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(name, "1")
PREFECT_HOME = tempfile.TemporaryDirectory()
os.environ["PREFECT_HOME"] = PREFECT_HOME.name

from lafs.services.environment import set_library_defaults  # noqa: E402

set_library_defaults()  # The dependencies' telemetry is off before any test imports them.
gc.set_threshold(50_000)  # The libraries make millions of lasting objects, and sweeping them is slow.

pytest.register_assert_rewrite("tests.io.engine_checks")

AWKWARD_FOLDER = "my%20données? #1"  # Each of these characters means something else in a URL.


@pytest.fixture(scope="session")
def prefect_workspace(tmp_path_factory):
    from lafs.services.workspace.paths import Workspace

    return Workspace(tmp_path_factory.mktemp("prefect") / AWKWARD_FOLDER)


@pytest.fixture(scope="session")
def prefect_api(prefect_workspace):
    from lafs.services.prefect.client import flush_events
    from lafs.services.prefect.server import prefect_server

    with prefect_server(prefect_workspace) as server:
        server.wait_until_ready()
        yield server.url
        flush_events()


@pytest.fixture(scope="session")
def empty_mlflow_store(tmp_path_factory):
    from lafs.services.mlflow.client import mlflow_client
    from lafs.services.workspace.paths import Workspace

    template = Workspace(tmp_path_factory.mktemp("mlflow") / AWKWARD_FOLDER)
    mlflow_client(template)
    return template.mlflow_db


@pytest.fixture
def workspace(tmp_path, monkeypatch, empty_mlflow_store):
    """A new workspace with an empty MLflow store. The working directory is `tmp_path`."""
    from lafs.services.workspace.paths import Workspace

    monkeypatch.setenv("LAFS_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    created = Workspace.current()
    created.prepare()
    shutil.copy(empty_mlflow_store, created.mlflow_db)
    return created


@pytest.fixture
def pipeline_with_processes(workspace, prefect_api, monkeypatch):
    """The workspace, with the shared Prefect server set for flows here and for commands."""
    monkeypatch.setenv("PREFECT_API_URL", prefect_api)
    return workspace


@pytest.fixture
def pipeline(pipeline_with_processes, threads_as_workers):
    return pipeline_with_processes


class WorkerThread(ThreadPoolExecutor):
    def shutdown(self, kill_workers):
        super().shutdown()


@pytest.fixture
def threads_as_workers(monkeypatch):
    """Jobs run in this process, since a new worker would spend most of a test on its imports."""
    from lafs.services.workers import pool

    monkeypatch.setattr(pool, "_start_worker", lambda: WorkerThread(1))
    monkeypatch.setattr(pool, "_prepare", lambda job: None)
    monkeypatch.setattr(pool, "return_unused_memory", lambda: None)  # It would sweep all that the tests hold.


@pytest.fixture(scope="session")
def lafs_command():
    return str(Path(sys.executable).with_name("lafs"))


@pytest.fixture
def lafs_cli(capsys):
    """Run a command in this process."""
    from lafs.cli.main import run_command

    def call(*arguments):
        capsys.readouterr()
        status = run_command(list(map(str, arguments)))
        return subprocess.CompletedProcess(arguments, status, *capsys.readouterr())

    return call


@pytest.fixture
def lafs_process(lafs_command):
    """Run the installed command in a process of its own."""

    def call(*arguments):
        return subprocess.run(
            [lafs_command, *map(str, arguments)], capture_output=True, text=True, timeout=600
        )

    return call


class RefusingHandler(BaseHTTPRequestHandler):
    def parse_request(self):
        if super().parse_request():
            self.server.requests.append(self.path)
            self.send_error(502)
        return False

    def log_message(self, *_):
        pass


@pytest.fixture
def refusing_proxy(monkeypatch):
    """A proxy that the environment names for every host. It forwards nothing, and keeps the `requests`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), RefusingHandler) as proxy:
        proxy.requests = []
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        for name in ("http_proxy", "https_proxy", "all_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.server_port}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.setenv(name, "")
        yield proxy
        proxy.shutdown()


@pytest.fixture
def planted_csv(tmp_path):
    """200 rows whose label follows `x0`, `x1` and the text column `colour`, among 12 columns."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(200, 11)).round(3), columns=[f"x{j}" for j in range(11)])
    table["colour"] = rng.choice(["red", "green", "blue"], 200)
    signal = table["x0"] + table["x1"] + 2 * (table["colour"] == "red") + 0.2 * rng.normal(size=200)
    table["label"] = np.where(signal > 0.6, "yes", "no")
    table.loc[::17, "x5"] = np.nan
    table.to_csv(tmp_path / "planted.csv", index=False)
    return tmp_path / "planted.csv"


# A test is marked `server` if it uses one of these fixtures, directly or through another.
SERVER_FIXTURES = {"prefect_api", "shared_stack", "auth_server"}


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects by mark.
def pytest_collection_modifyitems(items):
    for item in items:
        if not SERVER_FIXTURES.isdisjoint(getattr(item, "fixturenames", ())):
            item.add_marker(pytest.mark.server)
    # The slow files go first, so that the quick ones fill the end, and no core waits.
    slow_files = {item.path for item in items if item.get_closest_marker("server")}
    items.sort(key=lambda item: item.path not in slow_files)
