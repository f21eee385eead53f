"""The comparison by itself: the pipeline's jobs and statistics, with no server and no workspace."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from ..evaluation.cross_validation import compare_outcomes, recipes_to_compare
from ..evaluation.planning import count_cores
from ..explanation.explanation import explain_selection
from ..results import ComparisonResult, summarise_comparison
from ..validation.findings import leaking_columns, messages
from .expectations.validation import report_findings, validate_dataset
from .intake import PlannedRun
from .workers.dispatch import run_without_prefect
from .workers.evaluator import run_final_selection, run_fold_jobs, train_final, try_larger_sizes
from .workers.explainer import measure_columns
from .workers.pool import worker_pool
from .workspace.snapshots import store_folds, store_snapshot


def compare_locally(plan: PlannedRun) -> ComparisonResult:
    """Validate, cross-validate, compare, select on all rows, and explain."""
    config = plan.config
    findings = validate_dataset(plan.dataset, config).findings
    report_findings(findings)
    with TemporaryDirectory(prefix="lafs-") as scratch, worker_pool(Path(scratch)) as pool:
        snapshot = store_snapshot(plan.dataset, pool.folder)
        folds_file = store_folds(plan.folds, pool.folder)
        run_jobs = partial(run_without_prefect, pool=pool, cores=count_cores(config.n_jobs))
        run_limited = partial(run_jobs, time_limit=config.time_limit)
        n_columns = len(plan.dataset.names)
        recipes = recipes_to_compare(config, n_columns)
        outcomes = run_fold_jobs(snapshot, recipes, folds_file, len(plan.folds), run_limited)
        cross_validation = compare_outcomes(config, plan.dataset, plan.folds, outcomes)
        cross_validation = try_larger_sizes(
            config, lambda: plan.dataset, snapshot, folds_file, cross_validation, run_limited
        )
        comparison = cross_validation.comparison
        selection = run_final_selection(snapshot, config, comparison, n_columns, run_jobs)
        leaks = leaking_columns(findings)
        measurements = measure_columns(
            config,
            lambda: plan.dataset,
            snapshot,
            folds_file,
            cross_validation,
            selection,
            leaks,
            run_jobs,
            pool.folder,
        )
    predictor = train_final(config, plan.dataset, comparison, selection)
    explanation = explain_selection(config, plan.dataset, comparison, selection, predictor, measurements)
    warnings = messages([*findings, *measurements.findings], "warning")
    return summarise_comparison(config, plan.dataset, cross_validation, explanation, warnings)
