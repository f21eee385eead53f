"""Replay nightly retrainings of real tables through the gate, with and without accidents.

    python benchmarks/nights.py --data-dir DIR [--tables a,b] [--seed 0]

DIR holds NAME.parquet files with a column `target`. Each night adds rows to a table, which is then read,
cross-validated and judged by the library's own code, with no servers. A clean night's decision takes effect.
Each night is also tried with one accident, and that decision is only recorded. From one table or seed to
the next, an accident hits all rows and the new ones in turn.
Both models are then scored on clean rows that neither has seen: for a dated table, those of the next year.
"""

import argparse
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from accidents import ACCIDENTS
from measuring import print_header, print_row, split_names

from lafs.config.run import RunConfig
from lafs.data.dataset import Dataset
from lafs.errors import InputError
from lafs.evaluation.comparison import compare, out_of_fold
from lafs.evaluation.fold import evaluate_fold
from lafs.evaluation.metrics import DEFAULT_METRICS, score
from lafs.evaluation.recipe import Recipe, select_subsets, train_model
from lafs.evaluation.results import Fold
from lafs.evaluation.splits import make_folds, split_units
from lafs.io.dataset import read_dataset
from lafs.models.predictor import Predictor
from lafs.promotion import policy
from lafs.promotion.bootstrap import CandidatePredictions, Sample
from lafs.promotion.decision import Decision
from lafs.promotion.gate import judge
from lafs.promotion.reference import Challenger, Champion, EarlierChampion
from lafs.promotion.rows import TrainingRows
from lafs.promotion.table_summary import TableSummary
from lafs.promotion.version import VersionRecord, row_roles
from lafs.validation.checks import column_warnings
from lafs.validation.late_labels import check_late_labels
from lafs.validation.profile import profile_columns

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


def train(dataset: Dataset, config: RunConfig, version: int) -> tuple[Challenger, Predictor]:
    recipe = Recipe.of(config, METHOD)
    folds = make_folds(dataset, config.folds, 1, config.seed)
    results = {METHOD: [evaluate_fold(dataset, fold, recipe) for fold in folds]}
    comparison = compare(dataset, folds, results, failures={})
    predictor = train_model(dataset, recipe, select_subsets(dataset, recipe).subsets[K])
    leaderboard = comparison.leaderboard()
    record = VersionRecord(
        predictor.features,
        METHOD,
        K,
        comparison.metric,
        leaderboard,
        len(dataset),
        "",
        config.redacted(),
        {},
        {},
    )
    candidates = CandidatePredictions.of(comparison, folds, results, len(dataset))
    findings = column_warnings(profile_columns(dataset), dataset.target_name)
    findings += check_late_labels(dataset, config.label_delay)
    return Challenger(version, record, candidates, findings), predictor


def retrain(
    table: pd.DataFrame, config: RunConfig, version: int, champion: Champion | None
) -> tuple[Decision, Champion]:
    """The gate's decision about a table, and what its challenger would be as the champion."""
    dataset = read_dataset(config, table)
    challenger, predictor = train(dataset, config, version)

    def refit(record: VersionRecord, folds: list[Fold] | None) -> np.ndarray | None:
        if record.method == METHOD and folds is None:  # the challenger's own recipe
            return challenger.candidates.predictions[0]
        recipe = policy.recipe_of(record, dataset.names, config, predictor)
        folds = folds or make_folds(dataset, config.folds, 1, config.seed)
        results = [evaluate_fold(dataset, fold, recipe) for fold in folds]
        return out_of_fold(folds, results, record.k, len(dataset))

    sample = Sample(dataset.target, split_units(dataset, config.folds), seed=config.seed)
    decision = judge(dataset, sample, challenger, champion, config, refit).decision
    rows = TrainingRows.of(dataset, predictor.features, row_roles(challenger.record.config))
    earlier = champion and (
        champion.earlier or EarlierChampion(champion.version, champion.record, champion.summary)
    )
    return decision, Champion(version, challenger.record, predictor, rows, TableSummary.of(dataset), earlier)


def clean_score(predictor: Predictor, test: Dataset) -> float:
    """AUC or R². A column that only the broken table had is empty."""
    predictions = predictor.scores(test.features.reindex(columns=predictor.features))
    return score(DEFAULT_METRICS[test.target.task], test.target, predictions)


def replay(path: Path, seed: int) -> list[dict[str, object]]:
    """One record for each clean night after the first, and for each accident."""
    export = EXPORTS[path.stem]
    rng = np.random.default_rng(seed)
    table = load_table(path, export, rng)
    config = RunConfig(
        data=path.stem, target="target", k=[K], folds=FOLDS, seed=seed, id=export.id, order_by=export.order_by
    )
    first, champion = retrain(table[: export.first_rows], config, 0, None)
    assert first.decision == "promoted", first.reason
    records = []
    for night, accident in enumerate(rng.permutation(list(ACCIDENTS)).tolist(), start=1):
        end = export.first_rows + night * export.new_rows
        tonight = table[end - export.first_rows if export.is_window else 0 : end]
        test_rows = table[end : end + export.test_rows] if export.order_by else table[-export.test_rows :]
        test = read_dataset(config, test_rows)
        numeric = [name for name in champion.record.features if table[name].dtype == float]
        is_new = np.arange(len(tonight)) >= len(tonight) - export.new_rows
        hits_all = (list(ACCIDENTS).index(accident) + list(EXPORTS).index(path.stem) + seed) % 2 == 0
        broken = ACCIDENTS[accident](tonight, is_new | hits_all, numeric, rng)
        tables = {(accident, "all rows" if hits_all else "new rows"): broken, ("none", ""): tonight}
        for (kind, hit), exported in tables.items():
            record: dict[str, object] = {"table": path.stem, "night": night, "accident": kind, "hit": hit}
            if kind != "none" and exported.equals(tonight):  # The table has no such column.
                continue
            try:
                decision, candidate = retrain(exported, config, night, champion)
            except InputError as error:
                records.append(record | {"decision": "refused", "reason": str(error)})
                continue
            loss = clean_score(champion.predictor, test) - clean_score(candidate.predictor, test)
            records.append(record | {"decision": decision.decision, "loss": loss, "reason": decision.reason})
            if kind == "none" and decision.decision == "promoted":
                champion = candidate
            elif kind == "none" and decision.decision == "held":  # A person finds the data right.
                champion = replace(candidate, earlier=None)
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
    records = pd.DataFrame([record for path in paths for record in replay(path, options.seed)])
    if options.output:
        records.to_csv(options.output, index=False)
    print_summary(records)


if __name__ == "__main__":
    main()
