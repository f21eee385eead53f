"""The stage before the cross-validation: the heats of the race."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from ..config.run import RunConfig
from ..evaluation.cross_validation import find_failures, finished_results
from ..evaluation.racing import ALLOWANCES, Race, deciding_metric, plan_heats
from ..evaluation.recipe import Recipe, contestants
from ..evaluation.results import Fold
from ..progress import progress
from .fold_jobs import Request, score_sizes
from .jobs import RunJobs
from .standings import announce_heat
from .table import StoredTable


def run_heats(
    config: RunConfig,
    table: StoredTable,
    folds: list[Fold],
    run_jobs: RunJobs,
    skipped: Mapping[str, int] | None = None,
) -> Race:
    """Race the methods that may be raced and are not `skipped`."""
    race = Race(folds, skipped)
    methods = [method for method in contestants(config) if method not in race.skipped]
    recipes = [replace(Recipe.of(config, method, table.names), quick=True) for method in methods]
    if race.skipped:
        progress.say(f"Skipping {', '.join(race.skipped)}, which lost clearly when all were last compared.")
    if len(methods) > 1:
        progress.say(f"Racing {', '.join(methods)}.")
    seen: list[int] = []
    for heat, allowance in zip(plan_heats(folds, table.dataset.order is not None), ALLOWANCES, strict=False):
        requests = _contested(
            [recipe for recipe in recipes if recipe.method not in race.failures], race, len(seen)
        )
        if not requests:
            break
        heat_folds = {index: folds[index] for index in heat}
        outcomes = score_sizes(table, heat_folds, requests, {}, run_jobs, config.time_limit)
        for method, failure in find_failures(outcomes).items():
            race.withdraw(method, failure)
        for method, results in finished_results(outcomes).items():
            race.results.setdefault(method, {}).update(zip(heat, results, strict=True))
        seen += heat
        race.judge(config, table.dataset, seen, allowance)
        announce_heat(config, race, deciding_metric(config, table.dataset), len(seen))
    return race


def _contested(recipes: list[Recipe], race: Race, n_seen: int) -> list[Request]:
    """The sizes at which each method runs. After two folds, one that is alone at a size has won there."""
    running = [race.going_on(recipe.method, recipe.sizes) for recipe in recipes]
    counts = Counter(size for sizes in running for size in sizes)
    contested = [[size for size in sizes if counts[size] > 1 or n_seen < 2] for sizes in running]
    requests = [Request(recipe, sizes) for recipe, sizes in zip(recipes, contested, strict=True) if sizes]
    return requests if counts.total() > 1 else []
