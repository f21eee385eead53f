"""A program written against the release. It uses only what is public, and writes what it saw as JSON.

    python -m tests.compat.program release|today all|stored LAFS_SCRIPT RECORD

`release` builds the workspace in `LAFS_HOME`, and `today` carries on with it. `stored` leaves out the survey
of the interface. The commands run in this one process, since starting Python and importing MLflow for each
would take most of the time.
"""

import io
import json
import os
import pickle
import re
import runpy
import sys
from contextlib import redirect_stdout
from itertools import takewhile
from pathlib import Path

import mlflow

import lafs

from . import python_api, stored, tables


def command(line):
    """Run the `lafs` script, and return what it printed."""
    sys.argv = ["lafs", *line.split()]
    printed = io.StringIO()
    try:
        with redirect_stdout(printed):
            runpy.run_path(LAFS_SCRIPT, run_name="__main__")
    except SystemExit as stop:
        assert not stop.code, f"`lafs {line}` ended with status {stop.code}."
    return printed.getvalue()


def json_command(line):
    return json.loads(command(f"{line} --json"))


def retrain(rows, flags=""):
    tables.save_messy(tables.customers()[:rows], "customers.csv")
    return json_command(f"retrain churn.yaml {flags}")


def predict(name, data, flags=""):
    command(f"predict {name} {data} --output scores.csv {flags}")
    return Path("scores.csv").read_text(encoding="utf-8")


def run_workbook():
    return json_command("run readings.xlsx --target c4 --methods lgbm-gain -k 2 --folds 2 --n-jobs 1")


def read_back():
    """Return what the registry says, without changing it."""
    served = mlflow.pyfunc.load_model("models:/churn@champion")
    return {
        "features": json_command("features churn"),
        "history": json_command("history churn"),
        "python_features": [lafs.load_features("churn"), lafs.load_features("churn", version=1)],
        "python_history": [vars(entry) | {"champion": entry.champion} for entry in lafs.history("churn")],
        "predicted": predict("churn", "new.csv", "--id customer"),
        "predicted_by_version_1": predict("churn", "new.csv", "--version 1"),
        "predicted_from_workbook": predict("readings", "readings.xlsx", "--version 1"),
        "served": served.predict(tables.customers()[tables.CHAMPION_ROWS :]).to_csv(),
    }


def read_help(name=""):
    """Return the words of each row of a help page's tables."""
    page = re.sub(r"\x1b\[[\d;]*m", "", command(f"{name} --help"))
    return [row.split() for row in re.findall(r"^│ (?:\* +| {0,3})(\S.*)", page, re.M)]


def describe_commands():
    """Return the flags of each command."""
    names = [row[0] for row in read_help() if not row[0].startswith("-")]
    return {
        name: [flag for row in read_help(name) for flag in takewhile(lambda word: word[0] == "-", row)]
        for name in ["", *names]
    }


def build_workspace():
    """Leave version 2 as the champion, after an automatic promotion, two manual ones and a rollback."""
    Path("churn.yaml").write_text(tables.CONFIG)
    Path("benchmark.yaml").write_text(tables.BENCHMARK_CONFIG)
    tables.save_messy(tables.customers()[tables.CHAMPION_ROWS :], "new.csv")
    tables.save_headerless_workbook("readings.xlsx")
    retrain(tables.FIRST_ROWS)
    printed = {
        "retrain": retrain(tables.CHAMPION_ROWS, "--manual-approval"),
        "promote": json_command("promote churn"),
        "rollback": json_command("rollback churn"),
    }
    command("promote churn --version 2")
    printed["run"] = run_workbook()
    # With every key spelt out, those of the rules included.
    config = mlflow.artifacts.load_dict(f"runs:/{printed['retrain']['run_id']}/config.json")
    del config["format_version"]
    Path("every-key.yaml").write_text(json.dumps(config))
    Path("transformer.pickle").write_bytes(pickle.dumps(lafs.load_transformer("churn")))
    return {"json": printed}


def continue_workspace():
    """Retrain on the same rows and on more, and then return to the release's champion."""
    record = {"read_back": read_back(), "unchanged": retrain(tables.CHAMPION_ROWS, "--manual-approval")}
    record["json"] = {
        # With fewer features, a challenger within the margin is promoted whatever its model.
        "retrain": retrain(tables.ALL_ROWS, "-k 5"),
        "rollback": json_command("rollback churn"),
    }
    record["predicted_after_rollback"] = predict("churn", "new.csv", "--id customer")
    record["json"]["promote"] = json_command("promote churn --version 3")
    return record


def run_other_commands():
    return {
        "select": json_command("select every-key.yaml --method mi"),
        "features": json_command("features churn"),
        "history": json_command("history churn"),
        "predict": json_command("predict churn new.csv --output scores.csv"),
        "benchmark": json_command("benchmark xor --config benchmark.yaml"),
        "clean": json_command("clean --dry-run"),
    }


def describe_storage(home, printed):
    client = mlflow.MlflowClient()
    return {
        "churn": stored.describe_version(client, "churn", printed["retrain"]["version"]),
        "readings": stored.describe_version(client, "readings", printed["run"]["version"]),
        "benchmark": stored.describe_run(client, printed["benchmark"]["run_id"]),
        "aliases": client.get_registered_model("churn").aliases,
        "snapshot": stored.describe_newest_snapshot(home),
        "workspace": json.loads((home / "workspace.json").read_text()),
    }


def main(is_release, surveys_interface):
    home = Path(os.environ["LAFS_HOME"])
    database = f"sqlite:///{home / 'mlflow.db'}"
    mlflow.set_tracking_uri(database)
    os.environ.pop("MLFLOW_TRACKING_URI", None)  # LAFS must find the workspace's store by itself.
    locks = stored.watch_locks(home)
    record = build_workspace() if is_release else continue_workspace()
    selectors = python_api.fit_selectors() if is_release or surveys_interface else {}
    record["selectors"] = {name: python_api.describe_selector(each) for name, each in selectors.items()}
    if is_release:
        record["read_back"] = read_back()
        for name, selector in selectors.items():
            Path(f"{name}.pickle").write_bytes(pickle.dumps(selector))
    if not surveys_interface:
        return record
    if not is_release:
        record["json"]["run"] = run_workbook()
    record["json"] |= run_other_commands()
    return record | {
        "signatures": python_api.describe_signatures(selectors),
        "commands": describe_commands(),
        "stored": describe_storage(home, record["json"]),
        "locks": sorted(locks),
    }


if __name__ == "__main__":
    VERSION, SCOPE, LAFS_SCRIPT, RECORD = sys.argv[1:]
    Path(RECORD).write_text(json.dumps(main(VERSION == "release", SCOPE == "all")))
