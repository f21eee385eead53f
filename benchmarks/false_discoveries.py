"""The measured false discovery rate and power of `fdr`, and of Boruta and ipss on the same tables.

    python benchmarks/false_discoveries.py [--draws 50] [--only xor,wide]
    pip install Boruta ipss
    python benchmarks/false_discoveries.py --peers --draws 2

All methods run on one thread. The first command times the q-values alone. The second times a whole
`LAFSSelector(fdr=0.1).fit`, which also ranks the columns.
"""

import argparse
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from discovery_designs import DESIGNS, Draw
from measuring import print_header, print_row, split_names, warm_up
from scipy.special import ndtri
from scipy.stats import rankdata, sem
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import TimeSeriesSplit
from threadpoolctl import threadpool_limits

from lafs import LAFSSelector
from lafs.data.responses import Cox
from lafs.data.target import parse_target

RATES = (0.05, 0.1, 0.2)
PEER_DESIGNS = list(DESIGNS)[:8]


def for_peers(draw: Draw) -> tuple[np.ndarray, np.ndarray]:
    """The table as complete numbers, and the target as classes, normal scores or martingale residuals.

    Categories become ranks of frequency. A missing value lies below all others, for a tree to split off.
    """
    frame = pd.DataFrame(draw.X).copy()
    for name in frame.select_dtypes("category"):
        frame[name] = frame[name].map(frame[name].value_counts().rank(method="first")).astype(float)
    X = frame.fillna(frame.min() - 1).to_numpy(float)
    target = parse_target(draw.y)
    if target.task == "survival":
        return X, Cox(target, np.ones(len(target))).martingale_residuals()
    if target.task == "regression":
        return X, ndtri(rankdata(target.values) / (len(target) + 1))
    return X, target.values


def boruta_q_values(draw: Draw, seed: int) -> np.ndarray:
    """0 for a confirmed column and 1 for any other: Boruta has no rate to set."""
    from boruta import BorutaPy

    X, y = for_peers(draw)
    if y.dtype.kind == "f":
        forest = RandomForestRegressor(max_depth=5, max_features="sqrt")
    else:
        forest = RandomForestClassifier(max_depth=5, class_weight="balanced")
    return 1.0 - BorutaPy(forest, n_estimators="auto", random_state=seed).fit(X, y).support_


def ipss_q_values(draw: Draw, seed: int) -> np.ndarray:
    from ipss import ipss

    X, y = for_peers(draw)
    np.random.seed(seed)  # noqa: NPY002 (ipss draws on the global state)
    q_values = ipss(X, y)["q_values"]
    return np.array([q_values[j] for j in range(X.shape[1])])


def selector_q_values(draw: Draw, seed: int) -> np.ndarray:
    selector = LAFSSelector(
        fdr=0.1, cv=TimeSeriesSplit() if draw.is_time_ordered else None, random_state=seed
    )
    return selector.fit(draw.X, draw.y, sample_weight=draw.weights, groups=draw.groups).q_values_


def lafs_q_values(draw: Draw, seed: int) -> np.ndarray:
    """The selector's q-values, without the ranking that it also makes."""
    selector = LAFSSelector(cv=TimeSeriesSplit() if draw.is_time_ordered else None, random_state=seed)
    problem, _ = selector._build_problem(draw.X, None, parse_target(draw.y), draw.weights, draw.groups)
    return selector._find_q_values(problem)


METHODS = {
    "lafs": lafs_q_values,
    "selector": selector_q_values,
    "boruta": boruta_q_values,
    "ipss": ipss_q_values,
}


class Outcome(NamedTuple):
    q_values: np.ndarray
    n_related: int
    seconds: float  # of CPU


def run(method: str, design: str, seed: int, cache: Path | None) -> Outcome:
    file = cache / f"{method}-{design}-{seed}.npz" if cache else None
    draw = DESIGNS[design](np.random.default_rng(seed))
    if file and file.exists():
        stored = np.load(file)
        return Outcome(stored["q_values"], draw.n_related, float(stored["seconds"]))
    start = time.process_time()
    q_values = METHODS[method](draw, seed)
    seconds = time.process_time() - start
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        np.savez(file, q_values=q_values, seconds=seconds)
    return Outcome(q_values, draw.n_related, seconds)


def count_kept(outcomes: list[Outcome], rate: float) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of related and of unrelated columns that are kept, in each draw."""
    is_kept = np.array([outcome.q_values <= rate for outcome in outcomes])
    n_related = outcomes[0].n_related
    return is_kept[:, :n_related].sum(1), is_kept[:, n_related:].sum(1)


def print_rates(designs: list[str], draws: int, cache: Path | None) -> None:
    titles = [f"{figure} at {rate}" for figure in ("FDR", "Power") for rate in RATES]
    print_header(["Design", *titles, "Seconds"])
    for design in designs:
        outcomes = [run("lafs", design, seed, cache) for seed in range(draws)]
        n_related = outcomes[0].n_related
        rates = []
        powers = []
        for rate in RATES:
            true, false = count_kept(outcomes, rate)
            false_shares = false / np.maximum(true + false, 1)
            rates.append(f"{false_shares.mean():.3f} ± {sem(false_shares):.3f}")
            powers.append(f"{true.mean() / n_related:.2f}" if n_related else "")
        print_row(design, *rates, *powers, f"{np.mean([outcome.seconds for outcome in outcomes]):.2f}")


def print_peers(designs: list[str], draws: int, cache: Path | None) -> None:
    """Each cell has the mean numbers of true and false columns at a rate of 0.1, and the seconds."""
    methods = ("selector", "boruta", "ipss")
    print_header(["Design", "Related", *methods])
    for design in designs:
        cells = []
        for method in methods:
            outcomes = [run(method, design, seed, cache) for seed in range(draws)]
            true, false = count_kept(outcomes, 0.1)
            seconds = np.mean([outcome.seconds for outcome in outcomes])
            cells.append(f"{true.mean():.3g} + {false.mean():.2g}, {seconds:.1f} s")
        print_row(design, outcomes[0].n_related, *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--draws", type=int, default=50)
    parser.add_argument("--only", type=split_names, help="designs, with commas between")
    parser.add_argument("--peers", action="store_true")
    parser.add_argument("--cache", type=Path, help="a folder in which finished fits are kept and reused")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "No column is related|The rows are in time order")
    with threadpool_limits(1):
        warm_up(LAFSSelector(fdr=0.1))
        if arguments.peers:
            print_peers(arguments.only or PEER_DESIGNS, arguments.draws, arguments.cache)
        else:
            print_rates(arguments.only or list(DESIGNS), arguments.draws, arguments.cache)


if __name__ == "__main__":
    main()
