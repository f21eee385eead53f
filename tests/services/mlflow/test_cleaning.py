import shutil

import pytest

from lafs.services.mlflow.addresses import describe_registry
from lafs.services.mlflow.cleaning import clean_workspace
from lafs.services.mlflow.client import experiment_id, mlflow_client
from lafs.services.mlflow.registry.registration import register_version
from lafs.services.workspace.snapshots import store_table


@pytest.fixture
def train_on(make_dataset, train):
    def train_on(seed):
        """Store a table, register a version on it that has no alias, and return the table's file name."""
        dataset = make_dataset(60, seed=seed)
        snapshot = store_table(dataset).snapshot
        trained = train(dataset, ["x0"])
        client = mlflow_client()
        register_version(
            client,
            name="churn",
            run_id=client.create_run(experiment_id(client, "churn")).info.run_id,
            dataset=dataset,
            data_digest=snapshot.digest,
            config={"seed": 0},
            comparison=trained.comparison,
            predictor=trained.predictor,
        )
        client.delete_registered_model_alias("churn", "challenger")
        return snapshot.file

    return train_on


def tables_after_cleaning(workspace, keep_versions=None, dry_run=False):
    clean_workspace(workspace, keep_versions=keep_versions, dry_run=dry_run)
    return {file.name for file in workspace.snapshots.iterdir()}


@pytest.mark.parametrize("variable", ["MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"])
def test_a_table_stays_until_every_registry_has_let_it_go(
    workspace, train_on, make_dataset, tmp_path, monkeypatch, capsys, variable
):
    other = f"sqlite:///{shutil.copy(workspace.mlflow_db, tmp_path / 'other.db')}"
    own = train_on(0)
    both = train_on(1)
    store_table(make_dataset(60, seed=3))
    monkeypatch.setenv(variable, other)
    train_on(1)
    theirs = train_on(2)

    assert tables_after_cleaning(workspace) == {own, both, theirs}
    assert f"the workspace's own store were trained on them. Clean with that registry set: '{own}'" in (
        capsys.readouterr().err
    )
    assert tables_after_cleaning(workspace, keep_versions=0, dry_run=True) == {own, both, theirs}
    monkeypatch.delenv(variable)
    assert tables_after_cleaning(workspace, keep_versions=0) == {both, theirs}
    assert other in capsys.readouterr().err
    monkeypatch.setenv(variable, other)
    mlflow_client().delete_model_version("churn", "2")
    assert tables_after_cleaning(workspace) == {both}
    assert tables_after_cleaning(workspace, keep_versions=0) == set()
    assert not list(workspace.table_uses.iterdir())


def test_a_table_with_no_record_stays_even_when_it_is_used_again(workspace, train_on, capsys):
    table = train_on(0)
    shutil.rmtree(workspace.table_uses)
    train_on(0)
    assert tables_after_cleaning(workspace, keep_versions=0) == {table}
    assert f"delete them by hand: '{table}'" in capsys.readouterr().err


@pytest.mark.parametrize(
    "address", ["https://ann:secret@mlflow.test", "postgresql://db.test/a?password=secret"]
)
def test_a_registry_is_recorded_without_credentials(workspace, monkeypatch, address):
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", address)
    assert ".test" in describe_registry(workspace)
    assert "secret" not in describe_registry(workspace)
