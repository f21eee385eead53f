import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd
import pytest
from mlflow import MlflowClient

from lafs.services.servers.children import free_port

SCRIPT = Path(__file__).parents[2] / "deployments" / "shared-stack.sh"
HAS_POSTGRES = shutil.which("initdb") or list(Path("/usr/lib/postgresql").glob("*/bin/initdb"))


@pytest.fixture
def shared_stack(monkeypatch):
    ports = {f"{name}_PORT": str(free_port()) for name in ("POSTGRES", "MLFLOW", "PREFECT")}
    env = {**os.environ, **ports, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)  # Under root, PostgreSQL runs as another user.
        with subprocess.Popen([SCRIPT, folder], env=env, stdout=subprocess.PIPE, text=True) as stack:
            try:
                logs = Path(folder).glob("*.log")
                assert stack.stdout.readline().startswith("Ready"), [log.read_text() for log in logs]
                for line in (Path(folder) / "env").read_text().splitlines():
                    monkeypatch.setenv(*line.removeprefix("export ").split("="))
                yield Path(folder)
            finally:
                stack.terminate()


class Relay:
    """Forwards a loopback port to a server, and can cut it off."""

    def __init__(self, url):
        self.target, self.down, self.connections, self.refused = urlsplit(url).port, False, [], 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(str(self.target), str(self.listener.getsockname()[1]))
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            while client := self.listener.accept()[0]:
                if self.down:
                    self.refused += 1
                    client.close()
                    continue
                server = socket.create_connection(("127.0.0.1", self.target))
                self.connections += [client, server]
                for ends in ((client, server), (server, client)):
                    threading.Thread(target=self.forward, args=ends, daemon=True).start()

    def forward(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def drop_out_once(self, is_time):
        """Stay down until two attempts have failed."""
        while not is_time():
            time.sleep(0.02)
        self.down = True
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        while self.refused < 2:
            time.sleep(0.02)
        time.sleep(4)
        self.down = False


@pytest.mark.skipif(
    not HAS_POSTGRES, reason="PostgreSQL is not installed (Debian: apt-get install postgresql)"
)
def test_the_commands_work_against_shared_servers_and_outlast_an_outage(
    shared_stack, planted_csv, lafs_cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "job.yaml").write_text("data: planted.csv\nmethods: mi\nk: 3\nfolds: 3\nn_jobs: 1\n")
    relays = {name: Relay(os.environ[name]) for name in ("MLFLOW_TRACKING_URI", "PREFECT_API_URL")}
    moments = {"MLFLOW_TRACKING_URI": "cache/*.npz", "PREFECT_API_URL": "reports/*.html"}
    for name, relay in relays.items():
        monkeypatch.setenv(name, relay.url)
        reached = partial(lambda pattern: any((tmp_path / ".lafs").glob(pattern)), moments[name])
        threading.Thread(target=relay.drop_out_once, args=[reached], daemon=True).start()
    done = lafs_cli("retrain", "job.yaml", "--json")
    assert done.returncode == 0, done.stderr
    assert all(relay.refused >= 2 for relay in relays.values())
    summary = json.loads(done.stdout)
    assert (summary["decision"], summary["version"]) == ("promoted", 1)
    assert not {"mlflow.db", "artifacts"} & {path.name for path in (tmp_path / ".lafs").iterdir()}
    run = MlflowClient(os.environ["MLFLOW_TRACKING_URI"]).get_run(summary["run_id"])
    assert run.info.artifact_uri.startswith("mlflow-artifacts:")
    assert list((shared_stack / "artifacts").rglob("feature_set.json"))

    monkeypatch.setenv("LAFS_HOME", str(tmp_path / "another machine"))
    assert json.loads(lafs_cli("features", "planted", "--json").stdout)["features"] == summary["features"]
    assert lafs_cli("predict", "planted", planted_csv, "--output", "scored.csv").returncode == 0
    assert (pd.read_csv("scored.csv")["prediction"] == pd.read_csv(planted_csv)["label"]).mean() > 0.9
