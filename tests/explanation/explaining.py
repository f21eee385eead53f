"""A comparison with its explanation, run in the test's own process."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.special import expit

from lafs.pipeline.intake import load_run_config, read_and_plan
from lafs.pipeline.stages import run_stages
from lafs.pipeline.table import StoredTable


def explain(frame, run_job=lambda job, table: job.run(table), **settings):
    """Return the run's plan, its cross-validation and its explanation."""
    plan = read_and_plan(load_run_config(frame, {"target": "y", "n_jobs": 1, **settings}), frame)
    with TemporaryDirectory() as scratch:
        table = StoredTable.write(plan.dataset, Path(scratch))
        outcome = run_stages(plan.config, table, [], lambda jobs: [run_job(job, table) for job in jobs])
    return plan, *outcome[:2]


def planted(task="classification", n_rows=3000, seed=0):
    """A table in which each column's name says what it is."""
    rng = np.random.default_rng(seed)
    up, down, weak, *noise = rng.normal(size=(7, n_rows))
    plan = rng.choice(["basic", "plus", "trial"], n_rows)
    is_missing = rng.random(n_rows) < 0.15
    signal = 1.5 * up + np.where(is_missing, 2, -1.2 * down) + 2 * (plan == "trial") + 0.45 * weak - 1
    table = pd.DataFrame(
        {
            "customer_id": [f"C{row:05}" for row in range(n_rows)],
            "up": up,
            "up_copy": 3 * up + 0.3 * rng.normal(size=n_rows),
            "up_proxy": up + 1.2 * rng.normal(size=n_rows),
            "down": np.where(is_missing, np.nan, down),
            "plan": plan,
            "weak": weak,
            "constant": 1,
            "dropped": up,
            "noise_text": rng.choice(list("abcd"), n_rows),
            **{f"noise_{index}": values for index, values in enumerate(noise)},
        }
    )
    if task == "classification":
        return table.assign(y=np.where(rng.random(n_rows) < expit(signal), "yes", "no"))
    if task == "regression":
        return table.assign(y=signal + rng.normal(size=n_rows))
    return table.assign(days=rng.exponential(np.exp(-signal)), died=rng.random(n_rows) < 0.8)
