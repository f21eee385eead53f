"""The progress lines of a comparison: the leader so far, and a rough estimate of the time left."""

from ..config.run import RunConfig
from ..evaluation.candidates import Candidate
from ..evaluation.comparison import Comparison
from ..evaluation.metrics import Metric
from ..evaluation.planning import count_cores
from ..evaluation.racing import Race
from ..evaluation.verdict import format_score
from ..progress import format_duration, progress

FULL_TO_QUICK = 4  # the ratio of the two models' training times
# The work that is still to come, in cross-validations of the leader's model.
SEARCH_WORK = 4
EXPLANATION_WORK = 3
CLOSING_SECONDS = 5  # for the final model, the registry and the report


def announce_heat(config: RunConfig, race: Race, metric: Metric, n_seen: int) -> None:
    """Say who leads after `n_seen` folds, and how many go on."""
    if not race.running:
        return
    leader = race.running[0]
    leaders = {each.size: each for each in reversed(race.running)}.values()
    selecting = sum({each.method: each.select_seconds for each in race.running}.values())
    work = (
        sum(each.train_seconds for each in leaders) + (SEARCH_WORK + EXPLANATION_WORK) * leader.train_seconds
    )
    seconds = (len(race.folds) - n_seen) * selecting + len(race.folds) * FULL_TO_QUICK * work
    methods = ", ".join(dict.fromkeys(each.method for each in race.running))
    progress.say(
        f"After {n_seen} of {len(race.folds)} folds, {_describe(leader, metric)}. Going on: {methods}. "
        f"{_time_left(config, seconds)}"
    )


def announce_next(config: RunConfig, comparison: Comparison, step: str, is_search_over: bool = False) -> None:
    """Say what comes next, and what would be chosen now."""
    chosen = comparison.chosen
    if not comparison.beats_chance:
        progress.say(step)
        return
    work = EXPLANATION_WORK + (0 if is_search_over else SEARCH_WORK / 2)
    seconds = work * len(chosen.fold_scores[comparison.metric]) * chosen.train_seconds
    leader = "" if is_search_over else f" So far {_describe(chosen, comparison.deciding_metric)}."
    progress.say(f"{step}{leader} {_time_left(config, seconds)}")


def _describe(leader: Candidate, metric: Metric) -> str:
    score = format_score(leader.means[metric.name], metric.name)
    return f"{leader.method} leads with {leader.k:,} column{'s' * (leader.k != 1)} ({metric.label} {score})"


def _time_left(config: RunConfig, cpu_seconds: float) -> str:
    workers = min(count_cores(config.n_jobs), config.folds * config.repeats)
    return f"About {format_duration(cpu_seconds / workers + CLOSING_SECONDS)} left."
