"""Scoring methods at some sizes on some folds, with no selection or model that is already known."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..evaluation.cross_validation import Failure, with_size_scored
from ..evaluation.recipe import Recipe
from ..evaluation.results import Fold, FoldResult, Size, name_size, uncapped
from .jobs import FoldJob, Job, RunJobs
from .table import StoredTable

# By method, and then by the position of the fold.
KnownResults = Mapping[str, Mapping[int, FoldResult]]
_FoldAndColumns = tuple[int, frozenset[int]]


class Request(NamedTuple):
    recipe: Recipe
    sizes: Sequence[Size]  # none for a fixed subset


def score_sizes(
    table: StoredTable,
    folds: Mapping[int, Fold],
    requests: Sequence[Request],
    known: KnownResults,
    run_jobs: RunJobs,
    time_limit: float | None,
) -> dict[str, list[FoldResult | Failure]]:
    """Each method's outcome on each of the folds: what was known, with the requested sizes added.

    A fold selects anew only if it has no such subset, and equal subsets of a fold share one model. So all
    recipes, and the predictions in `known`, must be of the same model.
    """
    fitted = _index_fits(known)
    fit_jobs: dict[_FoldAndColumns, Job] = {}
    selection_jobs: dict[tuple[str, int, Size | None], Job] = {}
    subsets: dict[tuple[str, int, Size], list[int]] = {}
    for recipe, sizes in requests:
        for index, fold in folds.items():
            name = f"{'heat, ' * recipe.quick}fold {index + 1}"
            job = FoldJob(table.snapshot, recipe, name, fold, time_limit=time_limit)
            result = known.get(recipe.method, {}).get(index)
            if result is None:
                selection_jobs[recipe.method, index, None] = replace(job, recipe=recipe.only(sizes))
                continue
            for size in sizes:
                at_size = replace(job, recipe=recipe.at(size), description=f"{name_size(size)}, {name}")
                subset = result.subsets.get(uncapped(size))
                if subset is None or not len(subset):
                    selection_jobs[recipe.method, index, size] = at_size
                    continue
                columns = subsets[recipe.method, index, size] = at_size.recipe.capped(
                    subset, table.names
                ).tolist()
                if (key := (index, frozenset(columns))) not in fitted:
                    fixed = recipe.with_columns([table.names[j] for j in columns])
                    fit_jobs.setdefault(key, replace(at_size, recipe=fixed))

    # The shared models go first, since a method's failure is given to all of its later jobs.
    jobs = [*fit_jobs.values(), *selection_jobs.values()]
    table.release()
    outcomes = run_jobs(jobs) if jobs else []
    fitted |= zip(fit_jobs, outcomes, strict=False)
    selected = dict(zip(selection_jobs, outcomes[len(fit_jobs) :], strict=True))

    def assemble(method: str, index: int, sizes: Sequence[Size]) -> FoldResult | Failure:
        if (method, index, None) in selected:
            return selected[method, index, None]
        result = known[method][index]
        for size in sizes:
            columns = subsets.get((method, index, size))
            new = selected[method, index, size] if columns is None else fitted[index, frozenset(columns)]
            if isinstance(new, Failure):
                return new
            result = with_size_scored(result, size, new, columns)
        return result

    return {
        recipe.method: [assemble(recipe.method, index, sizes) for index in folds]
        for recipe, sizes in requests
    }


def _index_fits(known: KnownResults) -> dict[_FoldAndColumns, FoldResult | Failure]:
    """For each model that has been fitted, a result with only its predictions."""
    return {
        (index, frozenset(result.subsets[size].tolist())): replace(result, predictions={size: predictions})
        for by_fold in known.values()
        for index, result in by_fold.items()
        for size, predictions in result.predictions.items()
    }
