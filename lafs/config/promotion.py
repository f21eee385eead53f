"""When `retrain` may replace the champion."""

from typing import Literal

from pydantic import Field

from .base import ConfigSection


class PromotionSettings(ConfigSection):
    margin: float | None = Field(
        None,
        ge=0,
        allow_inf_nan=False,
        description="How much worse than the champion a challenger may be; by default it suits the metric.",
    )
    min_score: float | None = Field(
        None,
        allow_inf_nan=False,
        description="Reject a challenger whose cross-validated score is worse than this.",
    )
    min_stability: float | None = Field(
        None, ge=-1, le=1, description="Reject a challenger whose stability across folds is below this."
    )
    max_k: int | None = Field(None, ge=1, description="Reject a challenger with more features than this.")
    min_unseen_rows: int = Field(
        200,
        ge=2,
        description="With fewer rows that the champion never saw, the gate compares cross-validated scores.",
    )
    manual_approval: bool = Field(
        False, description="Hold a challenger that passes the gate until `lafs promote`."
    )
    prefer_champion: bool = Field(
        False,
        description="Keep the champion's features unless different ones, even fewer, are clearly better.",
    )
    on_data_change: Literal["hold", "warn"] = Field(
        "hold", description="For a changed past or unusable new rows: hold or warn."
    )
    allow_schema_change: bool = Field(
        False, description="Retrain even though a feature of the champion is missing or has another type."
    )
