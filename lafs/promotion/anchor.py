"""Today's scores against a version's recorded cross-validated score.

A recipe that is refitted on broken data suffers just as the challenger does. The recorded score does not.
It is compared in AUC or concordance, which do not depend on the shares of the classes, or in R² and RMSE
together, since a period with a narrow target lowers R² alone.
"""

from dataclasses import dataclass

import numpy as np

from ..evaluation.metrics import DEFAULT_METRICS, METRICS
from ..evaluation.statistics.bootstrap import affordable_resamples
from .bootstrap import Sample
from .version import VersionRecord

MIN_FALL = 0.02
_MIN_RISE_SHARE = 0.15  # of the distance to a perfect score
_MIN_COLLAPSE_SHARE = 0.5
_MIN_Z = 2.5
_MIN_RMSE_RATIO = 1.05
_MAX_PERIOD_SPREAD = 0.15
_MIN_RESAMPLES = 30
_MAX_RESAMPLES = 100


@dataclass(frozen=True)
class ScoreChange:
    """A score on today's rows, beside a recorded one. What is undefined is NaN, and has not changed."""

    label: str
    chance: float
    recorded: float
    now: float
    standard_error: float  # of the difference
    period_spread: float  # how far the recorded score may be from another period's, in a time-ordered table
    rmse_ratio: float | None  # today's over the recorded one, for regression

    def fell(self, min_fall: float = MIN_FALL) -> bool:
        """Whether the score is clearly lower, and by more than `min_fall`."""
        if self.rmse_ratio is not None and self.rmse_ratio < _MIN_RMSE_RATIO:
            return False
        return self.recorded - self.now > max(min_fall, self.period_spread, _MIN_Z * self.standard_error)

    def collapsed(self) -> bool:
        """Whether most of the lead over chance is gone."""
        return self.fell(_MIN_COLLAPSE_SHARE * (self.recorded - self.chance))

    def rose(self, min_share: float = _MIN_RISE_SHARE) -> bool:
        """Whether the score has clearly made up `min_share` of its distance to a perfect one."""
        min_rise = min_share * (1 - self.recorded)
        return self.now - self.recorded > max(min_rise, _MIN_Z * self.standard_error)

    def __str__(self) -> str:
        return f"{self.label} {self.now:.3f} against a recorded {self.recorded:.3f}"


def compare_with_record(
    sample: Sample, predictions: np.ndarray, rows: np.ndarray, record: VersionRecord
) -> ScoreChange:
    """Score the predictions on the mask `rows`, and set that beside the version's recorded score."""
    metric = METRICS[DEFAULT_METRICS[sample.target.task]]
    scorers = [sample.scorer(metric, predictions, rows)]
    scores = sample.bootstrap(scorers, affordable_resamples(predictions.size, _MIN_RESAMPLES, _MAX_RESAMPLES))
    scores = scores[np.isfinite(scores)]
    standard_error = np.inf
    if len(scores) > 1:
        # The recorded score has such an error too, on its own number of rows.
        standard_error = scores.std(ddof=1) * np.sqrt(1 + rows.sum() / max(record.rows, 1))
    rmse_ratio = None
    if sample.target.task == "regression" and record.scores.get("rmse"):
        rmse_ratio = float(
            sample.score([sample.scorer("rmse", predictions, rows)])[0] / record.scores["rmse"]
        )
    recorded = record.scores.get(metric.name)
    if recorded is not None and record.config.get("prefer"):
        # Preferred columns may have been chosen on the folds' test rows. The other methods did without them.
        others = [row[metric.name] for row in record.leaderboard if row["method"] != record.method]
        recorded = min(recorded, max((each for each in others if each is not None), default=recorded))
    period_spread = 0.0
    if record.config.get("order_by") and record.metric == metric.name and record.scores["low"] is not None:
        period_spread = min(record.scores[metric.name] - record.scores["low"], _MAX_PERIOD_SPREAD)
    return ScoreChange(
        metric.label,
        chance=metric.chance or 0.0,
        recorded=np.nan if recorded is None else recorded,
        now=float(sample.score(scorers)[0]),
        standard_error=standard_error,
        period_spread=period_spread,
        rmse_ratio=rmse_ratio,
    )
