"""What the race saves, and what it costs in score.

    python benchmarks/racing.py time TABLE [--against FOLDER]
    python benchmarks/racing.py choice DIR [--tables a,b] [--keep FILE]

time    The CPU time of a default `lafs run` in a new workspace, over all its processes. With --against, also
        that of another checkout, with its own .venv. The checkouts take turns, so use an idle machine.
choice  DIR holds NAME.parquet files with a column `target`. Each table is cut into three. On two thirds the
        features are chosen with the race and without it, and the default model is trained on them. The
        other third gives its AUC or R². FILE keeps the full comparison's choices for a later call.
"""

import argparse
import json
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
from measuring import print_header, print_row, split_names
from orchestration import measure
from sklearn.model_selection import KFold, StratifiedKFold

from lafs.data.target import parse_target
from lafs.evaluation.metrics import DEFAULT_METRICS, score
from lafs.evaluation.recipe import Recipe, train_model
from lafs.pipeline import stages
from lafs.pipeline.intake import PlannedRun, load_run_config, read_and_plan
from lafs.pipeline.table import StoredTable
from lafs.progress import progress

TABLES = "qsar_biodeg,ozone,solubility,spambase,lending_rate,cell2cell"
OUTER_FOLDS = 3


def measure_time(args: argparse.Namespace) -> None:
    commands = {"this": Path(sys.executable).with_name("lafs")}
    if args.against:
        commands["other"] = args.against / ".venv/bin/lafs"
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(args.rounds):
        for name, command in commands.items():
            with tempfile.TemporaryDirectory() as home:
                run = measure([command, "run", args.path, "--json"], LAFS_HOME=home)
            seconds[name].append(run.cpu_seconds)
            print(f"{name}: {run.cpu_seconds:.0f} CPU s, {run.seconds:.0f} s, {run.output['k']} features")
    if args.against:
        print(f"{median(seconds['other']) / median(seconds['this']):.1f} times less CPU time than the other")


def choose(plan: PlannedRun, race: bool) -> dict[str, Any]:
    """A run's stages as far as the final selection, in this process."""
    config = plan.config.model_copy(update={"race": race})
    with tempfile.TemporaryDirectory() as scratch:
        table = StoredTable.write(plan.dataset, Path(scratch))

        def run_jobs(jobs: list[Any]) -> list[Any]:
            return [job.run(table) for job in jobs]

        began = time.process_time()
        folds = stages.split(config, table)
        heats = stages.run_heats(config, table, folds, run_jobs)
        outcomes = stages.cross_validate(config, table, folds, run_jobs, race=heats)
        compared = stages.compare_methods(config, table, folds, outcomes, run_jobs, heats)
        selection = stages.select_features(config, table, compared, run_jobs)
    chosen = compared.comparison.chosen
    features = [table.names[j] for j in selection.subsets[chosen.size]]
    return {"method": chosen.method, "features": features, "seconds": time.process_time() - began}


def measure_table(path: Path, kept: dict[str, Any]) -> pd.DataFrame:
    """For each outer fold and side, the held-out score, the size and the CPU seconds."""
    frame = pd.read_parquet(path)
    target = parse_target(frame["target"])
    splitter = (StratifiedKFold if target.n_classes else KFold)(OUTER_FOLDS, shuffle=True, random_state=0)
    rows = []
    for number, (train, test) in enumerate(splitter.split(frame, frame["target"])):
        training = frame.iloc[train].reset_index(drop=True)
        config = load_run_config(training, {"target": "target", "task": target.task, "n_jobs": 1})
        plan = read_and_plan(config, training)
        key = f"{path.stem} {number}"
        kept[key] = kept.get(key) or choose(plan, race=False)
        for side, choice in {"full": kept[key], "race": choose(plan, race=True)}.items():
            dataset = replace(plan.dataset, features=plan.dataset.features[choice["features"]])
            model = train_model(dataset, Recipe.of(plan.config, "all"), np.arange(len(dataset.names)))
            held_out = score(DEFAULT_METRICS[target.task], target.take(test), model.scores(frame.iloc[test]))
            rows.append([side, number, held_out, len(dataset.names), choice["seconds"]])
    return pd.DataFrame(rows, columns=["side", "fold", "score", "k", "seconds"]).pivot(
        index="fold", columns="side"
    )


def measure_choice(args: argparse.Namespace) -> None:
    progress.console.quiet = True
    kept = json.loads(args.keep.read_text()) if args.keep and args.keep.exists() else {}
    results = {}
    print_header(["Table", "Score in full", "Gain of the race", "k in full", "k", "CPU s in full", "CPU s"])
    for name in args.tables:
        results[name] = measure_table(args.path / f"{name}.parquet", kept)
        if args.keep:
            args.keep.write_text(json.dumps(kept))
        means = results[name].mean()
        gain = means["score", "race"] - means["score", "full"]
        costs = [f"{means[figure, side]:.0f}" for figure in ("k", "seconds") for side in ("full", "race")]
        print_row(name, f"{means['score', 'full']:.4f}", f"{gain:+.4f}", *costs)
    scores = pd.concat(results)["score"]
    gains = scores["race"] - scores["full"]
    print(
        f"Mean gain {gains.mean():+.4f}, with a standard error of {gains.sem():.4f} over {len(gains)} folds"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["time", "choice"])
    parser.add_argument("path", type=Path, metavar="TABLE|DIR")
    parser.add_argument("--against", type=Path, metavar="FOLDER", help="for time")
    parser.add_argument("--rounds", type=int, default=1, help="for time")
    parser.add_argument("--tables", type=split_names, default=TABLES, help="for choice")
    parser.add_argument("--keep", type=Path, metavar="FILE", help="for choice")
    args = parser.parse_args()
    (measure_time if args.what == "time" else measure_choice)(args)


if __name__ == "__main__":
    main()
