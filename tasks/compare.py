"""Comparing the methods, and logging the comparison."""

import pandas as pd

from ..evaluation.cross_validation import CrossValidation, FoldOutcomes, compare_outcomes, find_failures
from ..services.mlflow.runs import log_candidate, log_failure
from ..services.run_context import RunContext
from .base import lafs_task


@lafs_task
def compare_methods(context: RunContext, outcomes: FoldOutcomes) -> CrossValidation:
    """Choose a method and a size. Each method that failed is logged as a failed run."""
    for method, failure in find_failures(outcomes).items():
        log_failure(context.run, method, failure.reason)
    return compare_outcomes(context.config, context.dataset, context.folds, outcomes)


@lafs_task
def log_comparison(context: RunContext, cross_validation: CrossValidation) -> None:
    """Log a child run for each method and size, and the leaderboard and the choice on the parent."""
    comparison = cross_validation.comparison
    chosen = comparison.chosen
    for candidate in reversed(comparison.candidates):  # MLflow lists the latest first.
        results = cross_validation.results[candidate.method]
        is_chosen = candidate is chosen and comparison.has_features
        log_candidate(context.run, candidate, results, context.dataset.names, is_chosen)
    context.run.log(
        params={
            "method": chosen.method,
            "k": chosen.k if comparison.has_features else 0,
            "metric": comparison.metric,
        },
        metrics={
            **chosen.means,
            "stability": chosen.stability,
            "corrected_score": comparison.corrected_score,
        },
    )
    context.run.log_csv("out_of_fold_predictions.csv", cross_validation.chosen_predictions(context.dataset))
    failed = [{"method": method, "failure": reason} for method, reason in comparison.failures.items()]
    context.run.log_csv("leaderboard.csv", pd.DataFrame([*comparison.leaderboard(), *failed], dtype=object))
