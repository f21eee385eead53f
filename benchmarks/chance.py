"""How often a run says that something beats chance: on shuffled labels, and on weak planted signals.

    python benchmarks/chance.py [--draws 40]

Each draw cross-validates four quick methods at three sizes and all columns, with the linear model.
"""

import argparse

import numpy as np
import pandas as pd

from lafs.config.run import RunConfig
from lafs.data.dataset import Dataset
from lafs.data.target import parse_target
from lafs.evaluation.cross_validation import compare_outcomes, recipes_to_compare
from lafs.evaluation.fold import evaluate_fold
from lafs.evaluation.planning import plan_run
from lafs.evaluation.splits import make_folds

# Rows, columns, the share of positive rows (None for regression), and the weight of each of three causes.
DESIGNS = [
    (100, 200, 0.5, 0.0),
    (400, 30, 0.05, 0.0),
    (200, 30, None, 0.0),
    (100, 30, 0.5, 0.6),
    (1000, 30, 0.5, 0.15),
]
METHODS = ["mrmr", "lgbm-gain", "sklearn.feature_selection.SelectKBest", "random"]


def beats_chance(
    rows: int, columns: int, share: float | None, weight: float, seed: int
) -> tuple[bool, float]:
    """The verdict on one table, and the best score."""
    rng = np.random.default_rng(seed)
    features = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    response = weight * features.iloc[:, :3].sum(axis=1) + rng.normal(size=rows)
    y = response if share is None else response > response.quantile(1 - share)
    dataset = Dataset(features, parse_target(y), "y")
    config = RunConfig(data="table", methods=METHODS, k=[3, 10, 20], model="linear", seed=seed)
    config, _ = plan_run(config, dataset)
    folds = make_folds(dataset, config.folds, 1, seed)
    outcomes = {
        recipe.method: [evaluate_fold(dataset, fold, recipe) for fold in folds]
        for recipe in recipes_to_compare(config, dataset.names)
    }
    comparison = compare_outcomes(config, dataset, folds, outcomes).comparison
    return comparison.beats_chance, comparison.candidates[0].means[comparison.metric]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=40)
    draws = parser.parse_args().draws
    for design in DESIGNS:
        verdicts, scores = np.transpose([beats_chance(*design, seed) for seed in range(draws)])
        print(
            f"{design}: beats chance in {verdicts.mean():.0%}; mean best score {scores.mean():.3f}",
            flush=True,
        )
