import shutil

import pytest

from lafs.services.servers.session import session
from lafs.services.tracking.client import experiment_id, mlflow_client
from lafs.services.workspace.leases import MLFLOW_TAG, holding_lease


@pytest.mark.parametrize(("is_shared", "status_in_copy"), [(False, "KILLED"), (True, "RUNNING")])
def test_a_copy_never_ends_the_originals_live_run(pipeline, tmp_path, monkeypatch, is_shared, status_in_copy):
    if is_shared:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{shutil.copy(pipeline.mlflow_db, tmp_path)}")
    client = mlflow_client()
    with holding_lease(pipeline) as lease:
        run_id = client.create_run(experiment_id(client, "churn"), tags={MLFLOW_TAG: lease}).info.run_id
        copy = shutil.copytree(pipeline.home, tmp_path / "copy")
        monkeypatch.setenv("LAFS_HOME", str(copy))
        with session():
            assert mlflow_client().get_run(run_id).info.status == status_in_copy
        assert client.get_run(run_id).info.status == "RUNNING"
    assert not list((copy / "leases").glob("*.lease"))
