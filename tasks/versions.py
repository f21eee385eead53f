"""Which code is running."""

import hashlib
from functools import cache
from importlib import metadata
from pathlib import Path

from .. import __file__ as library_file

COMPUTING_LIBRARIES = (
    "numpy",
    "pandas",
    "scipy",
    "scikit-learn",
    "torch",
    "lightgbm",
    "xgboost",
    "xgboost-cpu",
)
_OTHER_LIBRARIES = ("lafs-select", "prefect", "mlflow", "great-expectations")
_COMPUTING_SOURCES = (
    "selectors/*.py",
    "engine/*.py",
    "evaluation/fold.py",
    "evaluation/recipe.py",
    "predictor.py",
    "target.py",
)


@cache
def library_versions() -> dict[str, str]:
    names = (*_OTHER_LIBRARIES, *COMPUTING_LIBRARIES)
    return {name: found.version for name in names for found in metadata.distributions(name=name)}


@cache
def source_version() -> str:
    """A hash of the code that selects and trains."""
    files = sorted(file for pattern in _COMPUTING_SOURCES for file in Path(library_file).parent.glob(pattern))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]
