"""The CPU time of one fit of LAFS, against RFE as it is usually written or against one LightGBM fit.

    python benchmarks/speed.py --data-dir DATA_DIR [--against lightgbm] [--tables a,b]

rfe       A new LightGBM model after every cut. `rfe-lgbm` skips the refits that cannot change its result.
lightgbm  One fit with LightGBM's defaults, on at most 4,000 rows. It gets a ready matrix of numbers, while
          LAFS gets the frame as it was read. Each side counts the quickest of three fits.

Fits use one thread.
"""

import argparse
import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from measuring import print_header, print_row, split_names, timed_fit, warm_up
from methods import make_method
from quality import load, sizes_for
from real_tables import make_folds
from scipy.stats import gmean
from sklearn.model_selection import train_test_split

from lafs.data.target import parse_target

WIDE_TABLES = "madelon,arcene,pcmac,prostate_ge,gametes_2way_1000atts"


def time_plain_rfe(X: np.ndarray, y: np.ndarray, k: int) -> float:
    began = time.process_time()
    model = lightgbm.LGBMClassifier(importance_type="gain", n_jobs=1, verbose=-1)
    while X.shape[1] > k:
        worst_first = np.argsort(model.fit(X, y).feature_importances_)
        n_dropped = max(1, X.shape[1] // 10)
        X = X[:, worst_first[n_dropped:]]
    return time.process_time() - began


def against_rfe(data_dir: Path, name: str) -> tuple[float, float]:
    table, target = load(data_dir, name)
    X, _, y, _ = train_test_split(table.to_numpy(np.float32), target.values, train_size=0.8, random_state=0)
    sizes = sizes_for(X.shape[1])
    ours = np.median([timed_fit(make_method("lafs", max(sizes), seed), X, y).cpu for seed in range(3)])
    return ours, time_plain_rfe(X, y, min(sizes))


def against_lightgbm(data_dir: Path, name: str) -> tuple[float, float]:
    table = pd.read_parquet(data_dir / f"{name}.parquet")
    target = parse_target(table.pop("target"))
    (rows, _), *_ = make_folds(target, 0)
    frame, target = table.iloc[rows], target.take(rows)
    codes = {name: pd.factorize(frame[name])[0] for name in frame if frame[name].dtype.kind not in "biuf"}
    X = frame.assign(**codes).to_numpy(np.float32, na_value=np.nan)
    params = {"num_threads": 1, "verbose": -1, "force_col_wise": True}
    if target.n_classes == 2:
        params |= {"objective": "binary"}
    elif target.n_classes:
        params |= {"objective": "multiclass", "num_class": target.n_classes}
    selector = make_method("lafs", max(sizes_for(X.shape[1])), 0).set_params(task=target.task)
    ours, theirs = [], []
    for _ in range(3):
        ours.append(timed_fit(selector, frame, target.as_y()).cpu)
        began = time.process_time()
        lightgbm.train(params, lightgbm.Dataset(X, target.values))
        theirs.append(time.process_time() - began)
    return min(ours), min(theirs)


def main() -> None:
    peers = {"rfe": against_rfe, "lightgbm": against_lightgbm}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--tables", type=split_names, default=split_names(WIDE_TABLES))
    parser.add_argument("--against", choices=peers, default="rfe")
    args = parser.parse_args()
    ratios = []
    warm_up(make_method("lafs", 1, 0))
    print_header(["table", "lafs s", f"{args.against} s", "ratio"])
    for name in args.tables:
        ours, theirs = peers[args.against](args.data_dir, name)
        ratios.append(theirs / ours)
        print_row(name, f"{ours:.3f}", f"{theirs:.3f}", f"{ratios[-1]:.1f}")
    print_row("geometric mean", "", "", f"{gmean(ratios):.1f}")


if __name__ == "__main__":
    main()
