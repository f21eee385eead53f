"""The wall time of a fit on the CPU and on CUDA, and whether both find the planted columns.

python benchmarks/devices.py
"""

import time

import numpy as np
import torch

from lafs import LAFSSelector, PaperLAFSSelector

SHAPES = [(1000, 100), (200, 10_000), (20_000, 500), (100_000, 1000)]
PLANTED = 10
ROUNDS = 3
MAX_PAPER_CELLS = 10_000_000


def measure(selector: LAFSSelector | PaperLAFSSelector, rows: int, columns: int) -> str:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns), dtype=np.float32)
    y = X[:, :PLANTED].sum(axis=1) + rng.standard_normal(rows) > 0
    seconds = []
    for _ in range(ROUNDS):  # The median leaves out the first fit's loading.
        start = time.perf_counter()
        selector.fit(X, y)
        seconds.append(time.perf_counter() - start)
    return f"{np.median(seconds):.2f} s, {selector.get_support()[:PLANTED].sum()} of {PLANTED}"


if __name__ == "__main__":
    print(f"torch {torch.__version__} on {torch.cuda.get_device_name()}")
    for selector_type in (LAFSSelector, PaperLAFSSelector):
        for rows, columns in SHAPES:
            if selector_type is PaperLAFSSelector and rows * columns > MAX_PAPER_CELLS:
                continue
            for device in ("cpu", "cuda"):
                selector = selector_type(PLANTED, device=device, random_state=0, n_jobs=1)
                outcome = measure(selector, rows, columns)
                print(f"{selector_type.__name__}, {rows:,} x {columns:,}, {device}: {outcome}", flush=True)
