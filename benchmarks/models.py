"""Each built-in model against XGBoost at its raw defaults, on the same columns and rows.

    python benchmarks/models.py --data-dir DIR [--tables a,b] [--seed 0]

DIR holds NAME.parquet files with a column `target`. A third of each table is tested. The models train on at
most 4,000 of the other rows, and on the 20 columns that `lgbm-gain` selects there.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import print_header, print_row, split_names
from sklearn.metrics import log_loss, r2_score, roc_auc_score
from sklearn.model_selection import train_test_split

from lafs import make_selector
from lafs.data.dataset import Dataset
from lafs.data.target import Target, parse_target
from lafs.models.fitting import fit_model
from lafs.models.spec import BUILT_IN_MODELS, PAPER_MODEL, ModelSpec

MAX_ROWS = 4000
COLUMNS = 20


def judge(target: Target, scores: np.ndarray) -> dict[str, float]:
    if target.task == "regression":
        return {"score": r2_score(target.values, scores), "log loss": np.nan}
    ranked = scores[:, 1] if target.n_classes == 2 else scores
    auc = roc_auc_score(target.values, ranked, multi_class="ovr")
    return {"score": auc, "log loss": log_loss(target.values, scores / scores.sum(axis=1, keepdims=True))}


def measure(path: Path, seed: int) -> pd.DataFrame:
    """Return each model's test score, log loss and CPU seconds."""
    table = pd.read_parquet(path)
    target = parse_target(table.pop("target"))
    table = table.astype({name: "category" for name in table if table[name].dtype.kind == "O"})
    strata = target.values if target.n_classes else None
    train, test = train_test_split(np.arange(len(table)), test_size=1 / 3, stratify=strata, random_state=seed)
    train = train[:MAX_ROWS]
    selector = make_selector("lgbm-gain", k=COLUMNS, task=target.task, random_state=seed, n_jobs=1)
    table = table.iloc[:, selector.fit(table.iloc[train], target.values[train]).subset(COLUMNS)]
    training = Dataset(table.iloc[train].reset_index(drop=True), target.take(train), "target")
    results = {}
    for model in (PAPER_MODEL, *BUILT_IN_MODELS):
        start = time.process_time()
        predictor = fit_model(ModelSpec(model), training, seed=seed)
        seconds = time.process_time() - start
        results[model] = judge(target.take(test), predictor.scores(table.iloc[test])) | {"seconds": seconds}
    return pd.DataFrame(results).T


def main() -> None:
    import xgboost  # noqa: F401  Its import is not part of the first fit.

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--tables", type=split_names, help="names, with commas between; by default all")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    tables = args.tables or sorted(path.stem for path in args.data_dir.glob("*.parquet"))
    results = {}
    print_header(["Table", PAPER_MODEL, *BUILT_IN_MODELS])
    for name in tables:
        results[name] = measure(args.data_dir / f"{name}.parquet", args.seed)
        print_row(name, *(f"{score:.3f}" for score in results[name]["score"]))
    by_model = pd.concat(results).swaplevel()
    baseline = by_model.loc[PAPER_MODEL]
    print_header(["Model", "Mean gain", "Worst gain", "Wins", "Log loss ratio", "CPU time ratio"])
    for model in BUILT_IN_MODELS:
        gains = by_model.loc[model, "score"] - baseline["score"]
        ratios = (by_model.loc[model] / baseline).median()
        cells = [f"{gains.mean():+.3f}", f"{gains.min():+.3f}", f"{(gains > 0).sum()} of {len(gains)}"]
        print_row(model, *cells, f"{ratios['log loss']:.2f}", f"{ratios['seconds']:.1f}")


if __name__ == "__main__":
    main()
