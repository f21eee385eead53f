"""The rows that a check looks at: the whole table, or its new rows alone."""

from dataclasses import dataclass

from ...data.dataset import Dataset
from ...monitoring.comparison import critical_distance
from ..anchor import ScoreChange

_CHECKS_PER_TABLE = 100  # about so many tests share the rate of false alarms


@dataclass(frozen=True)
class Scope:
    """Some rows of the new table, and how the two models do on them."""

    name: str  # as in "in the new rows"
    dataset: Dataset  # with only the columns that either model uses
    n_units: int  # rows, or groups
    n_old_units: int  # those behind the champion's summary
    new_share: float  # of these rows, the share that the champion never saw
    champion_score: ScoreChange | None = None
    challenger_score: ScoreChange | None = None
    is_champion_biased: bool | None = None  # None if its predictions are not meant to match the target's mean
    is_champion_outdone: bool = False  # whether the challenger is much better here

    @property
    def has_champion_fallen(self) -> bool:
        return self.champion_score is not None and self.champion_score.fell()

    @property
    def is_champion_harmed(self) -> bool:
        """Whether the champion predicts these rows worse than it should. A season alone does not do that."""
        return self.has_champion_fallen or bool(self.is_champion_biased) or self.is_champion_outdone

    def noise(self, share_of_rows: float = 1.0) -> float:
        """The largest change in a share that sampling explains, in a column with values in so many rows."""
        sizes = (share_of_rows * self.n_units, share_of_rows * self.n_old_units)
        return critical_distance(*sizes, _CHECKS_PER_TABLE)
