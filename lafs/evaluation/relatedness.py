"""How sure it is that each column of a dataset is related to the target."""

import numpy as np

from ..data.dataset import Dataset
from ..data.problem import Problem
from ..engine.discovery.q_values import Relatedness, find_related
from ..selectors.arguments import row_group_codes
from ..selectors.encoding import encode
from ..selectors.threads import blas_threads

__all__ = ["Relatedness", "measure_relatedness"]


def measure_relatedness(dataset: Dataset, seed: int, threads: int = 1) -> Relatedness:
    """Return a q-value for each of `dataset.names`, and a caveat if their error rate does not hold."""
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
    )
    with blas_threads(threads):
        return find_related(problem, is_time_ordered=dataset.order is not None)
