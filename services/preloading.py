"""Loading what a run's last stages need while this process only waits for its workers."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module

_MODULES = ("matplotlib.figure", "mlflow.pyfunc")


@contextmanager
def preloading_later_stages() -> Iterator[None]:
    """Load in a thread, and wait for it on leaving. What fails here is met again where it is needed."""
    with ThreadPoolExecutor(1) as thread:
        for module in _MODULES:
            thread.submit(import_module, module)
        thread.submit(_list_installed_packages)
        yield


def _list_installed_packages() -> None:
    """MLflow reads the file list of every installed package when it first checks a model's requirements."""
    from mlflow.utils.requirements_utils import warn_dependency_requirement_mismatches

    warn_dependency_requirement_mismatches(["numpy"])
