"""From each method's outcomes on the folds to the comparison of the methods that finished."""

from dataclasses import dataclass

from ..config.run import RunConfig
from ..data.dataset import Dataset
from ..errors import InputError, RunError
from .comparison import Comparison, compare
from .recipe import Recipe
from .results import ALL_COLUMNS, BASELINES, Fold, FoldResult


@dataclass(frozen=True)
class Failure:
    """Why a method gave no result."""

    reason: str
    is_input_error: bool = False


# For each method, what it gave on each fold.
FoldOutcomes = dict[str, list[FoldResult | Failure]]


# No dataclass: Prefect would walk through every field of one that is passed to a task.
class CrossValidation:
    """The folds, the results of each method that finished all of them, and their comparison."""

    def __init__(self, folds: list[Fold], results: dict[str, list[FoldResult]], comparison: Comparison):
        self.folds = folds
        self.results = results
        self.comparison = comparison


def recipes_to_compare(config: RunConfig) -> list[Recipe]:
    """The config's methods, and the model on all columns."""
    return [Recipe.of(config, method) for method in (*config.methods, ALL_COLUMNS)]


def find_failures(outcomes: FoldOutcomes) -> dict[str, Failure]:
    """A failure of each method that has one."""
    return {
        method: outcome
        for method, by_fold in outcomes.items()
        for outcome in by_fold
        if isinstance(outcome, Failure)
    }


def compare_outcomes(
    config: RunConfig, dataset: Dataset, folds: list[Fold], outcomes: FoldOutcomes
) -> CrossValidation:
    """Compare the methods that finished. Raises if none of them may be chosen."""
    failures = find_failures(outcomes)
    results = {
        method: [outcome for outcome in by_fold if isinstance(outcome, FoldResult)]
        for method, by_fold in outcomes.items()
        if method not in failures
    }
    if config.choose_method in failures or not set(results) - set(BASELINES):
        reasons = [f"{method}: {failure.reason}" for method, failure in failures.items()]
        message = "\n  ".join(["No method that could be chosen has finished.", *reasons])
        if all(failure.is_input_error for failure in failures.values()):
            raise InputError(message)
        raise RunError(message)
    comparison = compare(
        dataset,
        folds,
        results,
        failures={method: failure.reason for method, failure in failures.items()},
        metric=config.metric,
        method=config.choose_method,
        k=config.choose_k,
        seed=config.seed,
    )
    return CrossValidation(folds, results, comparison)
