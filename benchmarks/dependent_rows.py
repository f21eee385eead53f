"""How often a table of dependent rows beats chance: with no cause, and with three real ones.

    python benchmarks/dependent_rows.py [--draws 40] [--kinds panel,drifting] [--no-settings]

Each table is read with the default settings, but for the columns that name its time and its subjects where it
has both or drifts, which --no-settings leaves out too.
`lafs` at two sizes and all columns are then cross-validated with the default model.
"""

import argparse

import numpy as np
import pandas as pd

from lafs.config.run import RunConfig
from lafs.evaluation.cross_validation import compare_outcomes, recipes_to_compare
from lafs.evaluation.fold import evaluate_fold
from lafs.evaluation.planning import plan_run
from lafs.evaluation.splits import make_folds
from lafs.io.dataset import read_dataset

N_COLUMNS = 10
START = pd.Timestamp("2025-01-06")


def as_table(X, y, **columns):
    return pd.DataFrame(X).add_prefix("x").assign(y=y, **columns)


def coin(rng, X, weight):
    return (weight * X[:, :3].sum(axis=1) + rng.logistic(size=len(X)) > 0).astype(int)


def independent(rng, weight):
    X = rng.normal(size=(600, N_COLUMNS))
    return as_table(X, coin(rng, X, weight)), {}


def subjects(rng, weight, name="customer_id"):
    """150 subjects of 6 rows, each with one label."""
    traits = rng.normal(size=(150, N_COLUMNS))
    who = rng.permutation(np.repeat(np.arange(150), 6))
    X = traits[who] + 0.1 * rng.normal(size=(len(who), N_COLUMNS))
    return as_table(X, coin(rng, traits, weight)[who], **{name: [f"S{each}" for each in who]}), {}


def unnamed_subjects(rng, weight):
    return subjects(rng, weight, name="c11")


def reloaded(rng, weight):
    """300 rows, loaded on three days."""
    X = rng.normal(size=(300, N_COLUMNS))
    once = as_table(X, coin(rng, X, weight))
    return pd.concat([once.assign(loaded=START + pd.Timedelta(days=day)) for day in range(3)]), {}


def panel(rng, weight):
    """100 subjects in 40 weeks. The label is an event in the next 8 weeks."""
    traits = rng.normal(size=(100, N_COLUMNS))
    events = 0.6 * weight * traits[:, :3].sum(axis=1)[:, None] + rng.logistic(size=(100, 48)) > 3.2
    who, week = np.divmod(np.arange(4000), 40)
    y = np.any([events[who, week + ahead] for ahead in range(1, 9)], axis=0).astype(int)
    X = traits[who] + 0.05 * rng.normal(size=(4000, N_COLUMNS))
    table = as_table(X, y, customer=who, week=START + pd.to_timedelta(7 * week, "D"))
    return table, {"order_by": "week", "id": "customer"}


def drifting(rng, weight, noise=1.0):
    """1,000 days. Each column and the target are random walks, plus noise."""
    walks = rng.normal(size=(1000, N_COLUMNS + 1)).cumsum(axis=0) / 10
    series = walks + noise * rng.normal(size=walks.shape)
    X = series[:, 1:]
    y = series[:, 0] + weight * X[:, :3].sum(axis=1)
    return as_table(X, y, day=START + pd.to_timedelta(np.arange(1000), "D")), {"order_by": "day"}


def random_walks(rng, weight):
    return drifting(rng, weight, noise=0.0)


KINDS = {
    kind.__name__: kind
    for kind in (independent, subjects, unnamed_subjects, reloaded, panel, drifting, random_walks)
}


def beats_chance(kind, weight, seed, has_settings=True):
    table, roles = KINDS[kind](np.random.default_rng(seed), weight)
    roles = roles if has_settings else {}
    config = RunConfig(data="table", target="y", methods=["lafs"], k=[3, 6], seed=seed, **roles)
    dataset = read_dataset(config, table.reset_index(drop=True))
    config, _ = plan_run(config, dataset)
    folds = make_folds(dataset, config.folds, 1, seed)
    outcomes = {
        recipe.method: [evaluate_fold(dataset, fold, recipe) for fold in folds]
        for recipe in recipes_to_compare(config, dataset.names)
    }
    return compare_outcomes(config, dataset, folds, outcomes).comparison.beats_chance


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=40)
    parser.add_argument("--kinds", default=",".join(KINDS))
    parser.add_argument("--no-settings", action="store_true")
    arguments = parser.parse_args()
    for kind in arguments.kinds.split(","):
        noise, causes = (
            sum(
                beats_chance(kind, weight, seed, not arguments.no_settings) for seed in range(arguments.draws)
            )
            for weight in (0.0, 1.0)
        )
        print(
            f"{kind}: of {arguments.draws}, noise beats chance in {noise}, three causes in {causes}",
            flush=True,
        )
