"""A table of customers that grows, exported for any task, and a production that retrains on it."""

import numpy as np
import pandas as pd

from benchmarks.production import Production

OLD_ROWS = 2000
ALL_ROWS = 2600
NEW = np.arange(ALL_ROWS) >= OLD_ROWS
FEATURES = ["a", "b", "plan", "tenure"]


def customers(rows=ALL_ROWS):
    """`y` is the response from which each task's target is made. A longer table starts with a shorter one."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(6000, 7)).round(3), columns=[*"abcde", "noise", "censoring"])
    table["tenure"] = rng.integers(1, 25, len(table)).astype(float)
    table["plan"] = rng.choice(["basic", "plus", "family"], len(table))
    table["number"] = np.arange(len(table))
    return labelled(table)[:rows]


def labelled(table, first="a", second="b"):
    signal = 1.3 * table[first] - table[second] + (table["plan"] == "plus") - (table["tenure"] - 12) / 12
    return table.assign(y=signal + table["noise"] - 1)


def export(table, task="classification", role=None):
    y = table["y"]
    columns = {
        "classification": {"y": np.where(y > 0, "yes", "no")},
        "regression": {"y": y},
        "survival": {"y": np.exp(-y / 2), "seen": table["censoring"] < 0.7},
    }[task]
    columns |= {
        "id": {"id": "c" + table["number"].astype(str)},
        "order_by": {"day": table["number"] // 10},
    }.get(role, {})
    return table.drop(columns=["y", "noise", "censoring", "number"]).assign(**columns).reset_index(drop=True)


def empty_production(folder, task="classification", role=None, **settings):
    target = {"time": "y", "event": "seen"} if task == "survival" else {"target": "y"}
    roles = {"id": {"id": "id"}, "order_by": {"order_by": "day"}}.get(role, {})
    settings = {"methods": ["lafs"], "k": 4, "folds": 2, "model": "linear", "n_jobs": 1} | settings
    return Production(folder, group="none", **target, **roles, **settings)


def start(folder, task="classification", role=None, table=None, **settings):
    """A production whose champion was trained on `table`, by default the old rows."""
    production = empty_production(folder, task, role, **settings)
    first = production.retrain(export(customers(OLD_ROWS) if table is None else table, task, role))
    assert first.decision == "promoted", first.reason
    return production
