"""`lafs ui` and `lafs schedule`, which start the workspace's own servers and run until they are stopped."""

import json
import re
import signal
import subprocess
import time
from pathlib import Path

import httpx
import pytest
from mlflow import MlflowClient

import lafs
from benchmarks.aftermath import survivors

pytestmark = pytest.mark.server
MAX_WAIT_SECONDS = 600
ADDRESS = r"(http://127\.0\.0\.1:\d+)"


class Command:
    """A command in the background, with all that it prints in one file."""

    def __init__(self, arguments, log):
        self.log = log
        with log.open("w") as output:
            self.process = subprocess.Popen(arguments, stdout=output, stderr=output)

    def wait_for(self, pattern):
        deadline = time.monotonic() + MAX_WAIT_SECONDS
        while time.monotonic() < deadline and self.process.poll() is None:
            if match := re.search(pattern, self.log.read_text()):
                return match
            time.sleep(0.2)
        pytest.fail(f"The command never printed {pattern!r}. It printed:\n{self.log.read_text()}")

    def press_ctrl_c(self):
        """Return the exit status."""
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(MAX_WAIT_SECONDS)


@pytest.fixture
def start(workspace, lafs_command, tmp_path):
    started = []

    def begin(*arguments):
        started.append(Command([lafs_command, *arguments], tmp_path / "command.log"))
        return started[-1]

    yield begin
    for command in started:
        command.process.kill()
        command.process.wait()


@pytest.fixture
def http():
    with httpx.Client(trust_env=False, timeout=60) as client:
        yield client


def test_ui_serves_the_workspace_until_it_is_stopped(start, workspace, http):
    client = MlflowClient(f"sqlite:///{workspace.mlflow_db}")
    client.create_registered_model("churn")
    client.create_run(client.create_experiment("churn"), tags={"lafs.lease": "ended"})
    ui = start("ui", "--mlflow-port", "0", "--prefect-port", "0")
    mlflow_url = ui.wait_for(rf"MLflow: +{ADDRESS}\n")[1]
    prefect_url = ui.wait_for(rf"Prefect: +{ADDRESS}\n")[1]
    assert ui.wait_for(r"Runs of churn: (\S+)\n")[1].startswith(f"{mlflow_url}/#/experiments/1/runs")

    models = http.get(f"{mlflow_url}/api/2.0/mlflow/registered-models/search").json()
    assert [model["name"] for model in models["registered_models"]] == ["churn"]
    assert http.post(f"{prefect_url}/api/flow_runs/count").json() == 0
    for url in (mlflow_url, prefect_url):
        assert "<html" in http.get(url, follow_redirects=True).text

    assert ui.press_ctrl_c() == 130
    assert not survivors(workspace.home)
    assert "Traceback" not in ui.log.read_text()


def test_a_schedule_retrains_until_it_is_stopped(start, workspace, planted_csv, http, monkeypatch):
    config = {"name": "churn", "data": planted_csv.name, "methods": "mi", "k": 3, "folds": 2, "n_jobs": 1}
    config["model"] = "linear"
    Path("churn.yaml").write_text(json.dumps(config))
    monkeypatch.setenv("PREFECT_RUNNER_POLL_FREQUENCY", "1")
    schedule = start("schedule", "churn.yaml", "--interval", "10s")
    prefect_url = schedule.wait_for(rf"Prefect: {ADDRESS}\. ")[1]
    assert schedule.wait_for(r"churn version 1: \w+\.|Retraining failed.*")[0] == "churn version 1: promoted."

    deployment = http.get(f"{prefect_url}/api/deployments/name/lafs-scheduled-retrain/churn").json()
    assert deployment["entrypoint"] == "lafs.flows.retrain.scheduled_retrain"
    assert deployment["parameters"] == {"config": str(Path("churn.yaml").absolute())}

    assert schedule.press_ctrl_c() == 130
    assert not survivors(workspace.home)
    assert set(lafs.load_features("churn")) == {"x0", "x1", "colour"}
