"""Creating the workspace's MLflow store, and keeping its schema at the installed MLflow's revision."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from functools import cache
from importlib import resources
from pathlib import Path

import mlflow
import sqlalchemy

from ...config.data import without_credentials
from ...errors import RunError
from ...io.atomic import PARTIAL_SUFFIX, atomic_write
from ...progress import progress
from ..environment import environment
from ..workspace.paths import Workspace, sqlite_uri
from .addresses import sqlite_file

STORE_LOCK = "mlflow-database"
MAX_WAIT_SECONDS = 600  # for another process's transaction, which may be a migration
# SQLAlchemy refuses any size for this pool, so the user's own sizes are unset.
_NO_POOL = {
    "MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool",
    "MLFLOW_SQLALCHEMYSTORE_POOL_SIZE": None,
    "MLFLOW_SQLALCHEMYSTORE_MAX_OVERFLOW": None,
}


def connect(workspace: Workspace) -> "closing[sqlite3.Connection]":
    """A connection to the workspace's store, on which every transaction is begun explicitly."""
    return closing(sqlite3.connect(workspace.mlflow_db, timeout=MAX_WAIT_SECONDS, isolation_level=None))


def create_store(workspace: Workspace) -> None:
    """Build the store under another name, since one that is half made never opens again."""
    with workspace.lock(STORE_LOCK):
        if not workspace.mlflow_db.exists():
            scratch = _fresh_scratch(workspace)
            _upgrade(scratch)
            scratch.replace(workspace.mlflow_db)


def migrate_store(workspace: Workspace) -> None:
    """If an older MLflow wrote the workspace's store, back it up and migrate it.

    The migration runs on a copy, which then replaces the store's content in one transaction.
    """
    with connect(workspace) as store:
        if not _needs_migration(workspace, store):
            return
    if not workspace.is_writable():
        raise RunError(
            f"The store {workspace.mlflow_db} must be migrated for MLflow {mlflow.__version__}, and the "
            "workspace is read-only. Use a copy that you can write to, or install the MLflow that wrote it."
        )
    with workspace.lock(STORE_LOCK), connect(workspace) as store:
        if not _needs_migration(workspace, store):  # Another process did it, and may now be writing.
            return
        # Held until the connection closes, so that nothing is written between the backup and the end.
        store.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
        backup = workspace.backups / f"mlflow-{datetime.now(UTC):%Y%m%d}-{_revision(store)}.db"
        with atomic_write(backup) as unfinished, closing(sqlite3.connect(unfinished)) as copy:
            store.backup(copy)
        progress.say(
            f"Migrating the workspace's store to MLflow {mlflow.__version__}. Its backup is {backup}."
        )
        scratch = _fresh_scratch(workspace)
        with closing(sqlite3.connect(scratch)) as copy:
            store.backup(copy)
            try:
                _upgrade(scratch)
            except Exception as error:  # MLflow's migration scripts share no base class.
                raise RunError(
                    f"MLflow {mlflow.__version__} could not migrate {workspace.mlflow_db}, which is "
                    f"unchanged: {error}\nCheck the free disk space, or install the MLflow that wrote it."
                ) from error
            copy.backup(store)  # Not a rename, which would leave open connections on the old file.
        scratch.unlink()


def check_shared_schema(uri: str) -> None:
    """Refuse a database of another MLflow. MLflow itself would migrate one that lacks a table, unasked."""
    from alembic.migration import MigrationContext

    file = sqlite_file(uri)
    if file is not None and not file.exists():
        return
    engine = sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool)
    with engine.connect() as connection:
        revision = MigrationContext.configure(connection).get_current_revision()
    if revision is None or revision == _known_revisions()[0]:
        return
    _refuse_if_newer(revision, without_credentials(uri))
    raise RunError(
        f"The MLflow store at {without_credentials(uri)} belongs to an MLflow older than "
        f"{mlflow.__version__}, and LAFS does not migrate a store that others may use. "
        "Back it up, then run `mlflow db upgrade` on it, or install the version that wrote it."
    )


def _needs_migration(workspace: Workspace, store: sqlite3.Connection) -> bool:
    try:
        revision = _revision(store)
    except sqlite3.DatabaseError as error:
        raise RunError(
            f"Cannot read the MLflow store {workspace.mlflow_db}: {error}. "
            "Check your access to it. If it is damaged, restore it from a backup."
        ) from None
    _refuse_if_newer(revision, str(workspace.mlflow_db))
    return revision != _known_revisions()[0]


def _revision(store: sqlite3.Connection) -> str:
    return store.execute("SELECT max(version_num) FROM alembic_version").fetchone()[0]


def _refuse_if_newer(revision: str, location: str) -> None:
    if revision not in _known_revisions():
        raise RunError(
            f"The MLflow store at {location} was written by an MLflow newer than {mlflow.__version__} "
            f"(schema revision {revision}). Upgrade MLflow: `pip install --upgrade mlflow`."
        )


@cache
def _known_revisions() -> list[str]:
    """The installed MLflow's schema revisions, newest first."""
    from alembic.script import ScriptDirectory

    scripts = ScriptDirectory(str(resources.files("mlflow.store.db_migrations")))
    return [script.revision for script in scripts.walk_revisions()]


def _fresh_scratch(workspace: Workspace) -> Path:
    """The path at which to build a store, cleared of what a killed command left."""
    scratch = workspace.home / f"mlflow.db{PARTIAL_SUFFIX}"
    for leftover in workspace.home.glob(f"{scratch.name}*"):
        leftover.unlink()
    return scratch


def _upgrade(file: Path) -> None:
    """Bring a SQLite file, which need not exist, to the newest revision, by `mlflow db upgrade`."""
    from mlflow.db import commands

    with environment(**_NO_POOL):  # No connection may stay open on a file that is about to be renamed.
        commands.main(["upgrade", sqlite_uri(file)], standalone_mode=False)
