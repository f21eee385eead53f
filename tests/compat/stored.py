"""What LAFS has stored, read through MLflow's own client and from the workspace's files."""

import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import sqlalchemy
import yaml
from mlflow import MlflowClient


def describe_version(client: MlflowClient, name, number):
    """Return the tags and files of a registered version, with those of its run and of a child run."""
    version = client.get_model_version(name, str(number))
    run = client.get_run(version.run_id)
    is_chosen = f"tags.mlflow.parentRunId = '{version.run_id}' and tags.lafs.chosen = 'true'"
    (child,) = client.search_runs([run.info.experiment_id], is_chosen)
    tags = {key: text for key, text in version.tags.items() if not key.startswith("lafs.decision.")}
    return {
        "tags": tags,
        "decisions": [json.loads(text) for key, text in version.tags.items() if key not in tags],
        "run": describe_run(client, version.run_id),
        "child": describe_run(client, child.info.run_id),
    }


def describe_run(client: MlflowClient, run_id):
    data = client.get_run(run_id).data
    with TemporaryDirectory() as scratch:
        folder = Path(client.download_artifacts(run_id, "", scratch))
        paths = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"]
        files = {str(path.relative_to(folder)): _content(path) for path in paths}
    return {"tags": data.tags, "params": data.params, "metrics": data.metrics, "files": files}


def describe_newest_snapshot(home):
    newest = max((home / "snapshots").glob("*.arrow"), key=os.path.getmtime)
    with pa.ipc.open_file(newest) as snapshot:
        return json.loads(snapshot.schema.metadata[b"lafs"])


def _content(path):
    """The parts of a file that hold names: all of a mapping, or the keys of a table."""
    if path.name == "suite.json":  # What is inside a suite is up to Great Expectations.
        return dict.fromkeys(json.loads(path.read_bytes()))
    if path.suffix == ".json":
        return json.loads(path.read_bytes())
    if path.name == "MLmodel":
        model = yaml.safe_load(path.read_bytes())
        return {"metadata": model["metadata"], "config": model["flavors"]["python_function"]["config"]}
    if path.suffix == ".csv":
        return dict.fromkeys(pd.read_csv(path, nrows=0))
    if path.suffix == ".npz":
        with np.load(path) as arrays:
            return dict.fromkeys(arrays)
    return None


def watch_locks(home):
    """Return a set that gains the name of each lock file and lock tag that this process uses from now on."""
    names = set()

    def on_audit_event(event, arguments):
        if event == "open" and str(arguments[0]).startswith(f"{home / 'locks'}{os.sep}"):
            names.add(Path(arguments[0]).name)

    def on_statement(connection, cursor, statement, parameters, context, many):
        if statement.startswith("INSERT INTO registered_model_tags"):
            names.update(value for value in parameters if str(value).startswith("lafs.lock."))

    sys.addaudithook(on_audit_event)
    sqlalchemy.event.listen(sqlalchemy.Engine, "before_cursor_execute", on_statement)
    return names
