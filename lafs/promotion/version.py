"""What a registered version records about itself."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from ..evaluation.pricing import cost_of

_CLASS_WEIGHT_PARAMETERS = ("class_weight", "scale_pos_weight", "is_unbalance")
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

    @property
    def is_reweighted(self) -> bool:
        """Whether weights of rows or classes shift its predictions on purpose."""
        return self.has_class_weights or bool(self.config.get("weight"))

    @property
    def has_class_weights(self) -> bool:
        """Whether the config, or the model's own parameters, make some classes count more."""
        settings = self.config.get("model_params", {})
        return bool(self.config.get("class_weight")) or any(map(settings.get, _CLASS_WEIGHT_PARAMETERS))

    def with_features_forced(self) -> "VersionRecord":
        """A record whose recipe selects exactly these features."""
        config = self.config | {"feature_sets": {"champion": self.features}}
        return replace(self, method="champion", k=len(self.features), config=config)


def has_same_settings(record: VersionRecord, other: VersionRecord, keys: Iterable[str]) -> bool:
    """Whether two versions' configs agree in these keys."""
    return all(record.config.get(key) == other.config.get(key) for key in keys)


def row_roles(config: dict[str, Any]) -> dict[str, str | None]:
    """The columns that identify, group and order the rows, by config key."""
    return {key: config.get(key) for key in ("id", "group", "order_by")}
