"""Select from a folder of Parquet files where it lives, and count the cells that reach this machine.

    python benchmarks/engines.py FOLDER duckdb
    python benchmarks/engines.py FOLDER spark
    python benchmarks/engines.py FOLDER postgresql://user@host/database

In PostgreSQL the folder is copied to the table lafs_benchmark, which is dropped afterwards.
"""

import argparse
import io
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow.csv
import pyarrow.dataset
from measuring import peak_megabytes

from lafs.config.run import RunConfig
from lafs.evaluation.single import select_once
from lafs.io.dataset import SelectionInput, read_labelled
from lafs.io.sources import database, engines

SQL_TYPES = {"float": "real", "double": "double precision", "bool": "boolean", "int64": "bigint"}


@contextmanager
def located(folder: Path, engine: str) -> Iterator[tuple[Any, dict[str, str]]]:
    """The table as an object or else None, and the settings that name it."""
    if engine == "duckdb":
        import ibis

        yield ibis.duckdb.connect().read_parquet(f"{folder}/*.parquet"), {"data": engine}
    elif engine == "spark":
        from pyspark.sql import SparkSession

        local = {"spark.driver.host": "127.0.0.1", "spark.ui.enabled": "false"}
        with SparkSession.builder.config(map=local).getOrCreate() as session:
            yield session.read.parquet(str(folder)), {"data": engine}
    else:
        import psycopg

        rows = pyarrow.dataset.dataset(folder)
        columns = ", ".join(
            f'"{field.name}" {SQL_TYPES.get(str(field.type), "text")}' for field in rows.schema
        )
        with psycopg.connect(engine, autocommit=True) as connection:
            connection.execute(f"CREATE UNLOGGED TABLE lafs_benchmark ({columns})")
            try:
                with connection.cursor().copy("COPY lafs_benchmark FROM STDIN (FORMAT csv)") as copy:
                    for batch in rows.to_batches(batch_readahead=1, fragment_readahead=1):
                        text = io.BytesIO()
                        pyarrow.csv.write_csv(batch, text, pyarrow.csv.WriteOptions(include_header=False))
                        copy.write(text.getvalue())
                yield None, {"data": engine, "query": "SELECT * FROM lafs_benchmark"}
            finally:
                connection.execute("DROP TABLE lafs_benchmark")


def count_cells() -> list[int]:
    """A list that gets the size of each result that arrives from now on."""
    sizes: list[int] = []
    select, table_of_rows = engines.Engine.select, database.table_of_rows

    def counted(rows: Any) -> Any:
        sizes.append(len(rows) * rows.num_columns)
        return rows

    database.table_of_rows = lambda *arguments: counted(table_of_rows(*arguments))
    engines.Engine.select = lambda engine, *arguments: (
        select(engine, *arguments) if engine.streams else map(counted, select(engine, *arguments))
    )
    return sizes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("engine")
    parser.add_argument("--k", type=int, default=8)
    arguments = parser.parse_args()
    with located(arguments.folder, arguments.engine) as (frame, location):
        sizes, began = count_cells(), time.monotonic()
        config = RunConfig(**location, k=arguments.k, n_jobs=1)
        read = read_labelled(config, frame)
        dataset = read.dataset
        features = list(
            select_once(SelectionInput(dataset.features, dataset.names, dataset), config, "lafs").importances
        )
        cells = dataset.table_rows * (len(dataset.names) + 1)
        print(*dataset.notes, f"Selected {sorted(features)}", sep="\n")
        print(f"{sum(sizes) / cells:.1%} of the cells arrived, in {time.monotonic() - began:.0f} s.")
        if read.whole:
            n_rows = len(read.whole.read(features))
            print(f"With the final model's {n_rows:,} rows: {sum(sizes) / cells:.1%}.")
        print(f"Peak memory of this process: {peak_megabytes() / 1000:.1f} GB.")


if __name__ == "__main__":
    main()
