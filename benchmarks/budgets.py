"""Selection under a budget, on real tables with made-up prices.

    python benchmarks/budgets.py --data-dir DIR [--tables a,b] [--methods lafs,shap-per-cost] [--seed 1]

DIR is as for `real_tables.py`, and so are the rows and the model, on the first fold only. Each table gets two
price lists: a fee for each column, and small fees with overlapping bundles of related columns. A method picks
a set for each of three budgets. The first method is compared with the others.
"""

import time
from typing import Any

import numpy as np
import pandas as pd
from measuring import print_header, print_row, warm_up
from real_tables import load, make_folds, parse_arguments
from scipy.stats import gmean

from lafs import make_selector
from lafs.data.dataset import Dataset
from lafs.data.target import Target
from lafs.evaluation.metrics import score
from lafs.models.fitting import fit_model
from lafs.models.spec import ModelSpec

METHODS = "lafs,shap-per-cost,shap-rfe"
BUDGETS = (2, 4, 8)
N_BUNDLES = 10
BUNDLE_SHARE = 0.12  # of the columns


def draw_price_lists(X: pd.DataFrame, seed: int) -> list[dict[str, Any]]:
    """The prices ignore the target. A bundle holds the columns that are most like a random one."""
    rng = np.random.default_rng([seed, X.shape[1]])
    codes = X.apply(lambda column: pd.factorize(column, sort=True)[0])
    likeness = codes.head(1000).corr().abs().fillna(0)
    bundled: dict[str, Any] = {"*": 0.15}
    for number, centre in enumerate(rng.choice(X.columns, N_BUNDLES)):
        columns = likeness[centre].nlargest(1 + int(BUNDLE_SHARE * X.shape[1])).index.tolist()
        bundled[f"bundle {number}"] = {"columns": columns, "cost": rng.lognormal(0, 0.7)}
    return [dict(zip(X.columns, rng.lognormal(0, 1, X.shape[1]), strict=True)), bundled]


def measure(X: pd.DataFrame, target: Target, method: str, seed: int) -> dict[str, float]:
    """The mean AUC or R² over price lists and budgets, and the mean CPU seconds to serve three budgets."""
    train, test = make_folds(target, seed)[0]
    rows, labels = X.iloc[train].reset_index(drop=True), target.take(train)
    metric = "auc" if target.n_classes else "r2"
    scores, seconds = [], []
    for costs in draw_price_lists(rows, seed):
        selector = make_selector(method, costs=costs, task=target.task, random_state=seed, n_jobs=1)
        start = time.process_time()
        fits = selector.fit_budgets(rows, labels.as_y(), BUDGETS)
        seconds.append(time.process_time() - start)
        for columns in (fit.get_support(indices=True) for fit in fits):
            training = Dataset(rows.iloc[:, columns], labels, "target")
            model = fit_model(ModelSpec(), training, seed=seed, quick=True)
            scores.append(score(metric, target.take(test), model.scores(X.iloc[test, columns])))
    return {"score": np.mean(scores), "seconds": np.mean(seconds)}


def main() -> None:
    args = parse_arguments(__doc__, METHODS)
    for method in args.methods:
        warm_up(make_selector(method))
    results: dict[str, list[dict[str, float]]] = {method: [] for method in args.methods}
    print("Each cell has the score and the CPU seconds.")
    print_header(["Table", *args.methods])
    for name in args.tables:
        X, target = load(args.data_dir / f"{name}.parquet")
        for method, rows in results.items():
            rows.append(measure(X, target, method, args.seed))
        print_row(name, *("{score:.4f}, {seconds:.2f}".format(**rows[-1]) for rows in results.values()))

    first, *others = map(pd.DataFrame, results.values())
    print_header(["Method", f"Lead of {args.methods[0]}", "Standard error", "Ahead on", "Time ratio"])
    for method, other in zip(args.methods[1:], others, strict=True):
        lead = first["score"] - other["score"]
        cells = [f"{lead.mean():+.4f}", f"{lead.sem():.4f}", f"{(lead > 0).sum()} of {len(lead)}"]
        print_row(method, *cells, f"{gmean(other['seconds'] / first['seconds']):.1f}")


if __name__ == "__main__":
    main()
