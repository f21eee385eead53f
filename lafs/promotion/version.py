"""What a registered version records about itself."""

from dataclasses import dataclass, replace
from typing import Any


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

    @property
    def scores(self) -> dict[str, Any]:
        """Its own row of the leaderboard."""
        return next(row for row in self.leaderboard if (row["method"], row["k"]) == (self.method, self.k))

    def with_features_forced(self) -> "VersionRecord":
        """A record whose recipe selects exactly these features."""
        config = self.config | {"feature_sets": {"champion": self.features}}
        return replace(self, method="champion", k=len(self.features), config=config)


def row_roles(config: dict[str, Any]) -> dict[str, str | None]:
    """The columns that identify, group and order the rows, by config key."""
    return {key: config.get(key) for key in ("id", "group", "order_by")}
