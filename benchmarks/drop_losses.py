"""Whether the 95% intervals of the drop losses hold, on planted tables.

    python benchmarks/drop_losses.py [--draws 30]

Each draw selects six columns in five folds with `lafs`. Three columns are causes, of different strength.
A cause's true drop loss is taken as its mean over all draws, and that of a noise column is zero or less.
"""

import argparse

import numpy as np
import pandas as pd

from lafs.config.run import RunConfig
from lafs.data.dataset import Dataset
from lafs.data.target import parse_target
from lafs.evaluation.cross_validation import compare_outcomes
from lafs.evaluation.fold import evaluate_fold
from lafs.evaluation.recipe import Recipe, select_subsets
from lafs.evaluation.splits import make_folds
from lafs.explanation.drop_loss import DropLoss, refit_without
from lafs.explanation.measurements import plan_explanation, score_refits

# Rows, columns, the share of positive rows (None for regression), and the model.
DESIGNS = [(300, 100, 0.5, "xgboost"), (1500, 30, 0.07, "linear"), (200, 200, None, "linear")]
CAUSES = {"x0": 1.0, "x1": 0.7, "x2": 0.5}


def drop_losses(rows: int, columns: int, share: float | None, model: str, seed: int) -> dict[str, DropLoss]:
    """The drop loss of each feature that is selected on one table."""
    rng = np.random.default_rng(seed)
    features = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    response = features[list(CAUSES)] @ pd.Series(CAUSES) + rng.normal(size=rows)
    y = response if share is None else response > response.quantile(1 - share)
    dataset = Dataset(features, parse_target(y), "y")
    config = RunConfig(data="table", methods=["lafs"], k=[6], model=model, seed=seed)
    recipe = Recipe.of(config, "lafs")
    folds = make_folds(dataset, config.folds, 1, seed)
    outcomes = {"lafs": [evaluate_fold(dataset, fold, recipe) for fold in folds]}
    cross_validation = compare_outcomes(config, dataset, folds, outcomes)
    plan = plan_explanation(dataset, cross_validation, select_subsets(dataset, recipe))
    refits = {
        each.fold_index: refit_without(
            dataset, each.fold, recipe.with_columns(each.columns), list(each.removals.values())
        )
        for each in plan.refits
        if each.removals
    }
    return score_refits(dataset, cross_validation.comparison, plan, refits)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=30)
    n_draws = parser.parse_args().draws
    for design in DESIGNS:
        draws = [drop_losses(*design, seed) for seed in range(n_draws)]
        table = pd.DataFrame([{"name": name, **vars(loss)} for draw in draws for name, loss in draw.items()])
        causes = table[table["name"].isin(CAUSES)]
        noise = table.drop(causes.index)
        truth = causes.groupby("name")["mean"].transform("mean")
        n_covering = truth.between(causes["low"], causes["high"]).sum()
        print(
            f"{design}: {n_covering} of {len(causes)} causes' intervals hold the true loss; "
            f"called needed: {(causes['low'] > 0).sum()} causes, "
            f"and {(noise['low'] > 0).sum()} of {len(noise)} noise columns",
            flush=True,
        )
