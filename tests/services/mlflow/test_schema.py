import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy
from alembic import command
from mlflow.store.db.utils import _get_alembic_config, _get_latest_schema_revision
from mlflow.store.tracking.dbmodels.initial_models import Base

from lafs import RunError
from lafs.services.mlflow.client import mlflow_client

OLD_REVISION = "1971f2d9a75b"  # It lacks several of today's tables.

# It dies when the first of the migration's steps has run.
KILLED_MIGRATION = """
import os, sqlalchemy
from lafs.services.mlflow.client import mlflow_client

@sqlalchemy.event.listens_for(sqlalchemy.Engine, "after_cursor_execute")
def die(connection, cursor, statement, *rest):
    if statement.startswith("UPDATE alembic_version"):
        os._exit(9)

mlflow_client()
"""


def query(file, statement):
    with closing(sqlite3.connect(file)) as store, store:
        return [row[0] for row in store.execute(statement)]


def revision(file):
    return query(file, "SELECT version_num FROM alembic_version")[0]


@pytest.fixture(scope="module")
def old_store(tmp_path_factory):
    """A store that MLflow's own migrations built, as far as an old revision."""
    file = tmp_path_factory.mktemp("old") / "mlflow.db"
    engine = sqlalchemy.create_engine(f"sqlite:///{file}", poolclass=sqlalchemy.NullPool)
    Base.metadata.create_all(engine)
    config = _get_alembic_config(str(engine.url))
    with engine.begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, OLD_REVISION)
    query(file, "INSERT INTO registered_models (name) VALUES ('churn')")
    return file


def test_a_store_is_created_whatever_pool_the_user_has_configured(workspace, monkeypatch):
    workspace.mlflow_db.unlink()
    monkeypatch.setenv("MLFLOW_SQLALCHEMYSTORE_POOL_SIZE", "7")
    monkeypatch.setenv("MLFLOW_SQLALCHEMYSTORE_MAX_OVERFLOW", "3")
    mlflow_client()
    assert revision(workspace.mlflow_db) == _get_latest_schema_revision()
    assert os.environ["MLFLOW_SQLALCHEMYSTORE_POOL_SIZE"] == "7"
    assert "MLFLOW_SQLALCHEMYSTORE_POOLCLASS" not in os.environ


def test_an_old_store_is_backed_up_and_migrated_once_despite_a_kill(workspace, old_store, capsys):
    shutil.copy(old_store, workspace.mlflow_db)
    assert subprocess.run([sys.executable, "-c", KILLED_MIGRATION]).returncode == 9
    assert workspace.mlflow_db.read_bytes() == old_store.read_bytes()

    with ThreadPoolExecutor(2) as pool:
        clients = list(pool.map(mlflow_client, [workspace] * 2))
    assert [client.get_registered_model("churn").name for client in clients] == ["churn"] * 2
    assert revision(workspace.mlflow_db) == _get_latest_schema_revision()
    (backup,) = workspace.backups.iterdir()
    assert (revision(backup), query(backup, "SELECT name FROM registered_models")) == (
        OLD_REVISION,
        ["churn"],
    )
    assert capsys.readouterr().err.count(f"Its backup is {backup}") == 1
    assert not list(workspace.home.glob("*.partial*"))


def test_a_migration_that_fails_leaves_the_store_as_it_was(workspace, old_store):
    shutil.copy(old_store, workspace.mlflow_db)
    query(workspace.mlflow_db, "DROP TABLE jobs")
    before = workspace.mlflow_db.read_bytes()
    with pytest.raises(RunError, match="could not migrate"):
        mlflow_client()
    assert workspace.mlflow_db.read_bytes() == before


@pytest.mark.parametrize("variable", ["MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"])
def test_a_shared_store_is_never_migrated(workspace, old_store, tmp_path, monkeypatch, variable):
    shared = shutil.copy(old_store, tmp_path / "shared.db")
    monkeypatch.setenv(variable, f"sqlite:///{shared}")
    with pytest.raises(RunError, match="mlflow db upgrade"):
        mlflow_client()
    assert shared.read_bytes() == old_store.read_bytes()


def test_a_store_of_a_newer_mlflow_is_named(workspace, tmp_path, monkeypatch):
    query(workspace.mlflow_db, "UPDATE alembic_version SET version_num = 'future'")
    with pytest.raises(RunError, match="Upgrade MLflow"):
        mlflow_client()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{shutil.copy(workspace.mlflow_db, tmp_path)}")
    with pytest.raises(RunError, match="Upgrade MLflow"):
        mlflow_client()


def test_a_damaged_store_is_named(workspace):
    workspace.mlflow_db.write_bytes(b"half of a backup" * 100)
    with pytest.raises(RunError, match="restore it from a backup"):
        mlflow_client()
