"""What a registered version records about itself."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..data.dataset import Dataset
from ..evaluation.comparison import Comparison
from ..evaluation.pricing import cost_of
from ..models.predictor import Predictor

# Scores from configs that differ in these do not measure the same thing.
SCORING_KEYS = ("target", "time", "event", "group", "order_by", "gap", "label_delay", "weight")


@dataclass(frozen=True)
class VersionRecord:
    """A version's features, scores and origin. The names of the fields are stored."""

    features: list[str]  # best first
    method: str
    k: int
    metric: str
    leaderboard: list[dict[str, Any]]
    rows: int
    data_digest: str
    config: dict[str, Any]  # without credentials
    reading: dict[str, Any]  # what the reader inferred, for `predict` to repeat
    libraries: dict[str, str]

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        data_digest: str,
        config: dict[str, Any],
        comparison: Comparison,
        predictor: Predictor,
        libraries: dict[str, str],
    ) -> "VersionRecord":
        return cls(
            features=predictor.features,
            method=comparison.chosen.method,
            k=comparison.chosen.k,
            metric=comparison.metric,
            leaderboard=comparison.leaderboard(),
            rows=dataset.table_rows,
            data_digest=data_digest,
            config=config,
            reading=dataset.schema.to_json(),
            libraries=libraries,
        )

    @property
    def scores(self) -> dict[str, Any]:
        """Its own row of the leaderboard."""
        rows = [row for row in self.leaderboard if (row["method"], row["k"]) == (self.method, self.k)]
        return max(rows, key=lambda row: bool(row.get("chosen")))  # Several budgets can give the same k.

    @property
    def budget(self) -> float | None:
        """The budget that its method was given, if that was its size in place of k."""
        return self.scores.get("budget")

    @property
    def cost(self) -> float | None:
        """What its features cost, at the fees of its own config."""
        return cost_of(self.config.get("costs"), self.features)


def has_same_settings(record: VersionRecord, other: VersionRecord, keys: Iterable[str]) -> bool:
    """Whether two versions' configs agree in these keys."""
    return all(record.config.get(key) == other.config.get(key) for key in keys)


def row_roles(config: dict[str, Any]) -> dict[str, str | None]:
    """The columns that identify, group and order the rows, by config key."""
    return {key: config.get(key) for key in ("id", "group", "order_by")}
