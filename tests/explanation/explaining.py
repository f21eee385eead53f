"""A comparison with its explanation, run in the test's own process."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.special import expit

from lafs.evaluation.cross_validation import compare_outcomes, recipes_to_compare
from lafs.explanation.explanation import explain_selection
from lafs.services.intake import load_run_config, read_and_plan
from lafs.services.workers.evaluator import run_final_selection, run_fold_jobs, train_final
from lafs.services.workers.explainer import measure_columns
from lafs.services.workspace.snapshots import store_folds, store_snapshot


def explain(frame, run_job=lambda job, folder: job.run(folder), **settings):
    """Return the run's plan, its cross-validation and its explanation."""
    plan = read_and_plan(load_run_config(frame, {"target": "y", "n_jobs": 1, **settings}), frame)
    config = plan.config
    dataset = plan.dataset
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        snapshot = store_snapshot(dataset, folder)
        folds_file = store_folds(plan.folds, folder)

        def run_jobs(jobs):
            return [run_job(job, folder) for job in jobs]

        recipes = recipes_to_compare(config, len(dataset.names))
        outcomes = run_fold_jobs(snapshot, recipes, folds_file, len(plan.folds), run_jobs)
        folds = compare_outcomes(config, dataset, plan.folds, outcomes)
        selection = run_final_selection(snapshot, config, folds.comparison, len(dataset.names), run_jobs)
        measurements = measure_columns(
            config, lambda: dataset, snapshot, folds_file, folds, selection, set(), run_jobs, folder
        )
    predictor = train_final(config, dataset, folds.comparison, selection)
    return (
        plan,
        folds,
        explain_selection(config, dataset, folds.comparison, selection, predictor, measurements),
    )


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
