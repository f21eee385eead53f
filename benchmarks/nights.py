"""Replay nightly retrainings of real tables through the gate, with and without accidents.

    python benchmarks/nights.py --data-dir DIR [--tables a,b] [--seed 0]

DIR holds NAME.parquet files with a column `target`. Each night adds rows to a table, which is then read,
cross-validated and judged by the library's own code, with no servers. A clean night's decision takes effect.
Each night is also tried with one accident, and that decision is only recorded. From one table or seed to
the next, an accident hits all rows and the new ones in turn.
Both models are then scored on clean rows that neither has seen: for a dated table, those of the next year.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from accidents import ACCIDENTS
from measuring import print_header, print_row, split_names
from production import Production

from lafs.config.run import RunConfig
from lafs.data.dataset import Dataset
from lafs.errors import InputError
from lafs.evaluation.metrics import DEFAULT_METRICS, score
from lafs.io.dataset import read_dataset
from lafs.models.predictor import Predictor
from lafs.progress import progress

MAX_LOSS = 0.02
METHOD = "lgbm-gain"
K = 8
FOLDS = 3


@dataclass(frozen=True)
class Export:
    """How a table is exported each night."""

    first_rows: int
    new_rows: int
    is_window: bool  # whether the oldest rows leave as new ones come
    test_rows: int
    id: str | None = None
    order_by: str | None = None


EXPORTS = {
    "lending_club": Export(3000, 600, is_window=True, test_rows=4400, id="id"),
    "cell2cell": Export(3000, 600, is_window=True, test_rows=4400),
    "chicago_ridership": Export(1500, 180, is_window=False, test_rows=365, order_by="date"),
}


def load_table(path: Path, export: Export, rng: np.random.Generator) -> pd.DataFrame:
    """The rows in the order in which they arrive, with the labels as 0 and 1."""
    table = pd.read_parquet(path)
    table = table.astype(dict.fromkeys(table.select_dtypes("number"), float))
    if table["target"].nunique() == 2:
        table["target"] = pd.factorize(table["target"], sort=True)[0].astype(float)
    if export.order_by:
        return table.sort_values(export.order_by)[rng.integers(50) :]
    table = table.iloc[rng.permutation(len(table))]
    return table.assign(id=[f"row{i}" for i in range(len(table))]) if export.id else table


def clean_score(predictor: Predictor, test: Dataset) -> float:
    """AUC or R². A column that only the broken table had is empty."""
    predictions = predictor.scores(test.features.reindex(columns=predictor.features))
    return score(DEFAULT_METRICS[test.target.task], test.target, predictions)


def replay(path: Path, seed: int, folder: Path) -> list[dict[str, object]]:
    """One record for each clean night after the first, and for each accident."""
    export = EXPORTS[path.stem]
    rng = np.random.default_rng(seed)
    table = load_table(path, export, rng)
    roles = {"target": "target", "id": export.id, "order_by": export.order_by}
    config = RunConfig(data=path.stem, **roles)
    production = Production(folder, methods=[METHOD], k=[K], folds=FOLDS, seed=seed, n_jobs=1, **roles)
    first = production.retrain(table[: export.first_rows])
    assert first.decision == "promoted", first.reason
    records = []
    for night, accident in enumerate(rng.permutation(list(ACCIDENTS)).tolist(), start=1):
        end = export.first_rows + night * export.new_rows
        tonight = table[end - export.first_rows if export.is_window else 0 : end]
        test_rows = table[end : end + export.test_rows] if export.order_by else table[-export.test_rows :]
        test = read_dataset(config, test_rows)
        champion = production.versions[production.champion].predictor
        numeric = [name for name in champion.features if table[name].dtype == float]
        is_new = np.arange(len(tonight)) >= len(tonight) - export.new_rows
        hits_all = (list(ACCIDENTS).index(accident) + list(EXPORTS).index(path.stem) + seed) % 2 == 0
        broken = ACCIDENTS[accident](tonight, is_new | hits_all, numeric, rng)
        tables = {(accident, "all rows" if hits_all else "new rows"): broken, ("none", ""): tonight}
        for (kind, hit), exported in tables.items():
            record: dict[str, object] = {"table": path.stem, "night": night, "accident": kind, "hit": hit}
            if kind != "none" and exported.equals(tonight):  # The table has no such column.
                continue
            try:
                decision = production.retrain(exported) if kind == "none" else production.try_out(exported)
            except InputError as error:
                records.append(record | {"decision": "refused", "reason": str(error)})
                continue
            loss = np.nan  # if nothing beat chance
            if decision.version is not None:
                loss = clean_score(champion, test) - clean_score(
                    production.versions[decision.version].predictor, test
                )
            records.append(
                record
                | {
                    "decision": decision.decision,
                    "loss": loss,
                    "churn": decision.churn,
                    "reason": decision.reason,
                }
            )
            if kind == "none" and decision.decision == "held":  # A person finds the data right.
                production.promote()
    return records


def print_summary(records: pd.DataFrame) -> None:
    print_header(["Table", "Export", "Nights", "Promoted", "Rejected", "Held", "Harmful", "Harmful promoted"])
    for (table, hit), part in records.groupby(["table", "hit"]):
        outcomes = part["decision"].replace("refused", "held").value_counts()
        harmful = part[part["loss"] > MAX_LOSS]
        counts = [outcomes.get(outcome, 0) for outcome in ("promoted", "rejected", "held")]
        counts = [len(part), *counts, len(harmful), (harmful["decision"] == "promoted").sum()]
        print_row(table, f"accident in {hit}" if hit else "clean", *counts)
    print("\nPromoted in spite of an accident:")
    passed = records[(records["accident"] != "none") & (records["decision"] == "promoted")]
    print(passed[["table", "accident", "hit", "loss"]].to_string(index=False))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--tables", type=split_names, default=list(EXPORTS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", type=Path, help="a CSV file for every decision and its reason")
    options = parser.parse_args()
    paths = [options.data_dir / f"{name}.parquet" for name in options.tables]
    progress.console.quiet = True
    with TemporaryDirectory() as folder:
        records = pd.DataFrame(
            [record for path in paths for record in replay(path, options.seed, Path(folder))]
        )
    if options.output:
        records.to_csv(options.output, index=False)
    print_summary(records)


if __name__ == "__main__":
    main()
