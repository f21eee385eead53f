"""Tables that live in an engine: an Ibis table, a Spark DataFrame, or a query's result in its database.

Ibis writes all the SQL. For Spark and for a query it only compiles, so that the user's own session and
connection run it, and their settings stay as they are.
"""

import math
import sys
import uuid
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import pyarrow as pa

from ...config.data import ReadSettings
from ...data.values import tidy
from ...errors import InputError
from ..arrays import is_number
from ..limits import check_width
from ..names import unique_names
from .credentials import expand
from .database import backend_name, read_query

MAX_FETCHED_CELLS = 40_000_000  # Spark by default refuses to send over 1 GB at once.
MODULUS = 2**31 + 11  # A prime just beyond 32-bit integers, so that Spark goes on in 64 bits.
FACTOR_BITS = 14  # so that the terms of 200,000 columns add up within 64 bits
_IBIS_DIALECTS = {"postgresql": "postgres", "mariadb": "mysql"}  # where SQLAlchemy has another name
MAX_REASON_LENGTH = 300

Fetch = Callable[[Any], Iterator[pa.Table]]  # the rows of an Ibis expression


class EngineError(InputError):
    """The engine cannot do what it was asked."""


@dataclass(frozen=True)
class Engine:
    table: Any  # an Ibis expression
    fetch: Fetch
    streams: bool = False  # Otherwise a result comes whole, and a large one is asked for in parts.

    @property
    def columns(self) -> dict[str, Any]:
        """The table's columns, under the names that LAFS reads them by."""
        names = unique_names(map(tidy, self.table.columns))
        return {name: self.table[stored] for name, stored in zip(names, self.table.columns, strict=True)}

    def select(self, table: Any, columns: dict[str, Any], n_rows: int) -> Iterator[pa.Table]:
        """These expressions' values in each of about `n_rows` rows. The engine never sees the names."""
        numbered = table.select(**{f"c{at}": column for at, column in enumerate(columns.values())})
        n_parts = 1 if self.streams else math.ceil(n_rows * len(columns) / MAX_FETCHED_CELLS)
        parts = [numbered]
        if n_parts > 1:
            part = hash_of({name: numbered[name] for name in numbered.columns}).abs() % n_parts
            parts = [numbered.filter(part == number) for number in range(n_parts)]
        for expression in parts:
            yield from (rows.rename_columns(list(columns)) for rows in self.fetch(expression))

    def records(self, table: Any) -> list[tuple[Any, ...]]:
        """All rows of a small result."""
        parts = (zip(*rows.to_pydict().values(), strict=True) for rows in self.fetch(table))
        return [record for part in parts for record in part]

    def count(self) -> int:
        ((n_rows,),) = self.records(self.table.aggregate(n=self.table.count()))
        return int(n_rows)

    def needed(self, needs: Callable[[str], bool], names: tuple[str, ...] | list[str]) -> dict[str, Any]:
        """The columns that `needs` asks for, and the structs that hold any of these names."""
        return {
            name: column
            for name, column in self.columns.items()
            if needs(name) or (column.type().is_struct() and any(n.startswith(f"{name}.") for n in names))
        }


def is_engine_table(data: object) -> bool:
    return _is_instance(data, "ibis", "Table") or _is_instance(data, "pyspark.sql", "DataFrame")


def open_engine(data: Any) -> Engine:
    """The engine of an Ibis table or a Spark DataFrame."""
    check_width(len(data.columns), "The frame")
    if _is_instance(data, "ibis", "Table"):
        return Engine(data, _explained(lambda expression: iter([expression.to_pyarrow(limit=None)])))
    if find_spec("ibis") is None or not hasattr(data, "toArrow"):
        raise InputError("A Spark DataFrame needs PySpark 4 and Ibis. Install LAFS with its [spark] extra.")
    if len(set(data.columns)) < len(data.columns):
        raise InputError("The Spark DataFrame has two columns of one name, as a join can leave. Drop one.")
    import ibis

    table = _placeholder(data.limit(0).toArrow().schema)

    def fetch(expression: Any) -> Iterator[pa.Table]:
        data.createTempView(table.get_name())
        try:
            yield data.sparkSession.sql(ibis.pyspark.compile(expression)).toArrow()
        finally:
            data.sparkSession.catalog.dropTempView(table.get_name())

    return Engine(table, _explained(fetch))


def query_engine(settings: ReadSettings, schema: pa.Schema) -> Engine | None:
    """The database, given the types of the query's first rows. None for SQLite, which is local."""
    backend = backend_name(settings)
    if backend == "sqlite":
        return None
    if find_spec("ibis") is None:
        raise EngineError("Install LAFS with its [ibis] extra.")
    import ibis
    import sqlglot

    dialect = _IBIS_DIALECTS.get(backend, backend)
    # Text may be an enum or a UUID. Declared as a date, it is cast to text before any use.
    table = _placeholder(pa.schema((f.name, f.type if is_number(f.type) else pa.date32()) for f in schema))
    subquery = f"(\n{expand(settings.query or '').rstrip().rstrip(';')}\n)"

    def fetch(expression: Any) -> Iterator[pa.Table]:
        try:
            sql = str(ibis.to_sql(expression, dialect=dialect, pretty=False))
        except (ValueError, AttributeError, NotImplementedError, ibis.IbisError) as error:
            raise EngineError(f"Ibis cannot write the query for {dialect} ({error}).") from None
        name = sqlglot.exp.to_identifier(table.get_name(), quoted=True).sql(dialect)
        try:
            yield from read_query(settings, sql.replace(name, subquery))
        except InputError as error:  # Not every query can stand within another.
            raise EngineError(str(error).rpartition(" Check the address")[0] or str(error)) from None

    return Engine(table, fetch, streams=True)


def hash_of(columns: dict[str, Any]) -> Any:
    """An int64 of the columns' values. Each has a factor of its own, so that their order counts."""
    terms = []
    for name, column in columns.items():
        dtype = column.type()
        if not dtype.is_nested():
            plain = column.cast("float64") if dtype.is_floating() else column
            plain = plain.cast("int64") if dtype.is_signed_integer() else plain
            plain = plain if dtype.is_floating() or dtype.is_signed_integer() else column.cast("string")
            factor = 1 + zlib.crc32(name.encode()) % 2**FACTOR_BITS
            terms.append((plain.hash().cast("int64") % MODULUS).fill_null(0) * factor)
    if not terms:
        raise InputError("No column is left to select from. Check the table and --drop.")
    while len(terms) > 1:  # In pairs, since Ibis and the engines recurse through an expression.
        terms = [sum(terms[at + 1 : at + 2], terms[at]) for at in range(0, len(terms), 2)]
    return terms[0]


def _is_instance(data: object, module: str, name: str) -> bool:
    """If the module was never imported, nothing is of its class."""
    return module in sys.modules and isinstance(data, getattr(sys.modules[module], name))


def _placeholder(schema: pa.Schema) -> Any:
    import ibis

    return ibis.table(ibis.Schema.from_pyarrow(schema), name=f"lafs_{uuid.uuid4().hex}")


def _explained(fetch: Fetch) -> Fetch:
    def explained(expression: Any) -> Iterator[pa.Table]:
        try:
            yield from fetch(expression)
        except InputError:
            raise
        except Exception as error:  # The engines share no base class.
            reason = " ".join(f"{type(error).__name__}: {error}".split())[:MAX_REASON_LENGTH]
            raise EngineError(
                f"The engine cannot read the table ({reason}). Check it, or save it as Parquet and give that."
            ) from error

    return explained
