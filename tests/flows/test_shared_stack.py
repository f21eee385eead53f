import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from mlflow import MlflowClient

from lafs.tasks.children import free_port

SCRIPT = Path(__file__).parents[2] / "deployments" / "shared-stack.sh"
HAS_POSTGRES = shutil.which("initdb") or list(Path("/usr/lib/postgresql").glob("*/bin/initdb"))


@pytest.fixture
def shared_stack(monkeypatch):
    ports = {f"{name}_PORT": str(free_port()) for name in ("POSTGRES", "MLFLOW", "PREFECT")}
    env = {**os.environ, **ports, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)  # Under root, PostgreSQL runs as another user.
        with subprocess.Popen([SCRIPT, folder], env=env, stdout=subprocess.PIPE, text=True) as stack:
            try:
                logs = Path(folder).glob("*.log")
                assert stack.stdout.readline().startswith("Ready"), [log.read_text() for log in logs]
                for line in (Path(folder) / "env").read_text().splitlines():
                    monkeypatch.setenv(*line.removeprefix("export ").split("="))
                yield Path(folder)
            finally:
                stack.terminate()


@pytest.mark.skipif(
    not HAS_POSTGRES, reason="PostgreSQL is not installed (Debian: apt-get install postgresql)"
)
def test_the_commands_work_against_shared_servers(shared_stack, planted_csv, lafs_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "job.yaml").write_text("data: planted.csv\nmethods: mi\nk: 3\nfolds: 3\nn_jobs: 1\n")
    done = lafs_cli("retrain", "job.yaml", "--json")
    assert done.returncode == 0, done.stderr
    summary = json.loads(done.stdout)
    assert (summary["decision"], summary["version"]) == ("promoted", 1)
    assert not {"mlflow.db", "artifacts"} & {path.name for path in (tmp_path / ".lafs").iterdir()}
    run = MlflowClient(os.environ["MLFLOW_TRACKING_URI"]).get_run(summary["run_id"])
    assert run.info.artifact_uri.startswith("mlflow-artifacts:")
    assert list((shared_stack / "artifacts").rglob("feature_set.json"))

    monkeypatch.setenv("LAFS_HOME", str(tmp_path / "another machine"))
    assert json.loads(lafs_cli("features", "planted", "--json").stdout)["features"] == summary["features"]
    assert lafs_cli("predict", "planted", planted_csv, "--output", "scored.csv").returncode == 0
    assert (pd.read_csv("scored.csv")["prediction"] == pd.read_csv(planted_csv)["label"]).mean() > 0.9
