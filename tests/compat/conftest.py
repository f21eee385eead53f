"""Each release that brought a stored format, run from Git's history, and the workspace that it leaves.

A release runs once in each test process that asks for it, so keep these tests in one file.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tomllib
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

LATEST = "e38b809"  # model format 2
RELEASES = [LATEST, "323ecdf"]  # format 1
ROOT = Path(__file__).parents[2]

# Python runs this at every start, so each worker and server of the release reports which LAFS it imports.
SITECUSTOMIZE = """
import importlib.util, pathlib
with pathlib.Path(__file__).with_name("origins.txt").open("a") as log:
    print(importlib.util.find_spec("lafs").origin, file=log)
"""


@dataclass(frozen=True)
class Release:
    """What the release left. `program.py` says how it was made."""

    commit: str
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


def install_release(commit, site):
    """Lay the release out in the folder `site` as its wheel would, and return its `lafs` script."""
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.fail(
            f"These tests need the release, commit {commit}, from Git's history. "
            f"In a shallow clone, run `git fetch --unshallow`. Git said: {archive.stderr.decode()}",
            pytrace=False,
        )
    checkout = site / "checkout"
    checkout.mkdir()
    subprocess.run(["tar", "-x", "-C", checkout], input=archive.stdout, check=True)
    project = tomllib.loads((checkout / "pyproject.toml").read_text())
    for package, folder in project["tool"]["setuptools"]["package-dir"].items():
        (checkout / folder).rename(site.joinpath(*package.split(".")))
    (site / "sitecustomize.py").write_text(SITECUSTOMIZE)
    script = site / "lafs-script"
    script.write_text("from lafs.cli.main import main\nmain()\n")
    return script


def run_program(version, commit, script, project, prefect_api, import_path):
    record = project.parent / f"{version}.json"
    scope = "all" if commit == LATEST else "stored"
    variables = {
        "LAFS_HOME": str(project / ".lafs"),
        "PREFECT_API_URL": prefect_api,
        "PYTHONPATH": os.pathsep.join(map(str, import_path)),
        "COLUMNS": "300",  # No flag in a help page is then cut short.
    }
    done = subprocess.run(
        [sys.executable, "-P", "-m", "tests.compat.program", version, scope, script, record],
        cwd=project,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=1200,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(record.read_text())


@pytest.fixture(scope="session")
def run_release(tmp_path_factory, prefect_api):
    @cache
    def run(commit):
        site = tmp_path_factory.mktemp("release-code")
        project = tmp_path_factory.mktemp("release") / "project"
        project.mkdir()
        unpacked = install_release(commit, site)
        record = run_program("release", commit, unpacked, project, prefect_api, [site, ROOT])

        origins = (site / "origins.txt").read_text().splitlines()
        assert len(origins) > 1  # The workers too.
        assert set(origins) == {str(site / "lafs" / "__init__.py")}
        return Release(commit, project, shutil.copytree(project, project.with_name("backup")), record)

    return run


@pytest.fixture(scope="session")
def run_today(run_release, prefect_api, lafs_command):
    @cache
    def run(commit):
        release = run_release(commit)
        release.restore()
        return run_program("today", commit, lafs_command, release.project, prefect_api, [ROOT])

    return run


@pytest.fixture(params=RELEASES)
def release(request, run_release):
    return run_release(request.param)


@pytest.fixture
def today(release, run_today):
    """What the program sees when today's code carries on with the release's workspace."""
    return run_today(release.commit)


@pytest.fixture
def release_workspace(release, prefect_api, threads_as_workers, monkeypatch):
    """The workspace as the release left it, free to change. The working directory is its project."""
    release.restore()
    monkeypatch.chdir(release.project)
    monkeypatch.setenv("LAFS_HOME", str(release.home))
    monkeypatch.setenv("PREFECT_API_URL", prefect_api)
    return release.home
