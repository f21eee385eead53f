"""The one folder that holds all local state."""

import errno
import hashlib
import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock

from ...errors import InputError
from ...io.atomic import atomic_write

FORMAT_VERSION = 1
MIN_FREE_BYTES = 10_000_000
DISK_FULL = "The disk is full. Free some space, perhaps with `lafs clean`, or set LAFS_HOME to another disk."


def is_disk_full(path: Path) -> bool:
    """Whether so little is free that a write may just have failed, and then freed what it had taken."""
    return path.exists() and shutil.disk_usage(path).free < MIN_FREE_BYTES


def sqlite_uri(file: Path, scheme: str = "sqlite") -> str:
    """The address of a SQLite file, escaped only if its path would be misread."""
    plain = f"{scheme}:///{file}"
    if "%" not in plain and "?" not in plain:
        return plain

    import sqlalchemy  # Late, so that the Prefect server's start need not wait for it.

    escaped = sqlalchemy.URL.create(scheme, database=str(file)).render_as_string()
    for uri in (plain, escaped):
        if sqlalchemy.make_url(uri).database == str(file):
            return uri
    raise InputError(
        f"SQLAlchemy {sqlalchemy.__version__} cannot open a database in {file.parent}, because of the '?'. "
        "Upgrade it to 2.1, or set LAFS_HOME to another folder."
    )


@dataclass(frozen=True)
class Workspace:
    home: Path

    @classmethod
    def current(cls) -> "Workspace":
        """`LAFS_HOME`, or `./.lafs`. Nothing is created yet."""
        return cls(Path(os.environ.get("LAFS_HOME") or ".lafs").expanduser().resolve())

    @property
    def snapshots(self) -> Path:
        return self.home / "snapshots"

    @property
    def cache(self) -> Path:
        return self.home / "cache"

    @property
    def reports(self) -> Path:
        return self.home / "reports"

    @property
    def artifacts(self) -> Path:
        return self.home / "artifacts"

    @property
    def leases(self) -> Path:
        return self.home / "leases"

    @property
    def logs(self) -> Path:
        return self.home / "logs"

    @property
    def prefect_home(self) -> Path:
        return self.home / "prefect"

    @property
    def mlflow_db(self) -> Path:
        return self.home / "mlflow.db"

    @property
    def backups(self) -> Path:
        return self.home / "backups"

    @property
    def table_uses(self) -> Path:
        return self.home / "table-uses"

    @property
    def marker(self) -> Path:
        return self.home / "workspace.json"

    def run_artifacts(self, run_id: str) -> Path:
        return self.artifacts / run_id / "artifacts"

    def prepare(self) -> None:
        """Create the workspace, or check that this version of LAFS can use it.

        It holds whole training tables, so a new folder is for its owner only, and is kept out of Git.
        A folder that exists keeps its permissions, and Git goes on seeing any files that it has.
        """
        if self._read_marker():
            return
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise  # It is no fault of the input.
            raise InputError(
                f"Cannot create the workspace {self.home}: {error.strerror}. "
                "Set LAFS_HOME to a folder that you can write to."
            ) from None
        self.require_writable()
        if set(self.home.iterdir()) <= {self.prefect_home}:  # Importing Prefect may have created that.
            with atomic_write(self.home / ".gitignore") as scratch:
                scratch.write_text("*\n")
        self._write_marker({"format_version": FORMAT_VERSION})

    def is_writable(self) -> bool:
        return all(os.access(path, os.W_OK) for path in (self.home, self.mlflow_db) if path.exists())

    def require_writable(self) -> None:
        if not self.is_writable():
            raise InputError(
                f"The workspace {self.home} is read-only, and this command writes to it. Only `features`, "
                "`history` and `predict` do not. Set LAFS_HOME to a copy that you can write to."
            )

    def recorded_home(self) -> Path | None:
        """The folder that the paths in the MLflow store were last pointed at, if that is known."""
        home = self._read_marker().get("home")
        return Path(home) if home else None

    def record_home(self) -> None:
        self._write_marker({**self._read_marker(), "home": str(self.home)})

    def write_report(self, name: str, version: int | None, page: str) -> Path:
        """Keep a copy of a version's report, or of the latest run without one, and return its path."""
        path = self.reports / (f"{name}-no-signal.html" if version is None else f"{name}-v{version}.html")
        with atomic_write(path) as scratch:
            scratch.write_text(page, encoding="utf-8")
        return path

    def lock(self, name: str) -> BaseFileLock:
        """A lock between processes, which the system releases if its holder dies. Not re-entrant."""
        self.prepare()
        self.require_writable()
        folder = self.home / "locks"
        folder.mkdir(exist_ok=True)
        return FileLock(folder / hashlib.sha256(name.encode()).hexdigest()[:24])

    def _read_marker(self) -> dict[str, Any]:
        """The marker's content, which is empty if there is none."""
        if not self.marker.exists():
            return {}
        try:
            content = json.loads(self.marker.read_text())
            is_newer = content["format_version"] > FORMAT_VERSION
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{self.marker} is not LAFS's. Set LAFS_HOME to another folder.") from None
        if is_newer:
            raise InputError(f"The workspace {self.home} was written by a newer LAFS. Upgrade LAFS.")
        return content

    def _write_marker(self, content: dict[str, Any]) -> None:
        with atomic_write(self.marker) as scratch:
            scratch.write_text(json.dumps(content))
