import shutil
import sqlite3
from contextlib import closing
from functools import partial

import pytest
from prefect import get_client
from prefect.settings import PREFECT_API_URL, temporary_settings

from lafs.services.mlflow.client import experiment_id, mlflow_client
from lafs.services.prefect.client import every_offset
from lafs.services.prefect.session import session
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


def test_a_dead_run_is_found_behind_a_thousand_newer_experiments(pipeline):
    client = mlflow_client()
    with holding_lease(pipeline) as lease:
        run_id = client.create_run(experiment_id(client, "churn"), tags={MLFLOW_TAG: lease}).info.run_id
    insert = "INSERT INTO experiments (name, lifecycle_stage, creation_time) VALUES (?, 'active', ?)"
    with closing(sqlite3.connect(pipeline.mlflow_db)) as store, store:
        store.executemany(insert, [(f"other {i}", 2**50 + i) for i in range(1100)])
    assert "churn" not in [experiment.name for experiment in client.search_experiments()]
    with session():
        assert client.get_run(run_id).info.status == "KILLED"


def test_every_page_of_a_prefect_search_is_read(prefect_api):
    with temporary_settings({PREFECT_API_URL: prefect_api}), get_client(sync_client=True) as client:
        created = {client.create_flow_from_name(f"paged {i}") for i in range(5)}
        found = [flow.id for flow in every_offset(partial(client.read_flows, limit=2))]
    assert created <= set(found)
    assert len(found) == len(set(found))
