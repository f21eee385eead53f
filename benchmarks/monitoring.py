"""The status that `lafs monitor` gives real tables, as they are and after an accident.

    python benchmarks/monitoring.py DIR [--tables a,b] [--verbose]

DIR is as for defects.py. A version is trained on half of a table: the first half if it has a `time`, or
else a random one. The other half is monitored as it is, in fifths, and with each accident.
"""

import argparse
import os
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

import lafs
from lafs.config.data import ReadSettings
from lafs.health.assessment import assess
from lafs.health.rows import collect_rows
from lafs.services.mlflow.registry.monitored import load_monitored
from lafs.services.mlflow.registry.production import open_registry

MAX_ROWS = 8000
TABLES = "ames,cell2cell,197_cpu_act,spambase,timed/appliances,timed/bank_marketing,timed/car_claims"
TABLES += ",timed/hotel_bookings,timed/noaa_weather"


def cases(past, new, strongest):
    rng = np.random.default_rng(0)
    yield "honest", new
    yield "honest, with the training rows", pd.concat([past, new])
    for rows in np.array_split(np.arange(len(new)), 5):
        yield "honest, a fifth", new.iloc[rows]
    shuffled = new.target.sample(frac=1, random_state=0).to_numpy()
    yield "labels shuffled", new.assign(target=shuffled)
    yield (
        "a third of the labels shuffled",
        new.assign(target=new.target.mask(rng.random(len(new)) < 1 / 3, shuffled)),
    )
    is_late = np.arange(len(new)) >= 0.75 * len(new)
    yield (
        "the last quarter of the labels not final",
        new.assign(target=new.target.mask(is_late, past.target.mode()[0])),
    )
    yield "strongest feature emptied", new.assign(**{strongest: None})
    changed = past.assign(target=past.target.sample(frac=1, random_state=0).to_numpy())
    yield "training labels shuffled", pd.concat([changed, new])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", default=TABLES)
    parser.add_argument("--verbose", action="store_true")
    args = parser.parse_args()
    statuses = defaultdict(Counter)
    for path in (args.folder / f"{name}.parquet" for name in args.tables.split(",")):
        table = pd.read_parquet(path)
        table = table.sample(min(MAX_ROWS, len(table)), random_state=1)
        order_by = "time" if "time" in table else None
        table = (table.sort_index() if order_by else table).reset_index(drop=True)
        past, new = table[: len(table) // 2], table[len(table) // 2 :]
        result = lafs.run(
            past, name=path.stem, order_by=order_by, k=6, methods="lgbm-gain", folds=3, n_jobs=1
        )
        if result.version is None:
            continue
        version = load_monitored(open_registry(path.stem), result.version)
        for case, rows in cases(past, new, result.features[0]):
            found = assess(version, collect_rows(version, ReadSettings(data="frame"), rows))
            statuses["in time order" if order_by else "shuffled", case][found.status] += 1
            if args.verbose:
                print(path.stem, case, found.status, found.reason, sep=" | ", flush=True)
    for (kind, case), counts in statuses.items():
        print(f"{kind}, {case}: {dict(counts)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.setdefault("LAFS_HOME", home)
        os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
        main()
