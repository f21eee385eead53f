"""How sure it is that each column of a dataset is related to the target."""

from dataclasses import dataclass

import numpy as np

from ..data.dataset import Dataset
from ..data.problem import Problem
from ..engine.discovery.dependence import dependent_rows, find_caveat
from ..selectors.arguments import row_group_codes
from ..selectors.encoding import encode
from ..selectors.threads import blas_threads


@dataclass(frozen=True)
class Relatedness:
    """The evidence that each column is related to the target, alone or through an interaction."""

    q_values: np.ndarray  # (d,) the least false discovery rate at which the column is kept
    caveat: str | None  # why the rate may not hold for this table


def measure_relatedness(dataset: Dataset, seed: int, threads: int = 1) -> Relatedness:
    """Return a q-value for each of `dataset.names`, and a caveat if their error rate may not hold."""
    from ..engine.discovery.q_values import find_q_values  # It loads Numba.

    caveat = caveat_about(dataset)
    groups = dependent_rows(dataset.groups, dataset.order)
    if dataset.weights is not None and not dataset.weights.all():
        rows = np.flatnonzero(dataset.weights)
        dataset = dataset.take(rows)
        groups = None if groups is None else groups[rows]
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
        row_groups=row_group_codes(groups, len(dataset)),
    )
    with blas_threads(threads):
        return Relatedness(find_q_values(problem), caveat)


def caveat_about(dataset: Dataset) -> str | None:
    """Return a sentence that says why a false discovery rate may not hold for these rows, or None."""
    return find_caveat(row_group_codes(dataset.groups, len(dataset)), dataset.order is not None)
