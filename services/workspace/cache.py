"""Finished work, kept under a key of its data, its parameters and the code that did it."""

import hashlib
import json
import zipfile
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ...config.user_code import code_digest, describe
from ...evaluation.results import Budget, Size
from ...io.atomic import atomic_write
from ...pipeline.jobs import Job
from ..code_version import COMPUTING_LIBRARIES, library_versions, source_version
from .paths import Workspace

T = TypeVar("T")


def cache_key(job: Job) -> str:
    recipe = job.recipe
    parts = [type(job).__name__, job.snapshot.digest, *job.other_inputs]
    versions = [library_versions().get(name) for name in COMPUTING_LIBRARIES]
    settings = vars(recipe) | {"model": describe(recipe.model)}
    user_code = [code_digest(recipe.method), code_digest(recipe.model)]
    described = [source_version(), versions, settings, user_code, parts]
    return hashlib.sha256(json.dumps(described, sort_keys=True, default=repr).encode()).hexdigest()[:32]


def is_cached(key: str) -> bool:
    """Whether there is an entry. Only `load_result` tells whether it is whole."""
    return _path(key).exists()


def save_result(key: str, result: Any) -> None:
    """Store a dataclass of arrays, dicts keyed by size, and JSON values. There is no pickle in it."""
    arrays: dict[str, Any] = {}
    for name, value in vars(result).items():
        if isinstance(value, dict):
            arrays |= {f"{name}:{json.dumps(size)}": item for size, item in value.items()}
        else:
            arrays[name] = value if isinstance(value, np.ndarray) else json.dumps(value)
    with atomic_write(_path(key)) as scratch, scratch.open("wb") as output:
        np.savez(output, **arrays)


def load_result(key: str, kind: type[T]) -> T | None:
    """None if the entry is absent or damaged; the archive's checksums show damage."""
    fields: dict[str, Any] = {}
    try:
        with _path(key).open("rb") as file, np.load(file) as arrays:
            for entry, array in arrays.items():
                name, _, size = entry.partition(":")
                if size:
                    fields.setdefault(name, {})[_read_size(size)] = array if array.ndim else array.item()
                else:
                    fields[name] = array if array.ndim else json.loads(array.item())
        _path(key).touch()  # Its age is the time since its last use.
        return kind(**fields)
    except (OSError, EOFError, ValueError, TypeError, RuntimeError, SyntaxError, zipfile.BadZipFile):
        return None


def _read_size(text: str) -> Size:
    return Budget(*json.loads(text)) if text.startswith("[") else int(text)


def _path(key: str) -> Path:
    return Workspace.current().cache / f"{key}.npz"
