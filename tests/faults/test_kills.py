"""Kills at fixed moments. `benchmarks/kills.py` tries random ones."""

import json
import signal
import subprocess
import time

import pytest

from benchmarks.aftermath import mlflow_states, prefect_states, survivors, unfinished_runs

pytestmark = pytest.mark.server

STALLING = """
import time
from pathlib import Path
from lafs.selectors.mutual_information import MutualInformationSelector

class Stalls(MutualInformationSelector):
    def _rank(self, problem):
        while Path("stall").exists():
            Path("stalling").touch()
            time.sleep(0.1)
        return super()._rank(problem)
"""


@pytest.fixture
def home(tmp_path, monkeypatch, refusing_proxy):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LAFS_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    (tmp_path / "stalling.py").write_text(STALLING)
    return tmp_path / "home"


@pytest.fixture
def start(lafs_command, planted_csv):
    started = []

    def begin(methods="mi"):
        command = [lafs_command, "run", planted_csv, "--methods", methods, "-k", "3", "--folds", "3"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen([*command, "--model", "linear", "--n-jobs", "1", "--json"], **pipes))
        return started[-1]

    yield begin
    for process in started:
        process.kill()
        process.communicate()


def signal_when(process, path, number):
    while not path.exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)
    process.send_signal(number)
    return process.communicate(timeout=120)[1]


def finish(process):
    output, log = process.communicate(timeout=600)
    assert process.returncode == 0, log
    return json.loads(output), log


def test_kills_while_the_stores_are_created_then_two_first_runs_at_once(home, start):
    for moment in (home / "prefect" / "being-created", home / "mlflow.db.partial"):
        if not (home / "mlflow.db").exists():
            signal_when(start(), moment, signal.SIGKILL)
            assert not survivors(home)

    both = [start(), start()]
    first, second = (finish(process)[0] for process in both)
    assert set(first["features"]) == set(second["features"]) == {"x0", "x1", "colour"}
    assert {first["version"], second["version"]} == {1, 2}
    assert not survivors(home) and not unfinished_runs(home)


def test_signals_in_mid_run_stop_everything_and_finished_folds_are_kept(workspace, home, start, tmp_path):
    (tmp_path / "stall").touch()
    for number, status in ((signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)):
        process = start("mi,stalling.Stalls")
        log = signal_when(process, tmp_path / "stalling", number)
        assert process.returncode == status and "Traceback" not in log
        assert not survivors(home)
        (tmp_path / "stalling").unlink()
    assert mlflow_states(home) == {"KILLED": 2, "RUNNING": 1}

    (tmp_path / "stall").unlink()
    summary, log = finish(start("mi,stalling.Stalls"))
    assert "Reusing 3 of 9 tasks" in log
    assert set(summary["features"]) == {"x0", "x1", "colour"} and summary["version"] == 1
    assert mlflow_states(home)["KILLED"] == 3
    assert prefect_states(home, "flow_run") == {"CRASHED": 3, "COMPLETED": 1}
    assert not unfinished_runs(home)
