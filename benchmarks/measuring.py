"""What the selector benchmarks share: arguments, the cost of a fit, and Markdown tables."""

import argparse
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from methods import ABLATIONS, DEFAULT_METHODS
from sklearn.base import clone


class Cost(NamedTuple):
    cpu: float  # seconds
    wall: float
    memory: float  # MB by which the fit raised the process's peak


def split_names(text: str) -> list[str]:
    return text.split(",")


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--methods", type=split_names, default=DEFAULT_METHODS, help="names, with commas between"
    )
    parser.add_argument("--ablation", dest="methods", action="store_const", const=["lafs", *ABLATIONS])
    return parser


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call the function in a forked process, which has a memory peak of its own and shares the imports."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()


def warm_up(selector: Any) -> None:
    """Load the libraries that a method needs, so that they do not count as the cost of a fit."""
    X = np.random.default_rng(0).standard_normal((60, 4))
    if "classification" in selector.tasks:
        clone(selector).set_params(k=1).fit(X, X[:, 0] > 0)


def timed_fit(selector: Any, X: Any, y: Any) -> Cost:
    before = Cost(time.process_time(), time.perf_counter(), peak_megabytes())
    selector.fit(X, y)
    after = Cost(time.process_time(), time.perf_counter(), peak_megabytes())
    return Cost(*np.subtract(after, before))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(titles: Iterable[str]) -> None:
    titles = list(titles)
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))
