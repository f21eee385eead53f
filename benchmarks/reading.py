"""Time the reader against `pandas.read_csv` on generated CSV files, which are deleted afterwards.

python benchmarks/reading.py --megabytes 500
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from lafs.config.data import DataSettings
from lafs.io.dataset import read_dataset


def mixed_rows(rng: np.random.Generator, start: int, rows: int) -> dict[str, np.ndarray]:
    """A warehouse export: a text id, a time, numbers with missing values, counts and categories."""
    numbers = rng.normal(size=(80, rows)).round(5)
    numbers[:20][rng.random((20, rows)) < 0.05] = np.nan
    return {
        "customer": np.char.add("C", np.arange(start, start + rows).astype(str)),
        "seen": np.datetime64("2024-01-01", "s") + rng.integers(0, 10**8, rows),
        **{f"x{at}": column for at, column in enumerate(numbers)},
        **{f"count{at}": rng.poisson(20, rows) for at in range(10)},
        **{f"kind{at}": rng.choice(["north", "south", "east", "west"], rows) for at in range(8)},
        "target": rng.choice(["yes", "no"], rows),
    }


def wide_rows(rng: np.random.Generator, start: int, rows: int) -> dict[str, np.ndarray]:
    numbers = rng.normal(size=(20_000, rows)).round(3)
    return {**{f"x{at}": column for at, column in enumerate(numbers)}, "target": rng.integers(0, 2, rows)}


def write(path: Path, make: Callable[..., dict[str, np.ndarray]], rows: int, megabytes: float) -> None:
    rng = np.random.default_rng(0)
    start = 0
    with path.open("wb") as file:
        while file.tell() < megabytes * 1e6:
            table = pa.table(
                {name: pa.array(v, from_pandas=True) for name, v in make(rng, start, rows).items()}
            )
            options = pyarrow.csv.WriteOptions(include_header=not start, quoting_style="none")
            pyarrow.csv.write_csv(table, file, options)
            start += rows


def timed(read: Callable[[Path], pd.DataFrame], path: Path) -> tuple[float, float, tuple[int, int]]:
    cpu = time.process_time()
    wall = time.perf_counter()
    shape = read(path).shape
    return time.process_time() - cpu, time.perf_counter() - wall, shape


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=500, help="size of the mixed table")
    megabytes = parser.parse_args().megabytes
    print("table  MB   rows x features    LAFS CPU s  pandas CPU s  CPU ratio  wall ratio")
    for name, make, rows, size in (("mixed", mixed_rows, 20_000, megabytes), ("wide", wide_rows, 200, 1)):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "table.csv"
            write(path, make, rows, size)
            plain_cpu, plain_wall, _ = timed(pd.read_csv, path)
            cpu, wall, shape = timed(lambda path: read_dataset(DataSettings(data=str(path))).features, path)
            print(
                f"{name:5} {path.stat().st_size / 1e6:4.0f} {shape[0]:8,} x {shape[1]:<8,} {cpu:9.1f} "
                f"{plain_cpu:13.1f} {cpu / plain_cpu:10.2f} {wall / plain_wall:11.2f}"
            )


if __name__ == "__main__":
    main()
