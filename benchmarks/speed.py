"""One fit of LAFS against RFE as it is usually written, with a new LightGBM model after every cut.

    python benchmarks/speed.py --data-dir DATA_DIR

`rfe-lgbm` skips the refits that cannot change its result, so it is quicker than this. Fits use one thread.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from contenders import make
from lightgbm import LGBMClassifier
from measuring import names, print_header, print_row, timed_fit, warm_up
from quality import load, sizes_for
from scipy.stats import gmean
from sklearn.model_selection import train_test_split

WIDE_TABLES = "madelon,arcene,pcmac,prostate_ge,gametes_2way_1000atts"


def time_plain_rfe(X: np.ndarray, y: np.ndarray, k: int) -> float:
    began, model = time.process_time(), LGBMClassifier(importance_type="gain", n_jobs=1, verbose=-1)
    while (d := X.shape[1]) > k:
        X = X[:, np.argsort(model.fit(X, y).feature_importances_)[max(1, d // 10) :]]
    return time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--tables", type=names, default=names(WIDE_TABLES))
    args, ratios = parser.parse_args(), []
    warm_up(make("lafs", 1, 0))
    print_header(["table", "lafs s", "plain RFE s", "ratio"])
    for name in args.tables:
        table, target = load(args.data_dir, name)
        X, _, y, _ = train_test_split(
            table.to_numpy(np.float32), target.values, train_size=0.8, random_state=0
        )
        least, *_, most = sizes_for(X.shape[1])
        ours = np.median([timed_fit(make("lafs", most, seed), X, y).cpu for seed in range(3)])
        theirs = time_plain_rfe(X, y, least)
        ratios.append(theirs / ours)
        print_row(name, f"{ours:.2f}", f"{theirs:.1f}", f"{ratios[-1]:.1f}")
    print_row("geometric mean", "", "", f"{gmean(ratios):.1f}")


if __name__ == "__main__":
    main()
