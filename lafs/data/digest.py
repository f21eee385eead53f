"""The hash that names a table's content: in the workspace, in MLflow, and for `retrain`'s "unchanged"."""

import hashlib
import json

import numpy as np
import pandas as pd

from .dataset import Dataset

MAX_BLOCK_CELLS = 16_000_000
MAX_EXACT_INTEGER = 2**53  # in a float64


def table_digest(dataset: Dataset) -> str:
    """Return a hash of the values. A number counts as the float64 that a CSV file gives for it."""
    # Every byte that is hashed here is part of the stored digests.
    target = dataset.target
    roles = pd.DataFrame(dataset.roles)
    classes = None if target.classes is None else target.classes.tolist()
    about_target = {"task": target.task, "classes": classes, "target_name": dataset.target_name}
    if dataset.gap:  # It changes what a model learns.
        about_target["gap"] = str(dataset.gap)
    if dataset.sample:
        about_target["whole"] = dataset.sample.digest
    role_names = [f"\0{role}" for role in roles]
    digest = hashlib.sha256(json.dumps([about_target, dataset.names, role_names], default=str).encode())
    n_block_rows = max(1, MAX_BLOCK_CELLS // max(1, len(dataset.names)))
    for start in range(0, len(dataset), n_block_rows):
        digest.update(_row_hashes(_with_float_numbers(dataset.features.iloc[start : start + n_block_rows])))
    digest.update(_row_hashes(roles))
    return digest.hexdigest()[:32]


def _row_hashes(frame: pd.DataFrame) -> bytes:
    return pd.util.hash_pandas_object(frame, index=False).to_numpy().tobytes()


def _with_float_numbers(block: pd.DataFrame) -> pd.DataFrame:
    others = [name for name, dtype in block.dtypes.items() if dtype.kind in "iuf" and dtype != np.float64]
    if not others:
        return block
    floats = block[others].to_numpy(np.float64, na_value=np.nan)
    converted = pd.DataFrame(floats, block.index, others, copy=False)
    # Integers that a float would round stay as they are, or two tables could share a digest.
    is_integer = np.array([dtype.kind != "f" for dtype in block.dtypes[others]])
    is_too_large = (floats >= MAX_EXACT_INTEGER).any(axis=0) | (floats <= -MAX_EXACT_INTEGER).any(axis=0)
    converted = converted.loc[:, ~(is_integer & is_too_large)]
    return pd.concat([block.drop(columns=converted.columns), converted], axis=1)[block.columns]
