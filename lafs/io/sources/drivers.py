"""Choosing the driver for a database URL that names none."""

from importlib.util import find_spec


def with_installed_driver(url: str) -> str:
    """Name an installed driver in a `postgresql://` or `postgres://` URL. Any other URL stays as it is.

    SQLAlchemy knows no `postgres://`, and its default driver depends on its version, not on what is there.

    >>> with_installed_driver("postgres+pg8000://db/sales")
    'postgresql+pg8000://db/sales'
    """
    scheme, separator, rest = url.partition("://")
    dialect, _, driver = scheme.partition("+")
    if not separator or dialect not in ("postgres", "postgresql"):
        return url
    if not driver:
        driver = "psycopg2" if find_spec("psycopg2") else "psycopg"
    return f"postgresql+{driver}://{rest}"
