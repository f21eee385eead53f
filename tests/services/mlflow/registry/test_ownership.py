import shutil

import pytest

import lafs
from lafs import InputError
from lafs.services.mlflow.client import experiment_id, mlflow_client
from lafs.services.mlflow.registry.ownership import DESCRIPTION
from lafs.services.mlflow.registry.versions import Registry
from lafs.services.workspace.leases import MLFLOW_TAG


def add_foreign_version(registry):
    version = registry.client.create_model_version(registry.name, "s3://bucket/model").version
    registry.client.set_registered_model_alias(registry.name, "champion", version)


@pytest.fixture
def foreign(registry):
    registry.client.create_registered_model(registry.name)
    add_foreign_version(registry)
    return registry


@pytest.mark.parametrize("command", [lafs.run, lafs.retrain])
def test_a_foreign_model_is_refused_before_any_work(pipeline, foreign, planted_csv, command):
    before = foreign.model()
    with pytest.raises(InputError, match=r"not created by LAFS.*--name"):
        command(planted_csv, target="label", name="churn")
    assert foreign.model() == before
    assert foreign.client.get_experiment_by_name("churn") is None
    assert not pipeline.snapshots.exists()


def test_no_command_touches_a_foreign_model_until_it_is_handed_over(foreign, register, make_dataset):
    before = foreign.model()
    for command in (lafs.promote, lafs.rollback, lafs.load_features, lafs.history):
        with pytest.raises(InputError, match="not created by LAFS"):
            command("churn")
    with pytest.raises(InputError, match="not created by LAFS"):
        lafs.predict("churn", make_dataset(5).features)
    with pytest.raises(InputError, match="not created by LAFS"):
        register(foreign)
    assert foreign.model() == before
    foreign.client.update_registered_model("churn", f"Our churn model. {DESCRIPTION}.")
    assert register(foreign) == 2

    foreign.client.update_registered_model("churn", "Taken back.")
    assert lafs.load_features("churn", version=2) == ["x0", "x1"]
    with pytest.raises(InputError, match="not created by LAFS"):
        lafs.promote("churn", 2)


def test_a_foreign_version_is_named_and_can_be_replaced(registry, register, make_dataset):
    register(registry)
    registry.client.update_registered_model("churn", "Rewritten by a user.")
    add_foreign_version(registry)
    refusal = "Version 2 of 'churn' was not registered by LAFS"
    with pytest.raises(InputError, match=refusal):
        lafs.load_features("churn")
    with pytest.raises(InputError, match=refusal):
        lafs.predict("churn", make_dataset(5).features)
    with pytest.raises(InputError, match=refusal):
        lafs.promote("churn", 2)
    assert register(registry) == 3
    assert lafs.promote("churn").version == 3


def test_an_empty_model_is_used_only_if_it_may_be_what_a_retraining_left(workspace, monkeypatch):
    def is_refused(name, **details):
        registry = Registry(mlflow_client(), name)
        registry.client.create_registered_model(name, **details)
        try:
            registry.refuse_if_foreign()
        except InputError:
            return True
        return False

    assert not is_refused("bare")
    assert is_refused("described", description="Reserved.")
    assert is_refused("tagged", tags={"team": "risk"})

    monkeypatch.setenv(
        "MLFLOW_TRACKING_URI", f"sqlite:///{shutil.copy(workspace.mlflow_db, workspace.home.parent)}"
    )
    client = mlflow_client()
    client.create_run(experiment_id(client, "failed"), tags={MLFLOW_TAG: "lafs-0"})
    client.create_run(experiment_id(client, "theirs"))
    assert not is_refused("failed")
    assert not is_refused("killed", tags={"lafs.lock.retraining.0": "beat"})
    assert is_refused("theirs")
    assert is_refused("reserved")
