import os
import traceback
from base64 import b64encode
from uuid import uuid4

import pytest
from mlflow.exceptions import MlflowException

from lafs import InputError
from lafs.services.mlflow.client import mlflow_client

PASSWORD = {"MLFLOW_TRACKING_USERNAME": "eve", "MLFLOW_TRACKING_PASSWORD": "three"}
TOKEN = {"MLFLOW_TRACKING_TOKEN": "four"}


def basic(login):
    return "Basic " + b64encode(login.encode()).decode()


@pytest.fixture
def connect(scripted_server, monkeypatch):
    def connect(tracking, registry="", **variables):
        for name, value in {
            "MLFLOW_TRACKING_URI": tracking,
            "MLFLOW_REGISTRY_URI": registry,
            **variables,
        }.items():
            monkeypatch.setenv(name, value)
        client = mlflow_client()
        client.search_experiments()
        client.search_registered_models()
        return client

    return connect


@pytest.mark.parametrize(
    ("in_tracking", "in_registry", "variables", "at_tracking", "at_registry"),
    [
        ("ann:one@", "", {}, basic("ann:one"), None),
        ("", "bob:two@", {}, None, basic("bob:two")),
        ("ann:%2F%40%E2%82%AC@", "bob:t@o@", {}, basic("ann:/@€"), basic("bob:t@o")),
        ("", "", PASSWORD, basic("eve:three"), basic("eve:three")),
        ("", "bob:two@", TOKEN, "Bearer four", basic("bob:two")),
        ("ann:one@", "", PASSWORD, basic("ann:one"), basic("eve:three")),
        ("ann:one@", "", TOKEN, basic("ann:one"), "Bearer four"),
    ],
)
def test_each_server_gets_only_its_own_login(
    scripted_server, connect, in_tracking, in_registry, variables, at_tracking, at_registry
):
    tracking, registry = scripted_server(), scripted_server()
    connect(f"http://{in_tracking}{tracking.host}", f"http://{in_registry}{registry.host}/", **variables)
    assert (tracking.logins, registry.logins) == ({at_tracking}, {at_registry})
    assert os.environ.get("MLFLOW_TRACKING_PASSWORD") == variables.get("MLFLOW_TRACKING_PASSWORD")


@pytest.mark.parametrize(("login", "expected"), [("ann:one@", basic("ann:one")), ("", "Bearer four")])
def test_one_server_that_is_named_twice_has_one_login(scripted_server, connect, login, expected):
    server = scripted_server()
    connect(f"http://{login}{server.host}", f"http://{server.host}/", **TOKEN)
    assert server.logins == {expected}


def test_the_variables_serve_a_registry_that_is_the_only_server(scripted_server, workspace, connect):
    registry = scripted_server()
    connect("", f"http://{registry.host}", **TOKEN)
    assert registry.logins == {"Bearer four"}


def test_a_netrc_file_still_counts(scripted_server, connect, tmp_path):
    tracking, registry = scripted_server(), scripted_server()
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login cy password six")
    connect(f"http://ann:one@{tracking.host}", f"http://{registry.host}", NETRC=str(tmp_path / "netrc"))
    assert (tracking.logins, registry.logins) == ({basic("ann:one")}, {basic("cy:six")})


def test_a_login_in_the_address_does_not_follow_the_files_to_another_host(scripted_server, connect):
    tracking, files = scripted_server(), scripted_server()
    run_id = uuid4().hex
    info = {"run_id": run_id, "artifact_uri": f"mlflow-artifacts://{files.host}/0"}
    tracking.answers["runs/get"] = [(200, {"run": {"info": info}})]
    connect(f"http://ann:one@{tracking.host}").log_text(run_id, "text", "file.txt")
    assert files.logins == {None}


def test_no_error_quotes_a_password(scripted_server, connect):
    registry, secret = scripted_server(), uuid4().hex
    tracking = f"http://{scripted_server().host}"
    client = connect(tracking, f"http://bob:{secret}@{registry.host}", MLFLOW_HTTP_REQUEST_MAX_RETRIES="0")
    registry.answers["registered-models/get"] = [(None, "")]
    with pytest.raises(MlflowException, match=registry.host) as dropped:
        client.get_registered_model("churn")
    with pytest.raises(InputError, match=r"MLFLOW_REGISTRY_URI.*%2F") as unescaped:
        connect(tracking, f"http://bob:x{secret}/@{registry.host}")
    for caught in (dropped, unescaped):
        assert secret not in "".join(traceback.format_exception(caught.value))
