import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import quote, urlsplit

import ibis
import pandas as pd
import psutil
import pytest
import sqlalchemy
from mlflow import MlflowClient

import lafs
from lafs.config.data import DataSettings
from lafs.io.dataset import read_dataset
from lafs.services.mlflow.client import experiment_id, mlflow_client
from lafs.services.mlflow.registry.versions import Registry
from lafs.services.mlflow.ui import mlflow_server
from lafs.services.workers.children import free_port
from tests.io.engine_checks import EngineChecks, read
from tests.io.tall_table import loans
from tests.promotion.conftest import register

__all__ = ["register"]

SCRIPT = Path(__file__).parents[2] / "deployments" / "shared-stack.sh"
HAS_POSTGRES = shutil.which("initdb") or list(Path("/usr/lib/postgresql").glob("*/bin/initdb"))


pytestmark = pytest.mark.skipif(
    not HAS_POSTGRES, reason="PostgreSQL is not installed (Debian: apt-get install postgresql)"
)
SCHEMES = ["postgresql", "postgres", "postgresql+psycopg2", "postgresql+psycopg"]
PASSWORD = "p@ss/w0rd%"


@pytest.fixture(scope="module")
def shared_stack():
    ports = {f"{name}_PORT": str(free_port()) for name in ("POSTGRES", "MLFLOW", "PREFECT")}
    env = {**os.environ, **ports, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)  # Under root, PostgreSQL runs as another user.
        (Path(folder) / "password").write_text(PASSWORD)
        with subprocess.Popen([SCRIPT, folder], env=env, stdout=subprocess.PIPE, text=True) as stack:
            try:
                logs = Path(folder).glob("*.log")
                assert stack.stdout.readline().startswith("Ready"), [log.read_text() for log in logs]
                yield Path(folder)
            finally:
                stack.terminate()


@pytest.fixture
def shared_servers(shared_stack, monkeypatch):
    """The environment names the stack's MLflow and Prefect servers."""
    for line in (shared_stack / "env").read_text().splitlines():
        monkeypatch.setenv(*line.removeprefix("export ").split("="))


@pytest.fixture
def database_url(shared_stack):
    """Makes a URL of the database behind the stack's MLflow server."""
    port = (shared_stack / "postgres" / "postmaster.pid").read_text().splitlines()[3]

    def url(scheme="postgresql", password=PASSWORD):
        return f"{scheme}://lafs:{quote(password, safe='')}@127.0.0.1:{port}/mlflow"

    return url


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


def test_the_commands_work_against_shared_servers_and_outlast_an_outage(
    shared_stack, shared_servers, planted_csv, lafs_process, lafs_cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "job.yaml").write_text(
        "data: planted.csv\nmethods: mi\nk: 3\nfolds: 2\nmodel: linear\nn_jobs: 1\n"
    )
    relays = {name: Relay(os.environ[name]) for name in ("MLFLOW_TRACKING_URI", "PREFECT_API_URL")}
    moments = {"MLFLOW_TRACKING_URI": "cache/*.npz", "PREFECT_API_URL": "reports/*.html"}
    for name, relay in relays.items():
        monkeypatch.setenv(name, relay.url)
        reached = partial(lambda pattern: any((tmp_path / ".lafs").glob(pattern)), moments[name])
        threading.Thread(target=relay.drop_out_once, args=[reached], daemon=True).start()
    done = lafs_process("retrain", "job.yaml", "--json")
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


@pytest.mark.parametrize("scheme", SCHEMES)
def test_postgresql_is_a_source(database_url, scheme):
    query = "SELECT i / 4.0 AS share, 'a' || i % 3 AS kind, i % 2 AS y FROM generate_series(1, 40) AS i;"
    dataset = read_dataset(DataSettings(data=database_url(scheme), query=query))
    assert dataset.features["share"].tolist() == [i / 4 for i in range(1, 41)]
    assert set(dataset.features["kind"]) == {"a0", "a1", "a2"}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_postgresql_is_a_store_for_several_machines(
    database_url, shared_stack, workspace, register, tmp_path, monkeypatch, scheme
):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", database_url(scheme))
    monkeypatch.setenv("MLFLOW_DEFAULT_ARTIFACT_ROOT", str(shared_stack / "mount"))
    name = scheme.replace("+", "-")
    register(Registry(mlflow_client(), name))
    lafs.promote(name)
    assert not workspace.artifacts.exists()
    monkeypatch.setenv("LAFS_HOME", str(tmp_path / "another machine"))
    assert lafs.load_features(name) == ["x0", "x1"]


def test_every_run_that_keeps_a_shared_databases_files_on_one_machine_says_so(
    database_url, workspace, monkeypatch, capsys
):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", database_url())
    assert experiment_id(mlflow_client(), "local") == experiment_id(mlflow_client(), "local")
    warnings = capsys.readouterr().err
    assert warnings.count(f"{workspace.artifacts}, on this machine") == 2
    assert "w0rd" not in warnings


def test_the_databases_own_reason_is_passed_on_without_the_password(database_url, workspace, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", database_url(password="hunter2"))
    with pytest.raises(lafs.RunError, match="password authentication failed") as caught:
        lafs.history("churn")
    assert "hunter2" not in str(caught.value)
    assert caught.value.__context__ is None


def test_the_ui_puts_no_password_on_a_command_line(database_url, workspace, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", database_url())
    experiment = mlflow_client().create_experiment("shown")
    with mlflow_server(workspace) as server:
        server.wait_until_ready()
        assert MlflowClient(server.url).get_experiment(experiment).name == "shown"
        parent = psutil.Process(server.process.pid)
        commands = [" ".join(each.cmdline()) for each in (parent, *parent.children(recursive=True))]
    assert any("uvicorn" in command for command in commands)
    assert "w0rd" not in "".join([*commands, server.log.read_text()])


@pytest.fixture
def stored_in_postgres(database_url):
    """Stores a frame in the stack's database, and returns the table's name."""
    engine = sqlalchemy.create_engine(database_url("postgresql+psycopg"), poolclass=sqlalchemy.NullPool)

    def store(table):
        name = f"t{uuid.uuid4().hex}"
        table.set_axis([f"c{at}" for at in range(table.shape[1])], axis=1).to_sql(name, engine, index=False)
        with engine.begin() as connection:
            for at, column in enumerate(table):  # pandas cannot write a name with a percent sign.
                rename = f'ALTER TABLE {name} RENAME c{at} TO "{column}"'
                connection.exec_driver_sql(rename, execution_options={"no_parameters": True})
        return name

    return store


class TestQuery(EngineChecks):
    @pytest.fixture
    def store(self, stored_in_postgres, database_url):
        query = "WITH t AS (SELECT * FROM {}) SELECT * FROM t ORDER BY 1 -- any query will do\n;"
        return lambda table: (
            None,
            {"data": database_url(), "query": query.format(stored_in_postgres(table))},
        )

    def test_a_query_that_the_database_cannot_sample_is_streamed(self, stored_in_postgres, database_url):
        query = f"SELECT *, x0 FROM {stored_in_postgres(loans())}"
        dataset = read((None, {"data": database_url(), "query": query})).dataset
        assert dataset.table_rows == 12_000 and len(dataset) < 1100
        assert any("since the database cannot sample them" in note for note in dataset.notes)
        assert "w0rd" not in " ".join(dataset.notes)


class TestIbisOnPostgres(EngineChecks):
    @pytest.fixture
    def store(self, stored_in_postgres, database_url):
        connection = ibis.connect(database_url("postgres"))
        yield lambda table: (connection.table(stored_in_postgres(table)), {})
        connection.disconnect()
