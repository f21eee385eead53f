"""A real MLflow server with basic authentication, on which a user may see only what they are granted."""

import shutil
import sys
from pathlib import Path
from uuid import uuid4

import httpx
import pytest

import lafs
from lafs.promotion.decision import Decision
from lafs.services.failures import explain_failure
from lafs.services.mlflow.client import experiment_id, forget_reachable_stores, mlflow_client
from lafs.services.mlflow.registry.versions import Registry
from lafs.services.prefect.schedule import Schedule
from lafs.services.prefect.scheduler import serve_schedule
from lafs.services.prefect.session import session
from lafs.services.webhook import failure_reason
from lafs.services.workers import children
from lafs.services.workspace.leases import MLFLOW_TAG, holding_lease

PASSWORD = "a-long-password"
QUICK = {"target": "label", "methods": "mi", "k": 3, "folds": 2, "n_jobs": 1, "model": "linear"}
DENIED = 'status 403: "Permission denied"'
SETTINGS = f"""
[mlflow]
default_permission = NO_PERMISSIONS
database_uri = sqlite:///{{folder}}/users.db
admin_username = admin
admin_password = {PASSWORD}
auth_cache_ttl_seconds = 600
"""


@pytest.fixture(scope="module")
def auth_server(tmp_path_factory, empty_mlflow_store):
    """The administrator's connection to a server with the users ann and bob."""
    folder = tmp_path_factory.mktemp("auth")
    (folder / "auth.ini").write_text(SETTINGS.format(folder=folder))
    port = children.free_port()
    url = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "mlflow", "server", "--app-name", "basic-auth", "--workers", "1"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--artifacts-destination", str(folder / "files")]
    command += ["--backend-store-uri", f"sqlite:///{shutil.copy(empty_mlflow_store, folder)}"]
    env = {
        "MLFLOW_AUTH_CONFIG_PATH": str(folder / "auth.ini"),
        "MLFLOW_FLASK_SERVER_SECRET_KEY": uuid4().hex,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    with (
        children.serving(children.__name__, *command, url=url, env=env, log=folder / "log") as server,
        httpx.Client(base_url=url, auth=("admin", PASSWORD), trust_env=False, timeout=60) as admin,
    ):
        server.wait_until_ready()
        for user in ("ann", "bob"):
            account = {"username": user, "password": PASSWORD}
            admin.post("/api/2.0/mlflow/users/create", json=account).raise_for_status()
        yield admin


@pytest.fixture
def log_in(auth_server, pipeline, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", str(auth_server.base_url))

    def log_in(user, password=PASSWORD):
        monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", user)
        monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", password)

    log_in("ann")
    return log_in


@pytest.fixture
def grant_bob(auth_server):
    def grant(permission, resource_type, resource_id):
        resource = {"resource_type": resource_type, "resource_id": resource_id}
        body = {"username": "bob", "permission": permission, **resource}
        auth_server.post("/api/3.0/mlflow/users/permissions/grant", json=body).raise_for_status()

    return grant


@pytest.fixture
def anns(log_in, register):
    """A model of ann's, with version 1 as its champion. Then bob is logged in."""
    registry = Registry(mlflow_client(), f"churn-{uuid4().hex}")
    register(registry)
    lafs.promote(registry.name)
    log_in("bob")
    return registry


def test_a_first_run_needs_no_grant_and_a_colleague_needs_only_edit(log_in, grant_bob, planted_csv):
    result = lafs.run(planted_csv, name="first", **QUICK)
    lafs.promote("first")
    assert lafs.load_features("first") == result.features

    grant_bob("EDIT", "registered_model", "first")
    grant_bob("EDIT", "experiment", experiment_id(mlflow_client(), "first"))
    log_in("bob")
    lafs.retrain(planted_csv, name="first", **QUICK | {"k": 2})
    assert [decision.version for decision in lafs.history("first")] == [1, 2]


def test_a_login_in_the_address_serves_for_requests_and_files(anns, log_in, auth_server, monkeypatch):
    log_in("", "")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", str(auth_server.base_url).replace("//", f"//ann:{PASSWORD}@"))
    assert lafs.load_features(anns.name) == ["x0", "x1"]


def test_every_command_passes_on_the_servers_reason(anns, log_in, planted_csv):
    Path("job.yaml").write_text(f"data: {planted_csv}\nname: {anns.name}\n")
    commands = [
        *(lafs.load_features, lafs.history, lafs.promote, lafs.rollback),
        lambda name: lafs.predict(name, planted_csv),
        lambda name: lafs.run(planted_csv, name=name, **QUICK),
        lambda name: lafs.retrain(planted_csv, name=name, **QUICK),
        lambda name: serve_schedule(Path("job.yaml"), Schedule.checked(None, "1d", "UTC"), 0, "unused"),
    ]
    for command in commands:
        with pytest.raises(lafs.RunError, match=f"model '{anns.name}', with {DENIED}"):
            command(anns.name)

    log_in("bob", "hunter2")
    # The first meets it in mid-command, the second at the start.
    for command in (lafs.history, lafs.promote):
        with pytest.raises(lafs.RunError, match=r'401: "You are not authenticated.*_PASSWORD') as caught:
            command(anns.name)
        assert "hunter2" not in str(caught.value)
        forget_reachable_stores()


def test_each_missing_right_is_found_before_any_work(anns, grant_bob, log_in, pipeline, planted_csv):
    def refusal(name):
        with pytest.raises(lafs.RunError, match=DENIED) as caught:
            lafs.run(planted_csv, name=name, **QUICK)
        assert not list(pipeline.cache.glob("*"))
        return str(caught.value)

    grant_bob("READ", "registered_model", anns.name)
    assert "to change the registered model" in refusal(anns.name)
    with pytest.raises(lafs.RunError, match=f"files of version 1 .*{DENIED}"):
        lafs.load_features(anns.name)
    with pytest.raises(lafs.RunError, match=f"registered-models/set-tag, with {DENIED}"):
        lafs.promote(anns.name)

    log_in("ann")
    experiment = experiment_id(anns.client, "reserved")
    log_in("bob")
    assert "to show the experiment 'reserved'" in refusal("reserved")
    log_in("admin")
    assert Registry(anns.client, "reserved").model() is None
    log_in("bob")
    grant_bob("READ", "experiment", experiment)
    assert "runs/create" in refusal("reserved")


def test_a_refused_transfer_of_files_has_the_reason_too(log_in, tmp_path):
    client = mlflow_client()
    run_id = client.create_run(experiment_id(client, "transfers")).info.run_id
    client.log_text(run_id, "text", "file.txt")
    log_in("bob")
    for transfer in (
        lambda: client.log_text(run_id, "text", "file.txt"),
        lambda: client.download_artifacts(run_id, "file.txt", str(tmp_path)),
    ):
        with pytest.raises(Exception, match="403") as caught:
            transfer()
        assert DENIED in explain_failure(caught.value)
        assert DENIED in failure_reason(caught.value)


def test_edit_is_enough_to_tidy_up_after_a_killed_promotion(anns, grant_bob, log_in, register):
    log_in("ann")
    register(anns)
    anns._write(2, Decision("promoted", "Killed before the alias moved.", 2, 1), pending=True)
    grant_bob("EDIT", "registered_model", anns.name)
    grant_bob("READ", "experiment", experiment_id(anns.client, "registry"))
    log_in("bob")
    lafs.promote(anns.name, 2, reason="By hand.")
    assert [decision.version for decision in lafs.history(anns.name)] == [1, 2]


def test_another_logins_dead_run_blocks_nothing(log_in, grant_bob, pipeline, capsys):
    client = mlflow_client()
    experiment = experiment_id(client, "killed")
    with holding_lease(pipeline) as lease:
        run_id = client.create_run(experiment, tags={MLFLOW_TAG: lease}).info.run_id
    grant_bob("READ", "experiment", experiment)
    log_in("bob")
    with session():
        assert f"refuses to close the killed run {run_id}" in capsys.readouterr().err
    assert not list(pipeline.leases.glob("*.lease"))
