"""Which code is running."""

import hashlib
from functools import cache
from importlib import metadata
from pathlib import Path

from .. import errors

LIBRARY_FOLDER = Path(errors.__file__).parent
COMPUTING_LIBRARIES = (
    "numpy",
    "numba",
    "pandas",
    "scipy",
    "scikit-learn",
    "torch",
    "lightgbm",
    "xgboost",
    "xgboost-cpu",
)
_OTHER_LIBRARIES = ("lafs-select", "prefect", "mlflow", "great-expectations")
_OUTSIDE_THE_LIBRARY = ("cli", "configs", "flows", "services", "tasks")  # A wheel puts them in its folder.


@cache
def library_versions() -> dict[str, str]:
    names = (*_OTHER_LIBRARIES, *COMPUTING_LIBRARIES)
    return {name: found.version for name in names for found in metadata.distributions(name=name)}


@cache
def source_version() -> str:
    """A hash of the installed library's source. Any edit, new file or move changes it."""
    return hash_library(LIBRARY_FOLDER)


def hash_library(root: Path) -> str:
    """Hash the name and content of every Python file of the library in `root`."""
    digest = hashlib.sha256()
    for file in sorted(root.rglob("*.py")):
        name = file.relative_to(root)
        if name.parts[0] not in _OUTSIDE_THE_LIBRARY:
            digest.update(name.as_posix().encode() + b"\0" + file.read_bytes() + b"\0")
    return digest.hexdigest()[:16]
