import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import mlflow
import pytest
from mlflow import MlflowClient

import lafs
from lafs.services.mlflow.client import experiment_id, mlflow_client
from lafs.services.mlflow.registry.versions import Registry
from lafs.services.workspace.paths import Workspace


def dump(home):
    with closing(sqlite3.connect(home / "mlflow.db")) as store:
        return "\n".join(store.iterdump())


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def forget_home(workspace):
    workspace.marker.write_text('{"format_version": 1}')


@pytest.fixture
def original(workspace, registry, register):
    """A workspace whose champion is version 1."""
    register(registry)
    lafs.promote("churn")
    return workspace


@pytest.fixture
def use(monkeypatch):
    def use(home):
        monkeypatch.setenv("LAFS_HOME", str(home))
        return Workspace.current()

    return use


@pytest.mark.parametrize("name", ["copy", "a copy für 客户", "100%25 #1?", "home/inside"])
@pytest.mark.parametrize("is_home_recorded", [True, False])
def test_a_copy_stores_and_reads_its_own_versions(original, register, use, tmp_path, name, is_home_recorded):
    if not is_home_recorded:
        forget_home(original)
    copy = use(shutil.copytree(original.home, tmp_path / "staged").rename(tmp_path / name))
    before = {
        path: content for path, content in contents(original.home).items() if "inside" not in path.parts
    }
    register(Registry(mlflow_client(), "churn"), ["x2"])
    lafs.promote("churn")
    assert before == {path: x for path, x in contents(original.home).items() if "inside" not in path.parts}
    shutil.rmtree(original.artifacts)
    assert (lafs.load_features("churn"), lafs.rollback("churn").version) == (["x2"], 1)
    assert lafs.load_features("churn") == ["x0", "x1"]
    assert original.artifacts.as_uri() not in dump(copy.home)


def test_every_location_inside_moves_and_none_outside_does(original, use, tmp_path, make_dataset, capsys):
    client = mlflow_client()
    inside = client.create_experiment("inside", str(original.home / "mine"))
    logged = client.create_logged_model(inside)
    client.create_model_version("churn", logged.artifact_location)
    outside = [f"{original.home}-2/artifacts", (tmp_path / "artifacts").as_uri(), "s3://bucket/artifacts"]
    others = [client.create_experiment(location, location) for location in outside]
    client.log_text(client.create_run(others[1]).info.run_id, "text", "file.txt")
    client.set_registered_model_tag("churn", "lafs.lock.retraining.original", "beat")
    forget_home(original)

    moved = use(original.home.rename(tmp_path / "moved"))
    client = mlflow_client()
    assert f"moved or copied from {original.home}." in capsys.readouterr().err
    assert f"{original.home}/" not in dump(moved.home)
    assert client.get_logged_model(logged.model_id).artifact_location.startswith(moved.home.as_uri())
    assert [client.get_experiment(each).artifact_location for each in others] == outside
    assert client.get_registered_model("churn").tags == {}
    source = MlflowClient(client.tracking_uri).get_model_version_download_uri("churn", "1")
    assert len(mlflow.pyfunc.load_model(source).predict(make_dataset(5).features)) == 5
    mlflow_client()
    assert capsys.readouterr().err == ""


def test_a_link_to_the_workspace_is_no_move_and_a_link_left_behind_is(original, use, tmp_path):
    before = dump(original.home)
    (tmp_path / "link").symlink_to(original.home)
    mlflow_client(use(tmp_path / "link"))
    assert dump(original.home) == before
    original.home.rename(tmp_path / "moved")
    original.home.symlink_to(tmp_path / "moved")
    mlflow_client(use(original.home))
    assert original.artifacts.as_uri() not in dump(tmp_path / "moved")


@pytest.mark.parametrize("is_lafs_home_set", [True, False])
def test_the_store_may_be_named_by_its_address(original, use, tmp_path, monkeypatch, is_lafs_home_set):
    moved = original.home.rename(tmp_path / "moved")
    use(moved if is_lafs_home_set else tmp_path / "other")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///moved/mlflow.db")
    assert lafs.load_features("churn") == ["x0", "x1"]
    assert original.artifacts.as_uri() not in dump(moved)


def test_a_backup_of_the_store_and_the_artifacts_is_enough(original, use, tmp_path):
    restored = use(tmp_path / "restored")
    shutil.copytree(original.artifacts, restored.artifacts)
    shutil.copy(original.mlflow_db, restored.mlflow_db)
    shutil.rmtree(original.home)
    assert lafs.load_features("churn") == ["x0", "x1"]


def test_a_backup_restored_in_place_is_seen_by_a_process_that_was_open(
    original, registry, register, tmp_path
):
    backup = shutil.copytree(original.home, tmp_path / "backup")
    register(registry, ["x2"])
    lafs.promote("churn")
    shutil.rmtree(original.home)
    backup.rename(original.home)
    assert lafs.load_features("churn") == ["x0", "x1"]


def test_an_experiment_with_no_files_yet_moves_too(workspace, use, tmp_path):
    experiment = experiment_id(mlflow_client(), "churn")
    copy = use(shutil.copytree(workspace.home, tmp_path / "copy"))
    assert mlflow_client().get_experiment(experiment).artifact_location == copy.artifacts.as_uri()


def test_files_that_a_copy_wrote_into_the_original_are_fetched(original, register, use, tmp_path):
    copy = use(shutil.copytree(original.home, tmp_path / "copy"))
    register(Registry(MlflowClient(f"sqlite:///{copy.mlflow_db}"), "churn"), ["x2"])
    assert len(list(copy.artifacts.iterdir())) == 1
    mlflow_client()
    shutil.rmtree(original.home)
    assert lafs.load_features("churn", version=2) == ["x2"]


# It dies in the middle of the transaction, when the experiments and runs are rewritten and no version is.
KILLED_RELOCATION = """
import os
from lafs.services.mlflow import client, relocation
real = relocation.relocated
relocation.relocated = lambda uri, *rest: os._exit(9) if str(uri).endswith("/model") else real(uri, *rest)
client.mlflow_client()
"""


def test_a_killed_relocation_changes_nothing_and_several_at_once_do_it_once(original, use, tmp_path, capsys):
    moved = use(original.home.rename(tmp_path / "moved"))
    before = dump(moved.home)
    assert subprocess.run([sys.executable, "-c", KILLED_RELOCATION]).returncode == 9
    assert dump(moved.home) == before
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lafs.load_features, ["churn"] * 4)) == [["x0", "x1"]] * 4
    assert capsys.readouterr().err.count("moved or copied") == 1


def test_a_second_move_after_a_kill_before_the_marker_was_written(original, use, tmp_path):
    marker = original.marker.read_text()
    first = use(original.home.rename(tmp_path / "first"))
    mlflow_client()
    first.marker.write_text(marker)
    second = use(first.home.rename(tmp_path / "second"))
    assert lafs.load_features("churn") == ["x0", "x1"]
    assert first.artifacts.as_uri() not in dump(second.home)


def test_a_run_goes_on_while_the_folder_is_used_under_another_path(original, registry, register, tmp_path):
    other_mount = Workspace(tmp_path / "mount")
    other_mount.home.symlink_to(original.home)
    mlflow_client(other_mount)
    other_mount.home.unlink()  # This process cannot see the other path.
    assert other_mount.artifacts.as_uri() in dump(original.home)
    register(registry, ["x2"])
    assert not other_mount.home.exists()
    assert lafs.load_features("churn", version=2) == ["x2"]
    assert other_mount.artifacts.as_uri() not in dump(original.home)


def test_a_read_only_copy_is_read_and_says_why_it_cannot_be_changed(original, use, tmp_path, monkeypatch):
    forget_home(original)
    moved = use(original.home.rename(tmp_path / "moved"))
    before = contents(moved.home)
    access = os.access  # Permissions would not stop root.
    monkeypatch.setattr(os, "access", lambda path, mode: path != moved.home and access(path, mode))
    assert (lafs.load_features("churn"), len(lafs.history("churn"))) == (["x0", "x1"], 1)
    with pytest.raises(lafs.InputError, match="is read-only"):
        lafs.promote("churn")
    assert contents(moved.home) == before


def test_with_a_shared_database_a_moved_workspace_keeps_its_files(workspace, register, use, monkeypatch):
    shutil.copy(workspace.mlflow_db, "shared.db")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{workspace.home.parent}/shared.db")
    register(Registry(mlflow_client(), "churn"))
    moved = use(workspace.home.rename(workspace.home.with_name("moved")))
    register(Registry(mlflow_client(), "churn"), ["x2"])
    assert [lafs.load_features("churn", version) for version in (1, 2)] == [["x0", "x1"], ["x2"]]
    assert mlflow_client().get_model_version("churn", "2").source.startswith(moved.artifacts.as_uri())
    assert not workspace.home.exists()
