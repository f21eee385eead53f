"""Quality, stability, time and peak memory of selectors on real tables.

    python benchmarks/quality.py --data-dir DATA_DIR [--tables main] [--methods lafs,mi] [--repeats 3]

Each of five shuffled folds selects on its training rows, and XGBoost is scored on its test rows at three
sizes. Each repeat shuffles anew, since a small table's score depends more on its folds than on the method.
DATA_DIR holds NAME.parquet with a column `target`, or `time` and `event`. Fits use one thread.
A cell gives the task's scores and the stability, then the cost of a fit.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from measuring import in_new_process, make_parser, print_header, print_row, split_names, timed_fit, warm_up
from methods import make_method
from problems import plant
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold

from lafs.data.dataset import Dataset
from lafs.data.target import Target, parse_target
from lafs.engine.rows import strata_of
from lafs.evaluation.candidates import stability
from lafs.evaluation.metrics import score
from lafs.models.fitting import fit_model
from lafs.models.spec import PAPER_MODEL, ModelSpec

METRICS = {"classification": ("f1", "auc"), "regression": ("r2",), "survival": ("concordance",)}
TABLE_SETS = {
    "main": "sonar,ionosphere,spambase,clean1,dna,lsvt,madelon,arcene,pcmac,prostate_ge",
    "regression": "588_fri_c4_1000_100,505_tecator,197_cpu_act,ames",
    "survival": "gse7390,whas500,planted-hazard",
}


def load(folder: Path, name: str) -> tuple[pd.DataFrame, Target]:
    if name == "planted-hazard":
        X, y, _ = plant("non-linear hazard", 0)
        return pd.DataFrame(X).add_prefix("x"), parse_target(y)
    table = pd.read_parquet(folder / f"{name}.parquet")
    labels = ["target"] if "target" in table else ["time", "event"]
    task = "regression" if name in split_names(TABLE_SETS["regression"]) else "auto"
    features = table.drop(columns=[*labels, "group"], errors="ignore")
    return features, parse_target(table[labels].squeeze(), task)


def sizes_for(d: int) -> tuple[int, ...]:
    """The three subset sizes for a table of d columns."""
    if d <= 20:
        return (3, 5, 10)
    return (5, 10, 20) if d <= 200 else (10, 20, 50)


def cross_validate(folder: Path, name: str, method: str, repeats: int) -> dict[str, float]:
    """Mean scores, the mean CPU seconds of a fit, and the memory of the first."""
    X, target = load(folder, name)
    sizes = sizes_for(X.shape[1])
    scores = []
    costs = []
    subsets: dict[int, list[np.ndarray]] = {k: [] for k in sizes}
    warm_up(make_method(method, 1, 0))
    splitter = RepeatedKFold if target.task == "regression" else RepeatedStratifiedKFold
    splits = splitter(n_repeats=repeats, random_state=0).split(X, strata_of(target))
    for fold, (train, test) in enumerate(splits):
        selector = make_method(method, max(sizes), fold).set_params(task=target.task)
        costs.append(timed_fit(selector, X.iloc[train], target.take(train).as_y()))
        for k in sizes:
            subsets[k].append(selector.subset(k))
            chosen = X.iloc[:, np.sort(selector.subset(k))]
            training = Dataset(chosen.iloc[train], target.take(train), "target")
            predictions = fit_model(ModelSpec(PAPER_MODEL), training).scores(chosen.iloc[test])
            scores.append({m: score(m, target.take(test), predictions) for m in METRICS[target.task]})
    means = pd.DataFrame(scores).mean().to_dict()
    indices = [stability(subsets[k], X.shape[1]) for k in sizes]
    means["stability"] = np.mean([index for index in indices if index is not None])
    return means | {"seconds": np.mean([cost.cpu for cost in costs]), "MB": costs[0].memory}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--tables", default="main", help=f"{', '.join(TABLE_SETS)}, or names of one task")
    parser.add_argument("--repeats", type=int, default=1)
    args = parser.parse_args()

    def show(row: dict[str, float]) -> str:
        *scores, seconds, memory = row.values()
        return f"{' / '.join(f'{value:.3f}' for value in scores)}, {seconds:.2f} s, {memory:.0f} MB"

    print_header(["table", *args.methods])
    results = []
    for name in split_names(TABLE_SETS.get(args.tables, args.tables)):
        results.append(
            [in_new_process(cross_validate, args.data_dir, name, m, args.repeats) for m in args.methods]
        )
        print_row(name, *map(show, results[-1]))
    print_row("mean", *(show(pd.DataFrame(column).mean().to_dict()) for column in zip(*results, strict=True)))


if __name__ == "__main__":
    main()
