"""Which baselines a retraining leaves out, since they lost clearly when all methods were last compared."""

from collections.abc import Callable, Sequence

from ..config.run import ComparisonSettings, RunConfig, SelectionSettings
from ..evaluation.recipe import contestants
from ..evaluation.results import ALL_COLUMNS
from .decision import Decision
from .version import SCORING_KEYS, VersionRecord

FULL_COMPARISON_INTERVAL = 7  # in versions
# What can change which method wins. The sizes follow from the number of columns.
_DECIDING_KEYS = {*SelectionSettings.model_fields, *ComparisonSettings.model_fields, *SCORING_KEYS} - {
    "n_jobs"
}


def methods_to_skip(
    config: RunConfig,
    n_columns: int,
    history: Sequence[Decision],
    load_record: Callable[[int], VersionRecord | None],
) -> dict[str, int]:
    """The methods to leave out tonight, each with the version in which it was behind at every size.

    All are compared again at intervals, and after anything unusual: a version that the gate did not promote,
    other settings, or another number of columns. `lafs` is no baseline, and always runs.
    """
    decisions = [each for each in history if each.decision != "unchanged"]
    settings = config.redacted()
    for decision in reversed(decisions[1 - FULL_COMPARISON_INTERVAL :]):
        record = None if decision.version is None else load_record(decision.version)
        if decision.version is None or record is None or decision.decision != "promoted":
            return {}
        rows = record.leaderboard
        has_same_columns = any((row["method"], row["k"]) == (ALL_COLUMNS, n_columns) for row in rows)
        if not has_same_columns or any(record.config.get(key) != settings.get(key) for key in _DECIDING_KEYS):
            return {}
        if {row["method"] for row in rows} >= set(config.methods):
            in_contention = {"lafs", *(row["method"] for row in rows if row.get("stopped") != "behind")}
            return {method: decision.version for method in contestants(config) if method not in in_contention}
    return {}
