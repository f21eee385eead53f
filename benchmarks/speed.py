"""One fit of LAFS against RFE as it is usually written, with a new LightGBM model after every cut.

    python benchmarks/speed.py --data-dir DATA_DIR

`rfe-lgbm` skips the refits that cannot change its result, so it is quicker than this. Fits use one thread.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from lightgbm import LGBMClassifier
from measuring import print_header, print_row, split_names, timed_fit, warm_up
from methods import make_method
from quality import load, sizes_for
from scipy.stats import gmean
from sklearn.model_selection import train_test_split

WIDE_TABLES = "madelon,arcene,pcmac,prostate_ge,gametes_2way_1000atts"


def time_plain_rfe(X: np.ndarray, y: np.ndarray, k: int) -> float:
    began = time.process_time()
    model = LGBMClassifier(importance_type="gain", n_jobs=1, verbose=-1)
    while X.shape[1] > k:
        worst_first = np.argsort(model.fit(X, y).feature_importances_)
        n_dropped = max(1, X.shape[1] // 10)
        X = X[:, worst_first[n_dropped:]]
    return time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--tables", type=split_names, default=split_names(WIDE_TABLES))
    args = parser.parse_args()
    ratios = []
    warm_up(make_method("lafs", 1, 0))
    print_header(["table", "lafs s", "plain RFE s", "ratio"])
    for name in args.tables:
        table, target = load(args.data_dir, name)
        X, _, y, _ = train_test_split(
            table.to_numpy(np.float32), target.values, train_size=0.8, random_state=0
        )
        sizes = sizes_for(X.shape[1])
        ours = np.median([timed_fit(make_method("lafs", max(sizes), seed), X, y).cpu for seed in range(3)])
        theirs = time_plain_rfe(X, y, min(sizes))
        ratios.append(theirs / ours)
        print_row(name, f"{ours:.2f}", f"{theirs:.1f}", f"{ratios[-1]:.1f}")
    print_row("geometric mean", "", "", f"{gmean(ratios):.1f}")


if __name__ == "__main__":
    main()
