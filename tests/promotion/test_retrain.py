"""The real flow, on tables that change from night to night."""

import json
import os
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import pytest
import yaml
from prefect import get_client
from prefect.flows import load_flow_from_entrypoint
from prefect.settings import PREFECT_API_URL, temporary_settings
from prefect.states import Pending, Scheduled

import lafs
from lafs.cli.main import app
from lafs.config.data import ReadSettings
from lafs.config.loading import load_config
from lafs.errors import InputError
from lafs.promotion.decision import Decision
from lafs.services.mlflow.registry.predict import predict_file
from lafs.services.prefect.backlog import settle_backlog
from lafs.services.webhook import notify_decision, notify_failure

CONFIG = """
name: churn
data: rows.csv
target: label
methods: lgbm-gain
k: 2
folds: 2
n_jobs: 1
model: linear
"""


def table(rows, signal=("x0", "x1")):
    """A longer table starts with the rows of a shorter one."""
    draws = np.random.default_rng(0).normal(size=(rows, 7)).round(4)
    frame = pd.DataFrame(draws[:, :6]).add_prefix("x")
    return frame.assign(label=np.where(frame[list(signal)].sum(axis=1) + draws[:, 6] / 2 > 0, "yes", "no"))


def shifted(rows):
    """Other columns decide from row 400 on."""
    return pd.concat([table(400), table(rows, signal=("x2", "x3"))[400:]])


@pytest.fixture
def retrain(pipeline):
    Path("churn.yaml").write_text(CONFIG)

    def retrain(frame, **flags):
        frame.to_csv("rows.csv", index=False)
        return lafs.retrain("churn.yaml", **flags).to_dict()

    return retrain


@pytest.fixture
def webhook(monkeypatch):
    """What a receiver on loopback was sent. It answers with `statuses`, and then with 200."""
    received, statuses = [], []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(statuses.pop(0) if statuses else 200)
            self.send_header("Location", "/login")
            self.end_headers()

        def do_GET(self):
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("LAFS_WEBHOOK_URL", f"http://127.0.0.1:{server.server_port}/s3cret")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield received, statuses
        server.shutdown()


def predictions():
    table(50).to_csv("new.csv", index=False)
    predict_file("churn", ReadSettings(data="new.csv"), Path("scores.csv"))
    return Path("scores.csv").read_bytes()


def test_a_season_of_nightly_retrainings(retrain, registry, webhook, prefect_api):
    first = retrain(table(400))
    assert (first["decision"], first["champion"], sorted(first["features"])) == ("promoted", 1, ["x0", "x1"])
    first_predictions = predictions()

    Path(first["report"]).unlink()
    again = retrain(table(400), n_jobs=2)
    assert (again["decision"], list(registry.versions())) == ("unchanged", [1])
    for key in ("features", "run_id", "method", "k", "rows", "report", "version", "leaderboard"):
        assert again[key] == first[key]
    assert Path(again["report"]).exists()

    rejected = retrain(table(400), min_score=0.999)
    assert (rejected["decision"], rejected["version"], rejected["champion"]) == ("rejected", 2, 1)

    today = shifted(2000)
    moved = retrain(today)
    assert (moved["decision"], moved["comparison"], moved["figures"]["rows"]) == (
        "promoted",
        "unseen rows",
        1000,
    )
    assert (sorted(lafs.load_features("churn")), sorted(moved["removed"])) == (["x2", "x3"], ["x0", "x1"])
    assert "New features are clearly better" in Path(moved["report"]).read_text(encoding="utf-8")
    logged = registry.client.get_run(moved["run_id"]).data
    assert (logged.params["decision"], logged.metrics["gate_gain"]) == ("promoted", moved["figures"]["gain"])
    shown = httpx.get(f"{prefect_api}/artifacts/lafs-decision-churn/latest").json()["data"]
    assert moved["reason"] in shown
    logged_features = [json.loads(logged.params[key]) for key in ("features", "features_removed")]
    assert logged_features == [["x2", "x3"], ["x0", "x1"]]
    assert logged.tags["mlflow.runName"].startswith("v3 20")
    report = Path(moved["report"]).read_text(encoding="utf-8")
    assert "Trend over 3 versions" in report
    for page in (shown, report, logged.tags["mlflow.note.content"], registry.versions()[3].description):
        assert "AUC above chance, at least (95%)" in page
        assert "_bound" not in page

    with pytest.raises(InputError, match="champion needs 'x2'"):
        retrain(today.drop(columns="x2"))
    inverted = retrain(today.assign(label=today["label"].map({"yes": "no", "no": "yes"})))
    assert (inverted["decision"], "the label has changed in 100%" in inverted["reason"]) == ("held", True)
    leaked = retrain(today.assign(refund=(today["label"] == "yes") * 20.5))
    assert (leaked["decision"], "'refund'" in leaked["reason"]) == ("held", True)
    assert registry.alias("champion") == moved["version"]

    assert predictions() != first_predictions
    assert lafs.rollback("churn").version == 1
    assert predictions() == first_predictions
    paused = retrain(shifted(2050))
    assert (paused["decision"], "rollback" in paused["reason"], paused["champion"]) == ("held", True, 1)

    assert lafs.promote("churn").version == paused["version"]
    resumed = retrain(shifted(2060))
    assert (resumed["decision"], resumed["comparison"]) == ("promoted", "recipe")

    told = [
        "promoted",
        "rejected",
        "promoted",
        "failed",
        "held",
        "held",
        "rolled back",
        "held",
        "promoted",
        "promoted",
    ]
    assert [message["decision"] for message in webhook[0]] == told
    recorded = [entry.decision for entry in lafs.history("churn")]
    assert recorded == ["promoted", "unchanged", *(each for each in told[1:] if each != "failed")]


def test_run_followed_by_retrain_gives_a_champion_that_the_commands_show(retrain, registry, capsys):
    table(300).to_csv("rows.csv", index=False)
    lafs.run("churn.yaml")
    assert (registry.alias("challenger"), registry.alias("champion")) == (1, None)

    def lafs_says(*arguments):
        capsys.readouterr()
        app(list(arguments), standalone_mode=False)
        return capsys.readouterr().out

    assert "The champion of churn is version 2." in lafs_says("retrain", "churn.yaml")
    assert sorted(lafs_says("features", "churn").split()) == ["x0", "x1"]
    assert json.loads(lafs_says("promote", "churn", "--version", "1", "--json"))["champion"] == 1
    assert "version 2" in lafs_says("rollback", "churn")
    assert "A rollback holds" in lafs_says("history", "churn")
    assert (
        json.loads(lafs_says("predict", "churn", "rows.csv", "--output", "out.csv", "--json"))["rows"] == 300
    )
    assert json.loads(lafs_says("retrain", "churn.yaml", "--json"))["decision"] == "unchanged"


def test_a_change_of_meaning_is_held_until_a_person_accepts_it(retrain, capsys):
    def in_cents(rows):
        return table(rows).assign(x0=lambda t: t["x0"] * 100)

    retrain(table(400))
    held = retrain(in_cents(450))
    assert (held["decision"], held["champion"]) == ("held", 1)
    assert "'x0' has changed in" in held["warnings"][0]
    report = Path(held["report"]).read_text(encoding="utf-8")
    assert report.index('id="decision"') < report.index('id="verdict"')
    again = retrain(in_cents(450))
    assert (again["decision"], again["champion"]) == ("unchanged", 1)
    assert f"still held: {held['reason']}" in again["reason"]

    app(["promote", "churn", "--reason", "Cents from now on."], standalone_mode=False)
    assert "Cents from now on." in capsys.readouterr().out
    assert retrain(in_cents(500))["decision"] == "promoted"


def test_a_deliberate_change_of_the_schema_goes_through_the_gate(retrain):
    rows = table(400).assign(x5=lambda t: t["x0"] * 2)
    twin = next(name for name in retrain(rows)["features"] if name != "x1")
    summary = retrain(rows.drop(columns=twin), allow_schema_change=True, prefer_champion=True)
    assert (summary["decision"], summary["comparison"], summary["removed"]) == ("promoted", "recipe", [twin])
    assert any("champion needs" in warning for warning in summary["warnings"])


def test_the_webhook_is_retried_and_gives_no_secret_away(webhook, capsys):
    received, statuses = webhook
    decision = Decision("held", "Newly selected, '<!channel>' may leak.", 2, 1)
    statuses += [503, 200, 404]
    notify_decision("churn", decision)
    assert [message["reason"] for message in received] == [decision.reason] * 2
    assert "<" not in received[0]["text"]
    notify_failure("churn", OSError("postgresql://ann:password@db"))
    assert "password" not in json.dumps(received)
    warning = capsys.readouterr().err
    assert "status 404" in warning
    assert "s3cret" not in warning


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_a_redirected_webhook_is_not_delivered(webhook, capsys, status):
    received, statuses = webhook
    statuses.append(status)
    notify_decision("churn", Decision("promoted", "It is better.", 2, 1))
    assert len(received) == 1
    assert f"not delivered: status {status}, a redirect" in capsys.readouterr().err


def test_a_restarted_schedule_ends_its_dead_run_and_catches_up_once(prefect_api):
    now = datetime.now(UTC)
    states = [Pending(), *(Scheduled(scheduled_time=now + timedelta(days=days)) for days in (-3, -2, -1, 1))]
    with temporary_settings({PREFECT_API_URL: prefect_api}), get_client(sync_client=True) as client:
        deployment = client.create_deployment(
            client.create_flow_from_name("backlog"), name="churn", parameters={"config": "/original.yaml"}
        )
        runs = [client.create_flow_run_from_deployment(deployment, state=state).id for state in states]
        settle_backlog("backlog", "churn", "/copy.yaml")
        assert [client.read_flow_run(run).parameters for run in runs[3:]] == [{"config": "/copy.yaml"}] * 2
        left = {run.id: run.state_type.value for run in client.read_flow_runs() if run.id in runs}
    assert left == {runs[0]: "CRASHED", runs[3]: "SCHEDULED", runs[4]: "SCHEDULED"}


def test_the_shipped_deployment_runs_with_its_workspace_beside_the_config(retrain, monkeypatch, tmp_path):
    root = Path(__file__).parents[2]
    assert load_config(root / "configs" / "retrain.yaml").prefer_champion
    deployment, _ = yaml.safe_load((root / "deployments" / "prefect.yaml").read_text())["deployments"]
    table(300).to_csv("rows.csv", index=False)
    (tmp_path / "home").rename(tmp_path / ".lafs")
    monkeypatch.delenv("LAFS_HOME")
    monkeypatch.chdir(tmp_path / ".lafs")
    deployed = load_flow_from_entrypoint(deployment["entrypoint"])
    with temporary_settings({PREFECT_API_URL: os.environ["PREFECT_API_URL"]}):
        assert deployed(str(tmp_path / "churn.yaml")) == "promoted"
    assert (tmp_path / ".lafs" / "reports" / "churn-v1.html").exists()


def test_a_retraining_keeps_the_champions_column_among_near_copies(retrain):
    rows = table(700)
    rows["twin"] = rows["x0"] + np.random.default_rng(1).normal(size=700).round(4) / 100
    first = retrain(rows[:400], methods="lafs", prefer="twin")
    assert sorted(first["features"]) == ["twin", "x1"]
    second = retrain(rows, methods="lafs")
    assert sorted(second["features"]) == ["twin", "x1"]
    assert retrain(rows, methods="lafs")["decision"] == "unchanged"


def test_a_table_is_unchanged_in_another_format(retrain):
    rows = table(200).assign(count=np.arange(200) % 7)
    rows.to_parquet("rows.parquet")
    settings = yaml.safe_load(CONFIG)
    del settings["data"]
    assert lafs.retrain("rows.parquet", **settings).decision == "promoted"
    assert retrain(rows)["decision"] == "unchanged"
