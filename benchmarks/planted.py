"""The share of planted columns that each selector puts first, over several draws of each problem.

python benchmarks/planted.py [--methods lafs,mi] [--draws 10] [--only hazard]
"""

import numpy as np
from measuring import make_parser, print_header, print_row
from methods import make_method
from problems import PROBLEMS, plant


def share_found(method: str, problem: str, seed: int) -> float:
    X, y, planted = plant(problem, seed)
    selector = make_method(method, len(planted), seed).fit(X, y)
    return float(selector.get_support()[planted].mean())


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--only", default="", help="a word in the names of the problems to run")
    args = parser.parse_args()
    print_header(["problem", *args.methods])
    rows = []
    for problem in (name for name in PROBLEMS if args.only in name):
        shares = []
        for method in args.methods:
            shares.append(np.mean([share_found(method, problem, seed) for seed in range(args.draws)]))
        rows.append(shares)
        print_row(problem, *(f"{share:.2f}" for share in shares))
    print_row("mean", *(f"{share:.2f}" for share in np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
