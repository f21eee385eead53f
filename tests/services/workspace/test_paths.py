import stat
import subprocess

import pytest

from lafs import InputError
from lafs.experiments import sources
from lafs.experiments.settings import load_benchmark
from lafs.flows.launch import launch_benchmark
from lafs.services.mlflow.cleaning import clean_workspace
from lafs.services.workspace.paths import Workspace


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_new_workspace_is_private_and_git_does_not_see_it(tmp_path):
    workspace = Workspace(tmp_path / "deep" / ".lafs")
    workspace.prepare()
    workspace.write_report("churn", 1, "page")
    assert mode(workspace.home) == 0o700
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=tmp_path) == b""


def test_so_is_one_that_a_benchmark_creates_for_its_tables(tmp_path, monkeypatch):
    def fetch(name, config, file):
        file.parent.mkdir(parents=True)
        raise ValueError

    monkeypatch.setattr(sources, "_fetch", fetch)
    monkeypatch.setenv("LAFS_HOME", str(tmp_path / "new"))
    with pytest.raises(InputError, match="Cannot fetch"):
        launch_benchmark(load_benchmark("real", True, None, {}))
    assert mode(tmp_path / "new") == 0o700
    assert (tmp_path / "new" / ".gitignore").exists()


@pytest.mark.parametrize("file", ["notes.txt", ".gitignore"])
def test_a_folder_of_the_users_keeps_its_permissions_and_what_git_sees(tmp_path, file):
    tmp_path.chmod(0o775)
    (tmp_path / file).write_text("mine")
    Workspace(tmp_path).prepare()
    assert mode(tmp_path) == 0o775
    assert {path.name for path in tmp_path.iterdir()} == {file, "workspace.json"}
    assert (tmp_path / file).read_text() == "mine"


def test_another_programs_workspace_file_is_left_alone(tmp_path):
    (tmp_path / "workspace.json").write_text('{"projects": {}}')
    with pytest.raises(InputError, match="Set LAFS_HOME to another folder"):
        Workspace(tmp_path).prepare()


def test_cleaning_frees_only_what_lafs_wrote(workspace):
    theirs = {"logs/train.log", "logs/2024/a.log", "cache/embeddings.npz", "snapshots/monday.csv"}
    ours = {"logs/prefect.log", f"cache/{'a' * 32}.npz", f"snapshots/.{'b' * 32}.partial"}
    for name in theirs | ours:
        (workspace.home / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace.home / name).touch()
    clean_workspace(workspace, keep_versions=None, dry_run=False)
    assert {name for name in theirs | ours if (workspace.home / name).exists()} == theirs
