"""The README's headline: the score, stability and time of `lafs` and its peers on real tables.

    python benchmarks/real_tables.py --data-dir DIR [--tables a,b] [--methods lafs,mi] [--seed 1]

DIR holds NAME.parquet files with a column `target`. All methods get the same three shuffled folds and one
thread. A method ranks the columns on at most 4,000 of a fold's training rows, and the default model is
trained on those rows at three sizes. Only its predictions touch the test rows. The first method is compared
with the others. `catboost` needs `pip install catboost`.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import print_header, print_row, split_names, timed_fit, warm_up
from methods import make_method
from quality import sizes_for
from scipy.stats import gmean
from sklearn.model_selection import KFold, StratifiedKFold

from lafs.data.dataset import Dataset
from lafs.data.problem import Problem, Ranking
from lafs.data.target import Target, parse_target
from lafs.evaluation.candidates import stability
from lafs.evaluation.metrics import score
from lafs.models.fitting import fit_model
from lafs.models.spec import ModelSpec
from lafs.selectors.base import RankingSelector, by_score

FOLDS = 3
MAX_ROWS = 4000
METHODS = "lafs,catboost,shap-rfe,rfe-lgbm,lgbm-gain"


class CatBoostElimination(RankingSelector):
    """CatBoost's `select_features`, in six steps of 150 small trees, with its own coding of categories."""

    tasks = ("classification", "regression")

    def _rank(self, problem: Problem) -> Ranking:
        from catboost import CatBoostClassifier, CatBoostRegressor

        X = pd.DataFrame(problem.values)
        categories = np.flatnonzero(problem.categorical).tolist()
        X[categories] = X[categories].fillna(-1).astype(int)
        model = (CatBoostRegressor if problem.target.task == "regression" else CatBoostClassifier)(
            n_estimators=150,
            learning_rate=0.1,
            max_depth=4,
            max_bin=32,
            cat_features=categories,
            thread_count=problem.threads,
            random_state=problem.seed,
            allow_writing_files=False,
        )
        result = model.select_features(
            X,
            problem.target.values,
            features_for_select=list(X.columns),
            num_features_to_select=min(*sizes_for(X.shape[1]), X.shape[1] - 1),
            steps=6,
            train_final_model=False,
            logging_level="Silent",
        )
        order = np.array([*result["selected_features"], *reversed(result["eliminated_features"])])
        return by_score(len(order) - np.argsort(order))


def make_peer(method: str, k: int, seed: int) -> RankingSelector:
    if method == "catboost":
        return CatBoostElimination(k=k, random_state=seed, n_jobs=1)
    return make_method(method, k, seed)


def load(path: Path) -> tuple[pd.DataFrame, Target]:
    table = pd.read_parquet(path)
    target = parse_target(table.pop("target"))
    return table.astype({name: "category" for name in table if table[name].dtype.kind == "O"}), target


def make_folds(target: Target, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    splitter = (StratifiedKFold if target.n_classes else KFold)(FOLDS, shuffle=True, random_state=seed)
    rng = np.random.default_rng(seed)
    splits = splitter.split(target.values, target.values)
    return [(rng.permutation(train)[:MAX_ROWS], test) for train, test in splits]


def measure(X: pd.DataFrame, target: Target, method: str, seed: int) -> dict[str, float]:
    """The means over folds and sizes of the AUC or R², the stability, and the CPU seconds of a ranking."""
    metric = "auc" if target.n_classes else "r2"
    subsets: dict[int, list[np.ndarray]] = {k: [] for k in sizes_for(X.shape[1])}
    scores, seconds = [], []
    for train, test in make_folds(target, seed):
        rows, labels = X.iloc[train].reset_index(drop=True), target.take(train)
        selector = make_peer(method, max(subsets), seed).set_params(task=target.task)
        seconds.append(timed_fit(selector, rows, labels.as_y()).cpu)
        for k, by_fold in subsets.items():
            columns = np.sort(selector.subset(k))
            by_fold.append(columns)
            training = Dataset(rows.iloc[:, columns], labels, "target")
            model = fit_model(ModelSpec(), training, seed=seed, quick=True)
            scores.append(score(metric, target.take(test), model.scores(X.iloc[test, columns])))
    indices = [stability(by_fold, X.shape[1]) for by_fold in subsets.values()]
    steadiness = np.mean([index for index in indices if index is not None])
    return {"score": np.mean(scores), "stability": steadiness, "seconds": np.mean(seconds)}


def print_summary(results: dict[str, pd.DataFrame]) -> None:
    """Compare the first method with each one. Each frame has a row for each table."""
    name, first = next(iter(results.items()))
    print_header(["Method", f"Lead of {name}", "Standard error", "Ahead on", "Stability", "Time ratio"])
    for method, result in results.items():
        lead = first["score"] - result["score"]
        cells = [f"{lead.mean():+.4f}", f"{lead.sem():.4f}", f"{(lead > 0).sum()} of {len(lead)}"]
        ratio = gmean(result["seconds"] / first["seconds"])
        print_row(method, *cells, f"{result['stability'].mean():.2f}", f"{ratio:.1f}")


def parse_arguments(description: str | None, methods: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--tables", type=split_names, help="names, with commas between; by default all")
    parser.add_argument("--methods", type=split_names, default=methods, help="names, with commas between")
    parser.add_argument("--seed", type=int, default=2026)
    args = parser.parse_args()
    args.tables = args.tables or sorted(path.stem for path in args.data_dir.glob("*.parquet"))
    if not args.tables:
        parser.error(f"There is no Parquet file in {args.data_dir}.")
    return args


def main() -> None:
    args = parse_arguments(__doc__, METHODS)
    for method in args.methods:
        warm_up(make_peer(method, 1, 0))
    results: dict[str, list[dict[str, float]]] = {method: [] for method in args.methods}
    print("Each cell has the score, the stability and the CPU seconds of one ranking.")
    print_header(["Table", "Rows x columns", *args.methods])
    for name in args.tables:
        X, target = load(args.data_dir / f"{name}.parquet")
        for method, rows in results.items():
            rows.append(measure(X, target, method, args.seed))
        cell = "{score:.4f}, {stability:.2f}, {seconds:.2f}"
        shape = f"{len(X):,} x {X.shape[1]:,}"
        print_row(name, shape, *(cell.format(**rows[-1]) for rows in results.values()))
    print_summary({method: pd.DataFrame(rows) for method, rows in results.items()})


if __name__ == "__main__":
    main()
