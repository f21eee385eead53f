"""Kill `lafs retrain` at random moments, and check that the next one needs no repair.

    python benchmarks/kills.py [--kills 34] [--seed 0] [--late]

Each workspace takes two kills: one in its very first command, and one in a retraining on new data that
replaces the champion. The moments are spread evenly over an undisturbed command, and measured in the
CPU time of its processes, so that a busy machine does not shift them much. Most of a small run is
start-up, so --late spreads them over what follows the first fold: the others, registration and promotion.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from aftermath import mlflow_states, survivors, unfinished_runs

import lafs
from lafs.services.environment import environment
from lafs.services.mlflow.client import mlflow_client


def write_table(folder: Path, night: int) -> None:
    """Each night the signal is in other columns, so the champion must change."""
    rng = np.random.default_rng(night)
    table = pd.DataFrame(rng.normal(size=(400, 20))).add_prefix("x")
    table["target"] = table.iloc[:, 3 * night : 3 * night + 3].sum(axis=1) > 0
    table.to_csv(folder / "table.csv", index=False)
    (folder / "job.yaml").write_text("name: job\ndata: table.csv\nmethods: [lafs, mi]\nk: [3, 6]\n")


def start(folder: Path) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [str(Path(sys.executable).with_name("lafs")), "retrain", "job.yaml", "--json"],
        cwd=folder,
        env={**os.environ, "LAFS_HOME": str(folder / "home")},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def count_cached(folder: Path) -> int:
    return len(list((folder / "home" / "cache").glob("*.npz")))


def let_run(command: subprocess.Popen[str], cpu_seconds: float, folder: Path, late: bool) -> float:
    """Wait until the command ends or has used this much CPU, and return how much it has used."""
    root, used, skipped, before = psutil.Process(command.pid), {0: 0.0}, 0.0, count_cached(folder)
    while command.poll() is None and sum(used.values()) - skipped <= cpu_seconds:
        with suppress(psutil.Error):
            for process in [root, *root.children(recursive=True)]:
                used[process.pid] = sum(process.cpu_times()[:2])
        if late and count_cached(folder) == before:
            skipped = sum(used.values())
        time.sleep(0.05)
    return sum(used.values()) - skipped


def registry_faults(home: Path, expected: list[str]) -> list[str]:
    import mlflow

    with environment(LAFS_HOME=str(home)):
        faults = [] if lafs.load_features("job") == expected else ["the champion has other features"]
        client = mlflow_client()
        for version in client.search_model_versions():
            try:
                row = pd.DataFrame(0.0, index=[0], columns=lafs.load_features("job", version=version.version))
                mlflow.pyfunc.load_model(version.source).predict(row)
            except Exception as error:
                faults.append(f"version {version.version} is broken: {error}")
    return faults


def kill_and_recover(
    folder: Path, moment: float, late: bool, expected: list[str]
) -> tuple[bool, str, list[str]]:
    """Whether the command was still running, where it had got to, and what went wrong afterwards."""
    home, before = folder / "home", count_cached(folder)
    with start(folder) as victim:
        let_run(victim, moment, folder, late)
        was_running = victim.poll() is None
        victim.kill()
    faults = [f"orphan: {line}" for line in survivors(home)]
    finished = min(15, count_cached(folder) - before)

    again = start(folder)
    output, log = again.communicate()
    if again.returncode:
        return was_running, "", [*faults, f"the next command failed: {log[-500:]}"]
    result = json.loads(output)
    reused = int(match[1]) if (match := re.search(r"Reusing (\d+)", log)) else 0
    if result["features"] != expected:
        faults.append(f"other features: {result['features']}")
    if result["decision"] != "unchanged" and reused < finished:
        faults.append(f"reused {reused} of {finished} finished folds")
    faults += [f"a {kind} was left open" for kind in unfinished_runs(home)]
    faults += [f"orphan: {line}" for line in survivors(home)] + registry_faults(home, expected)
    killed = mlflow_states(home).get("KILLED", 0)
    return was_running, f"{finished:2} folds kept, {killed} marked killed, then {result['decision']}", faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=34)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--late", action="store_true")
    arguments = parser.parse_args()
    rng, workspaces = np.random.default_rng(arguments.seed), (arguments.kills + 1) // 2
    kills = failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        expected, seconds = [], []
        for night in (0, 1):
            write_table(Path(scratch), night)
            with start(Path(scratch)) as undisturbed:
                seconds.append(let_run(undisturbed, np.inf, Path(scratch), arguments.late))
                expected.append(json.loads(undisturbed.communicate()[0])["features"])
        print(f"Undisturbed: {seconds[0]:.0f} and {seconds[1]:.0f} CPU s.", flush=True)

        shares = (rng.permutation(workspaces) + rng.random(workspaces)) / workspaces
        for index, share in enumerate(shares):
            folder = Path(scratch) / str(index)
            folder.mkdir()
            for night in (0, 1):
                write_table(folder, night)
                moment = share * seconds[night]
                was_running, story, faults = kill_and_recover(folder, moment, arguments.late, expected[night])
                kills, failures = kills + was_running, failures + bool(faults)
                verdict = "; ".join(faults) or ("ok" if was_running else "ok, but it had already ended")
                print(f"command {night + 1} at {moment:4.1f} CPU s: {story}: {verdict}", flush=True)
            shutil.rmtree(folder)
    print(f"{kills} kills, {failures} failures.")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
