"""Rows from a SQL query, through SQLAlchemy."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyarrow as pa

from ...config.data import ReadSettings, is_url, without_credentials
from ...data.values import tidy
from ...errors import InputError
from ..arrays import table_of_rows
from ..limits import rows_per_batch
from ..names import unique_names
from .credentials import expand, guarded
from .drivers import with_installed_driver

_DIALECTS = ("sqlite", "postgres", "mysql", "mariadb", "mssql", "oracle", "duckdb", "snowflake", "bigquery")


def is_database(settings: ReadSettings) -> bool:
    location = expand(settings.data)
    if settings.query and not is_url(location):
        raise InputError("A query needs a database URL as data, such as sqlite:///sales.db.")
    if not settings.query and is_url(location) and location.startswith(_DIALECTS):
        raise InputError(
            f'{without_credentials(settings.data)} is a database. Add --query "SELECT * FROM your_table".'
        )
    return bool(settings.query)


def backend_name(settings: ReadSettings) -> str:
    """SQLAlchemy's name for the kind of database, such as postgresql."""
    return with_installed_driver(expand(settings.data)).partition("://")[0].partition("+")[0]


def read_query(settings: ReadSettings, sql: str | None = None) -> Iterator[pa.Table]:
    """The rows of the settings' query, or of `sql` that was built around it. Nothing is committed.

    Rows are fetched in batches, with a server-side cursor where there is one.
    """
    location = settings.data
    query = settings.query or ""
    with ExitStack() as cleanup:
        result = guarded(lambda: _execute(location, sql or expand(query), cleanup), location, query)
        if not result.returns_rows:
            raise InputError("The query returns no table. Use a SELECT statement.")
        names = unique_names(map(tidy, result.keys()))
        while rows := guarded(lambda: result.fetchmany(rows_per_batch(len(names))), location, query):
            yield table_of_rows(rows, names)


def _execute(location: str, query: str, cleanup: ExitStack) -> Any:
    import sqlalchemy

    url = sqlalchemy.make_url(with_installed_driver(expand(location, quote_login=True)))
    sqlite = url.get_backend_name() == "sqlite"
    if sqlite and "uri" not in url.query and not Path(url.database or "").is_file():  # SQLite would create it
        raise InputError(f"There is no database {without_credentials(location)}. Check the path.")
    connection = cleanup.enter_context(sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect())
    if sqlite:
        connection.exec_driver_sql("PRAGMA query_only = ON")
    options = {"stream_results": True, "no_parameters": True}
    return connection.exec_driver_sql(query, execution_options=options)
