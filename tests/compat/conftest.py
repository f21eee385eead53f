"""The last release, run from Git's history, and the workspace that it leaves.

The release runs once in each test process that asks for it, so keep its tests in one file.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest

RELEASE_COMMIT = "323ecdf"
ROOT = Path(__file__).parents[2]

# Python runs this at every start, so each worker and server of the release reports which LAFS it imports.
SITECUSTOMIZE = """
import importlib.util, json, pathlib, sys
with pathlib.Path(__file__).with_name("processes.jsonl").open("a") as log:
    print(json.dumps([sys.orig_argv, importlib.util.find_spec("lafs").origin]), file=log)
"""


@dataclass(frozen=True)
class Release:
    """What the release left. `program.py` says how it was made."""

    project: Path  # the user's folder: tables, configs, pickles and the workspace
    backup: Path  # a copy of that folder, which nothing changes
    record: dict  # what the program saw

    @property
    def home(self):
        return self.project / ".lafs"

    def restore(self):
        """Undo all changes to the project, in place: MLflow has stored its absolute path."""
        database = self.home / "mlflow.db"
        for path in [*self.project.glob("*"), *self.home.glob("*")]:
            if path.is_dir() and path != self.home:
                shutil.rmtree(path, ignore_errors=True)
            elif path.is_file() and path != database:
                path.unlink()
        shutil.copytree(
            self.backup, self.project, ignore=shutil.ignore_patterns(database.name), dirs_exist_ok=True
        )
        # Through SQLite, since MLflow keeps this process's connections to the file open.
        saved = self.backup / database.relative_to(self.project)
        with closing(sqlite3.connect(saved)) as source, closing(sqlite3.connect(database)) as target:
            source.backup(target)


def install_release(site):
    """Lay the release out in the folder `site` as its wheel would, and return its `lafs` script."""
    subpackages = ("cli", "configs", "flows", "tasks")
    archive = subprocess.run(
        ["git", "archive", RELEASE_COMMIT, "lafs", *subpackages], cwd=ROOT, capture_output=True
    )
    if archive.returncode:
        pytest.fail(
            f"These tests need the release, commit {RELEASE_COMMIT}, from Git's history. "
            f"In a shallow clone, run `git fetch --unshallow`. Git said: {archive.stderr.decode()}",
            pytrace=False,
        )
    subprocess.run(["tar", "-x", "-C", site], input=archive.stdout, check=True)
    for name in subpackages:
        (site / name).rename(site / "lafs" / name)
    (site / "sitecustomize.py").write_text(SITECUSTOMIZE)
    script = site / "lafs-script"
    script.write_text("from lafs.cli.main import main\nmain()\n")
    return script


def run_program(version, script, project, prefect_api, import_path):
    record = project.parent / f"{version}.json"
    variables = {
        "LAFS_HOME": str(project / ".lafs"),
        "PREFECT_API_URL": prefect_api,
        "PYTHONPATH": os.pathsep.join(map(str, import_path)),
        "COLUMNS": "300",  # No flag in a help page is then cut short.
    }
    done = subprocess.run(
        [sys.executable, "-P", "-m", "tests.compat.program", version, script, record],
        cwd=project,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=1200,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(record.read_text())


@pytest.fixture(scope="session")
def release(tmp_path_factory, prefect_api):
    site = tmp_path_factory.mktemp("release-code")
    project = tmp_path_factory.mktemp("release") / "project"
    project.mkdir()
    record = run_program("release", install_release(site), project, prefect_api, [site, ROOT])

    processes = [json.loads(line) for line in (site / "processes.jsonl").read_text().splitlines()]
    assert {origin for _, origin in processes} == {str(site / "lafs" / "__init__.py")}
    assert any("lafs.tasks.workers" in arguments for arguments, _ in processes)
    return Release(project, shutil.copytree(project, project.with_name("backup")), record)


@pytest.fixture(scope="session")
def today(release, prefect_api, lafs_command):
    """What the program sees when today's code carries on with the release's workspace."""
    release.restore()
    return run_program("today", lafs_command, release.project, prefect_api, [ROOT])


@pytest.fixture
def release_workspace(release, prefect_api, monkeypatch):
    """The workspace as the release left it, free to change. The working directory is its project."""
    release.restore()
    monkeypatch.chdir(release.project)
    monkeypatch.setenv("LAFS_HOME", str(release.home))
    monkeypatch.setenv("PREFECT_API_URL", prefect_api)
    return release.home
