"""How sure it is that each column of a dataset is related to the target."""

from dataclasses import dataclass

import numpy as np

from ..data.dataset import Dataset
from ..data.problem import Problem
from ..data.time_columns import columns_that_follow, drifts_along
from ..data.time_order import in_time_order
from ..engine.discovery.dependence import find_caveat
from ..errors import format_names
from ..selectors.arguments import row_group_codes
from ..selectors.encoding import encode
from ..selectors.threads import blas_threads


@dataclass(frozen=True)
class Associations:
    """The evidence that each column is related to the target, alone or through an interaction."""

    q_values: np.ndarray  # (d,) the least false discovery rate at which the column is kept
    caveat: str | None  # why the rate may not hold for this table


def measure_associations(dataset: Dataset, seed: int, threads: int = 1) -> Associations:
    """Return a q-value for each of `dataset.names`, and a caveat if their error rate may not hold."""
    from ..engine.discovery.q_values import find_q_values  # It loads Numba.

    caveat = caveat_about(dataset)
    if dataset.order is not None:
        dataset = dataset.take(in_time_order(dataset.order))
    if dataset.weights is not None and not dataset.weights.all():
        dataset = dataset.take(np.flatnonzero(dataset.weights))
    encoded = encode(dataset.features)
    n_columns = len(dataset.names)
    problem = Problem(
        values=encoded.values,
        categorical=encoded.categorical,
        target=dataset.target,
        weights=None if dataset.weights is None else dataset.weights / dataset.weights.mean(),
        k=n_columns,
        forced=np.zeros(n_columns, bool),
        groups=np.arange(n_columns),
        seed=seed,
        threads=threads,
        row_groups=row_group_codes(dataset.groups, len(dataset)),
        is_time_ordered=dataset.order is not None,
    )
    with blas_threads(threads):
        return Associations(find_q_values(problem), caveat)


def caveat_about(dataset: Dataset) -> str | None:
    """Return a sentence that says why a false discovery rate may not hold for these rows, or None."""
    return find_caveat(row_group_codes(dataset.groups, len(dataset))) if dataset.order is None else None


def undecided_columns(dataset: Dataset, unrelated: list[str]) -> list[str]:
    """Those of the columns that drift while the target does: a relation could hide in their slow trends."""
    if dataset.order is None or not drifts_along(dataset.order, dataset.target):
        return []
    return columns_that_follow(dataset.order, dataset.features[unrelated])


def describe_undecided(dataset: Dataset, is_related: np.ndarray) -> list[str]:
    """A sentence that names the undecided columns among those outside the (d,) mask, if there are any."""
    if dataset.order is None:
        return []
    undecided = undecided_columns(dataset, dataset.features.columns[~is_related].tolist())
    sentence = (
        "Undecided, since they drift in time as the target does, and a shared trend is no evidence: "
        f"{format_names(undecided)}."
    )
    return [sentence] if undecided else []
