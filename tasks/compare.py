"""Logging the comparison of the methods."""

import pandas as pd

from ..evaluation.cross_validation import CrossValidation, FoldOutcomes, find_failures
from ..pipeline.table import StoredTable
from ..services.mlflow.runs import Run, log_candidate, log_failure
from .base import lafs_task


@lafs_task
def log_failures(run: Run, outcomes: FoldOutcomes) -> None:
    """Log each method that failed as a failed run."""
    for method, failure in find_failures(outcomes).items():
        log_failure(run, method, failure.reason)


@lafs_task
def log_comparison(table: StoredTable, run: Run, cross_validation: CrossValidation) -> None:
    """Log a child run for each finished candidate, and the leaderboard and the choice on the parent."""
    comparison = cross_validation.comparison
    chosen = comparison.chosen
    for candidate in reversed(comparison.candidates):  # MLflow lists the latest first.
        results = cross_validation.results[candidate.method]
        is_chosen = candidate is chosen and comparison.has_features
        log_candidate(run, candidate, results, table.dataset.names, is_chosen)
    run.log(
        params={
            "method": chosen.method,
            "k": chosen.k if comparison.has_features else 0,
            "metric": comparison.metric,
            **({} if chosen.budget is None else {"budget": chosen.budget}),
        },
        metrics={
            **chosen.means,
            "stability": chosen.stability,
            "corrected_score": comparison.corrected_score,
        },
    )
    curve = [
        each
        for each in (*comparison.trade_off(), comparison.all_columns)
        if each and each in comparison.candidates
    ]
    run.log(
        steps={
            "trade_off_k": [each.k for each in curve],
            "trade_off_cost": [each.cost for each in curve],
            f"trade_off_{comparison.metric}": [each.means[comparison.metric] for each in curve],
        }
    )
    run.log_csv("out_of_fold_predictions.csv", cross_validation.chosen_predictions(table.dataset))
    failed = [{"method": method, "failure": reason} for method, reason in comparison.failures.items()]
    skipped = [{"method": method, "stopped": "skipped"} for method in comparison.skipped]
    run.log_csv("leaderboard.csv", pd.DataFrame([*comparison.leaderboard(), *skipped, *failed], dtype=object))
