"""What the fees did to the choice: the columns that are out for their price, and each bundle's value."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.costs import Costs, Fee, is_within
from ..errors import format_names
from ..evaluation.comparison import Comparison
from ..evaluation.pricing import format_cost
from ..evaluation.statistics.significance import Estimate

MAX_MEASURED_BUNDLES = 10  # Each costs up to a selection and two models in every fold.


@dataclass(frozen=True)
class BundleValue:
    """A bundle, and the cross-validated score that is lost without any of its columns."""

    name: str
    fee: float
    columns: list[str]
    used: list[str]  # those among the features
    loss: Estimate | None = None  # by the chosen method, which selects anew; None if none is used
    cost_without: float | None = None  # of what it then selects, as a mean over the folds
    loss_of_all: Estimate | None = None  # by the model on all other columns

    def as_row(self) -> dict[str, Any]:
        row = {"bundle": self.name, "fee": self.fee, "columns": len(self.columns), "used": len(self.used)}
        for key, loss in {"loss": self.loss, "loss_of_all": self.loss_of_all}.items():
            figures = (loss.mean, loss.low, loss.high) if loss else (None, None, None)
            row |= dict(zip((key, f"{key}_low", f"{key}_high"), figures, strict=True))
        return row | {"cost_without": self.cost_without}


def list_bundles(costs: Costs | None, features: list[str]) -> list[BundleValue]:
    """The bundles, not yet measured: first those that the features need, and then the dearest."""
    if costs is None:
        return []
    selected = set(features)

    def describe(fee: Fee) -> BundleValue:
        columns = [costs.names[j] for j in fee.columns]
        return BundleValue(fee.name, fee.amount, columns, [name for name in columns if name in selected])

    bundles = [describe(fee) for fee in costs.fees if fee.is_bundle]
    return sorted(bundles, key=lambda bundle: (not bundle.used, -bundle.fee))


def describe_prices(comparison: Comparison, features: list[str], wanted: list[str]) -> dict[str, str]:
    """A sentence for each column that, if it is related to the target, is out for its price.

    Those are the `wanted` ones, selected if all are free, and any that costs more than all the features.
    """
    costs = comparison.costs
    if costs is None:
        return {}
    position = {name: index for index, name in enumerate(costs.names)}
    selected = [position[name] for name in features]
    spent = costs.total(selected)
    extra = costs.marginal(selected)
    unpaid = [costs.fees[index] for index in np.flatnonzero(~costs.paid(selected))]
    sentences = {}
    for column in {*(position[name] for name in wanted), *np.flatnonzero(extra > spent)}:
        if not extra[column]:
            continue
        sentence = f"Out for its price: it would add {format_cost(extra[column])} to the cost"
        if bundles := [fee.name for fee in unpaid if fee.is_bundle and column in fee.columns]:
            sentence += f", with {format_names(bundles)}"
        if comparison.budget is not None and not is_within(spent + extra[column], comparison.budget):
            sentence += f", and {format_cost(max(0, comparison.budget - spent))} of the budget is left"
        sentences[costs.names[column]] = f"{sentence}."
    return sentences
