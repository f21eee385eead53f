"""Growing XGBoost's trees on a Dask cluster, from rows that pass through this machine a block at a time."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import dask.array as da
import numpy as np
from dask import delayed
from distributed import Client, KilledWorker
from xgboost import dask as dask_xgboost

from ..errors import RunError
from ..models.streamed import Block, Growth
from ..pipeline.final_model import Cluster

CONNECT_SECONDS = 5
_FIELDS = ("data", "label", "weight", "base_margin")  # XGBoost's names for a block's first four arrays


@contextmanager
def open_cluster(address: str) -> Iterator[Cluster]:
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise RunError(f"Cannot reach the Dask scheduler at {address}.") from None
    with client, client.as_current():
        workers = client.scheduler_info(n_workers=-1)["workers"]
        # Each worker gets an equal share, so the smallest one decides.
        free = [(each["memory_limit"] or np.inf) - each["metrics"]["memory"] for each in workers.values()]
        room = len(free) * min(free, default=0)
        yield Cluster(room, lambda blocks, growth: _grow(client, list(workers), blocks, growth))


def _grow(client: Client, workers: list[str], blocks: Iterable[Block], growth: Growth) -> Any:
    train: list[list[Any]] = []
    validation: list[list[Any]] = []
    between: list[list[Any]] = []
    for block in blocks:
        is_between = ~block.is_train & ~block.is_validation
        for pieces, mask in (
            (train, block.is_train),
            (validation, block.is_validation),
            (between, is_between),
        ):
            for worker, rows in zip(workers, np.array_split(np.flatnonzero(mask), len(workers)), strict=True):
                if len(rows):
                    pieces.append(_send(client, worker, [array[rows] for array in block[: len(_FIELDS)]]))

    def matrix(pieces: list[list[Any]], **options: Any) -> Any:
        arrays = dict(zip(_FIELDS, map(da.concatenate, zip(*pieces, strict=True)), strict=True))
        return dask_xgboost.DaskQuantileDMatrix(client, max_bin=growth.params["max_bin"], **arrays, **options)

    def fit(rows: Any, rounds: int, **options: Any) -> Any:
        return dask_xgboost.train(client, growth.params, rows, rounds, verbose_eval=False, **options)[
            "booster"
        ]

    try:
        rounds = growth.max_rounds
        if growth.patience:
            rows = matrix(train)
            watched = [(matrix(validation, ref=rows), "validation")]
            booster = fit(rows, rounds, evals=watched, early_stopping_rounds=growth.patience)
            rounds = booster.best_iteration + 1
            if not growth.refits:
                return booster[:rounds]
        return fit(matrix([*train, *validation, *between]), rounds)
    except (KilledWorker, OSError, ValueError) as error:  # XGBoost's own errors are ValueErrors.
        reason = str(error).strip().partition("\n")[0]
        raise RunError(
            f"The final model failed on the Dask cluster ({reason}). See the workers' logs, and run again: "
            "finished folds are kept."
        ) from None


def _send(client: Client, worker: str, arrays: list[np.ndarray]) -> list[Any]:
    futures = client.scatter(arrays, workers=[worker], hash=False)
    return [da.from_delayed(delayed(f), a.shape, a.dtype) for f, a in zip(futures, arrays, strict=True)]
