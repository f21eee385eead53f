"""The shapes of the pictures of effects and interactions. Positions are in percent of a picture's size."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..explanation.effects import Effect
from ..explanation.interactions import InteractionTable

MIN_CELL_ROWS = 10  # A cell with fewer rows is shown, but sets no colour.
_PADDING = 4

Shape = dict[str, Any]


def effect_panels(effects: list[Effect]) -> list[Shape]:
    """One panel for each effect, all on one scale, so that a small effect looks small."""
    levels = [
        level
        for effect in effects
        for level in (*effect.predictions, effect.average, effect.if_missing)
        if level is not None
    ]
    low = min(levels, default=0)
    high = max(levels, default=0)

    def place(level: float) -> float:
        share = (level - low) / (high - low) if high > low else 0.5
        return round(_PADDING + (100 - 2 * _PADDING) * share, 1)

    panels = []
    for effect in effects:
        across = np.linspace(_PADDING / 2, 100 - _PADDING / 2, len(effect.labels)).round(1).tolist()
        points = [
            {"label": label, "text": effect.outcome.format(level), "x": x, "y": place(level)}
            for label, level, x in zip(effect.labels, effect.predictions, across, strict=True)
        ]
        missing = None
        if effect.if_missing is not None:
            missing = {"text": effect.outcome.format(effect.if_missing), "y": place(effect.if_missing)}
        axis = replace(effect.outcome, extra_digits=0).resolving(low, high)  # the same in every panel
        panels.append(
            {
                "effect": effect,
                "points": points,
                "missing": missing,
                "average": place(effect.average),
                "scale": [axis.format(high), axis.format(low)],
            }
        )
    return panels


def interaction_cells(table: InteractionTable) -> list[list[Shape]]:
    """The table's cells by row. `heat` runs from -1, furthest below the average, to 1."""
    deviations = np.nan_to_num(table.values - table.average) * (table.counts >= MIN_CELL_ROWS)
    heats = deviations / (np.abs(deviations).max() or 1)
    return [
        [
            {
                "text": "" if np.isnan(value) else table.outcome.format(value),
                "heat": round(heat, 2),
                "rows": count,
                "is_sparse": count < MIN_CELL_ROWS,
            }
            for value, heat, count in zip(*row, strict=True)
        ]
        for row in zip(table.values.tolist(), heats.tolist(), table.counts.tolist(), strict=True)
    ]
