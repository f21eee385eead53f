import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import pytest
import yaml
from prefect.flows import load_flow_from_entrypoint
from prefect.settings import PREFECT_API_URL, temporary_settings

import lafs
from lafs.services.mlflow.client import mlflow_client


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def messages(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.messages = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("LAFS_WEBHOOK_URL", f"http://127.0.0.1:{server.server_port}")
        yield server.messages
        server.shutdown()


def test_monitoring_from_python_the_command_and_the_deployment(pipeline, lafs_cli, messages):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(900, 3)), columns=["a", "b", "c"]).assign(at=np.arange(900) // 3)
    rows = rows.assign(y=2 * rows["a"] + rows["b"] + rng.normal(size=900), remark="private text")
    settings = {"methods": "mi", "k": 2, "folds": 3, "n_jobs": 1, "model": "linear", "drop": "remark"}
    lafs.run(rows[:400], name="churn", order_by="at", **settings)
    lafs.promote("churn")

    result = lafs.monitor("churn", rows)
    assert (result.status, result.rows, result.periods["labelled"].sum()) == ("ok", 900, 498)
    run = mlflow_client().get_run(result.run_id)
    assert (run.info.status, run.data.params["status"], run.data.metrics["score"]) == (
        "FINISHED",
        "ok",
        result.score,
    )
    assert "version 1: ok" in Path(result.report).read_text(encoding="utf-8")
    flow_run = f"{os.environ['PREFECT_API_URL']}/flow_runs/{run.data.tags['prefect.flow_run_id']}"
    stored = httpx.get(flow_run, trust_env=False).text
    assert "churn" in stored and "private text" not in stored

    rows[400:].assign(a=0.0).to_csv("new.csv", index=False)
    done = lafs_cli("monitor", "churn", "new.csv", "--json")
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["status"], summary["columns"][0]["column"]) == (5, "broken", "a")

    Path("churn.yaml").write_text("name: churn\ndata: new.csv\n")
    _, deployment = yaml.safe_load((Path(__file__).parents[2] / "deployments/prefect.yaml").read_text())[
        "deployments"
    ]
    with temporary_settings({PREFECT_API_URL: os.environ["PREFECT_API_URL"]}):
        assert (
            load_flow_from_entrypoint(deployment["entrypoint"])(str(Path("churn.yaml").absolute()))
            == "broken"
        )

    assert lafs_cli("monitor", "churn", "absent.csv").returncode == 2
    told = [message for message in messages if message["decision"] != "promoted"]
    assert [message.get("status") or message["decision"] for message in told] == [
        "broken",
        "broken",
        "failed",
    ]
    assert told[0]["reason"] == summary["reason"] and "monitoring failed" in told[2]["text"]
