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
_MIN_Z = 2.5
_MIN_RMSE_RATIO = 1.05
_MIN_RESAMPLES = 30
_MAX_RESAMPLES = 100


@dataclass(frozen=True)
class ScoreChange:
    """A score on today's rows, beside a recorded one. What is undefined is NaN, and has not changed."""

    label: str
    recorded: float
    now: float
    standard_error: float  # of the difference
    rmse_ratio: float | None  # today's over the recorded one, for regression

    def fell(self, min_fall: float = MIN_FALL) -> bool:
        if self.rmse_ratio is not None and self.rmse_ratio < _MIN_RMSE_RATIO:
            return False
        return self.recorded - self.now > max(min_fall, _MIN_Z * self.standard_error)

    def rose(self) -> bool:
        min_rise = _MIN_RISE_SHARE * (1 - self.recorded)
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
    now = float(sample.score(scorers)[0])
    return ScoreChange(
        metric.label, np.nan if recorded is None else recorded, now, standard_error, rmse_ratio
    )
