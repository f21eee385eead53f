"""Time and peak memory on large tables, and whether the planted columns are found.

    python benchmarks/scale.py [--methods lafs,lgbm-gain] [--threads 1 2]

A dense table has six linear effects, a symmetric one and a pure pair. The sparse one has 0.1% of its
cells set, and among them ten words that each occur in a tenth of the rows and decide the label.
"""

from itertools import product
from typing import Any

import numpy as np
from measuring import in_new_process, make_parser, peak_megabytes, print_header, print_row, timed_fit, warm_up
from methods import make_method
from scipy import sparse

CASES = [
    ("dense", 7000, 5000),
    ("dense", 200_000, 100),
    ("dense", 1_000_000, 200),
    ("sparse", 1000, 100_000),
    ("dense", 5000, 500),
    ("dense", 50_000, 500),
    ("dense", 5000, 5000),
]


def build(kind: str, n: int, d: int) -> tuple[Any, np.ndarray, np.ndarray]:
    rng = np.random.default_rng(1)
    if kind == "sparse":
        words = rng.random((n, 10)) < 0.1
        order = rng.permutation(d)
        others = sparse.random_array((n, d - 10), density=0.001, rng=rng, dtype=np.float32)
        X = sparse.hstack([sparse.csc_array(words, dtype=np.float32), others], format="csc")[:, order].tocsr()
        y = words @ np.repeat([1, -1], 5) + 0.3 * rng.standard_normal(n) > 0
        return X, y, np.flatnonzero(order < 10)
    X = rng.standard_normal((n, d), np.float32)
    planted = rng.permutation(d)[:9]
    x = X[:, planted].T
    y = x[:6].sum(0) + 2 * abs(x[6]) + 2 * x[7] * x[8] + rng.standard_normal(n) > 1.6
    return X, y, planted


def measure(method: str, threads: int, kind: str, n: int, d: int) -> list[str]:
    warm_up(make_method(method, 1, 0))
    X, y, planted = build(kind, n, d)
    selector = make_method(method, len(planted), 0, threads)
    cost = timed_fit(selector, X, y)
    found = f"{selector.get_support()[planted].sum()} of {len(planted)}"
    table = (X.data.nbytes + X.indices.nbytes if kind == "sparse" else X.nbytes) / 1e6
    return [f"{cost.wall:.1f}", f"{cost.cpu:.1f}", f"{table:,.0f}", f"{peak_megabytes():,.0f}", found]


def main() -> None:
    parser = make_parser(__doc__)
    parser.set_defaults(methods=["lafs"])
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    args = parser.parse_args()
    print_header(["table", "method", "threads", "wall s", "CPU s", "table MB", "process peak MB", "found"])
    for (kind, n, d), method, threads in product(CASES, args.methods, args.threads):
        cells = in_new_process(measure, method, threads, kind, n, d)
        print_row(f"{kind} {n:,} x {d:,}", method, threads, *cells)


if __name__ == "__main__":
    main()
