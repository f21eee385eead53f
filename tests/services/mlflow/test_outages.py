import pytest
from mlflow.exceptions import MlflowException

from lafs import RunError
from lafs.services.failures import known_failures_explained
from lafs.services.mlflow import outages, reachability, retrying_client
from lafs.services.mlflow.client import mlflow_client

LOCKED = (503, {"error_code": "TEMPORARILY_UNAVAILABLE", "message": "database is locked"})
PASSING = [
    LOCKED,
    (500, {"error_code": "INTERNAL_ERROR", "message": "connection reset"}),
    (504, {"error_code": "DEADLINE_EXCEEDED"}),
    (502, {"message": "A gateway's own JSON"}),
    (500, "<h1>Internal Server Error</h1>"),
    (524, "A timeout occurred"),
    (429, "Slow down"),
    (None, ""),
]
CALLS = {
    "experiments/create": lambda client: client.create_experiment("churn"),
    "experiments/restore": lambda client: client.restore_experiment("1"),
    "registered-models/create": lambda client: client.create_registered_model("churn"),
    "runs/create": lambda client: client.create_run("1"),
    "model-versions/create": lambda client: client.create_model_version(
        "churn", "s3://models/1", "abc", await_creation_for=0
    ),
}


@pytest.fixture
def server(scripted_server, monkeypatch):
    server = scripted_server()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://{server.host}")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    monkeypatch.setattr(outages, "_FIRST_PAUSE_SECONDS", 0.0001)
    return server


@pytest.mark.parametrize("endpoint", CALLS)
def test_a_call_that_mlflow_does_not_repeat_outlasts_every_passing_failure(server, endpoint):
    server.answers[endpoint] = list(PASSING)
    CALLS[endpoint](mlflow_client())
    assert server.endpoints.count(endpoint) == len(PASSING) + 1


def test_so_does_the_first_contact(server):
    server.answers["experiments/search"] = list(PASSING)
    mlflow_client()
    assert server.endpoints.count("experiments/search") == len(PASSING) + 1


def test_what_was_created_before_the_failure_is_not_created_again(server):
    server.answers["runs/create"] = [LOCKED]
    server.answers["runs/search"] = [(200, {"runs": [{"info": {"run_id": "first"}}]})]
    assert mlflow_client().create_run("1").info.run_id == "first"
    assert server.endpoints.count("runs/create") == 1


@pytest.mark.parametrize(
    "answer", [(400, {"error_code": "INVALID_PARAMETER_VALUE"}), (413, "Too large"), (501, "Not here")]
)
def test_a_final_answer_is_not_retried(server, answer):
    server.answers["runs/create"] = [answer]
    with pytest.raises(MlflowException):
        mlflow_client().create_run("1")


def test_a_final_answer_is_passed_on_without_a_traceback(server):
    server.answers["runs/create"] = [(400, {"error_code": "BAD_REQUEST", "message": "No such source."})]
    with pytest.raises(RunError, match=r"refuses.*No such source"), known_failures_explained():
        mlflow_client().create_run("1")


@pytest.mark.parametrize("endpoint", ["experiments/search", "runs/create"])
def test_an_outage_that_lasts_ends_with_the_servers_reason(server, monkeypatch, endpoint):
    monkeypatch.setattr(retrying_client, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(reachability, "retry_during_outage", lambda call, _: call())
    server.answers[endpoint] = [LOCKED]
    with pytest.raises(RunError, match="database is locked"), known_failures_explained():
        mlflow_client().create_run("1")
