"""Finding the experiment of a name, and the place for its files."""

import shutil

import pytest

import lafs
from lafs.services.mlflow.client import experiment_id, mlflow_client
from lafs.services.mlflow.registry.versions import Registry


@pytest.fixture
def shared(workspace, tmp_path, monkeypatch):
    """A client of a database outside the workspace."""
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{shutil.copy(workspace.mlflow_db, tmp_path)}")
    return mlflow_client()


def location(client, name):
    return client.get_experiment(experiment_id(client, name)).artifact_location


def test_a_deleted_experiment_is_restored_with_a_warning(workspace, capsys):
    client = mlflow_client()
    experiment = experiment_id(client, "churn")
    assert "Warning" not in capsys.readouterr().err
    client.delete_experiment(experiment)
    assert experiment_id(client, "churn") == experiment
    assert client.get_experiment(experiment).lifecycle_stage == "active"
    assert "Warning: The MLflow experiment 'churn' had been deleted" in capsys.readouterr().err


def test_files_that_stay_in_the_workspace_are_named(shared, workspace, capsys):
    assert location(shared, "churn") == workspace.artifacts.as_uri()
    assert "MLFLOW_DEFAULT_ARTIFACT_ROOT" in capsys.readouterr().err


def test_a_place_that_the_team_chose_is_used_without_a_warning(shared, tmp_path, monkeypatch, capsys):
    shared.create_experiment("prepared", "s3://bucket/prepared")
    monkeypatch.setenv("MLFLOW_DEFAULT_ARTIFACT_ROOT", "s3://bucket/team/")
    assert location(shared, "prepared") == "s3://bucket/prepared"
    assert location(shared, "churn") == "s3://bucket/team/churn"
    monkeypatch.setenv("MLFLOW_DEFAULT_ARTIFACT_ROOT", "a mount")
    assert location(shared, "fraud") == (tmp_path / "a mount" / "fraud").as_uri()
    assert capsys.readouterr().err == ""


def test_the_workspaces_own_store_keeps_its_files_whatever_the_root(workspace, monkeypatch):
    monkeypatch.setenv("MLFLOW_DEFAULT_ARTIFACT_ROOT", "s3://bucket/team")
    assert location(mlflow_client(), "churn") == workspace.artifacts.as_uri()


def test_another_machines_folder_is_named_and_not_written_to(
    shared, workspace, register, tmp_path, monkeypatch
):
    register(Registry(shared, "churn"))
    shutil.rmtree(workspace.home)
    workspace.home.touch()  # No folder can be made there, even by root.
    monkeypatch.setenv("LAFS_HOME", str(tmp_path / "here"))
    with pytest.raises(lafs.RunError, match=f"stored in {workspace.artifacts}.*on this machine"):
        lafs.load_features("churn", 1)
    register(Registry(mlflow_client(), "churn"), ["x2"])
    assert lafs.load_features("churn", 2) == ["x2"]


def test_an_experiment_whose_files_need_a_server_says_so(shared):
    shared.create_experiment("churn", "mlflow-artifacts:/1")
    with pytest.raises(lafs.InputError, match="http or https address"):
        experiment_id(shared, "churn")
