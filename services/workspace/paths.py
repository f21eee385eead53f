"""The one folder that holds all local state."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock

from ...errors import InputError
from ...io.atomic import atomic_write

FORMAT_VERSION = 1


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

    def prepare(self) -> None:
        """Create the workspace, or check that this version of LAFS can use it."""
        marker = self.home / "workspace.json"
        if marker.exists():
            if json.loads(marker.read_text())["format_version"] > FORMAT_VERSION:
                raise InputError(f"The workspace {self.home} was written by a newer LAFS. Upgrade LAFS.")
            return
        try:
            self.home.mkdir(parents=True, exist_ok=True)
        except (PermissionError, FileExistsError, NotADirectoryError) as error:
            raise InputError(
                f"Cannot create the workspace {self.home}: {error.strerror}. "
                "Set LAFS_HOME to a folder that you can write to."
            ) from None
        with atomic_write(marker) as scratch:
            scratch.write_text(json.dumps({"format_version": FORMAT_VERSION}))

    def write_report(self, name: str, version: int, page: str) -> Path:
        """Keep a copy of a version's report, and return its path."""
        path = self.reports / f"{name}-v{version}.html"
        with atomic_write(path) as scratch:
            scratch.write_text(page, encoding="utf-8")
        return path

    def lock(self, name: str) -> BaseFileLock:
        """A lock between processes, which the system releases if its holder dies. Not re-entrant."""
        self.prepare()
        folder = self.home / "locks"
        folder.mkdir(exist_ok=True)
        return FileLock(folder / hashlib.sha256(name.encode()).hexdigest()[:24])
