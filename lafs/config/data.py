"""Where a table is, how to read it, and what its columns are for."""

import re
from contextlib import suppress
from datetime import timedelta
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field

from ..data.column_types import ColumnType
from ..data.spans import parse_span
from .base import ConfigSection, Names, as_list

Format = Literal["csv", "parquet", "feather", "excel", "json", "arff", "svmlight", "mat", "npz"]

DEFAULT_NAME = "table"
MAX_NAME_LENGTH = 100
MIN_SAMPLE_ROWS = 100
NO_GROUP = "none"
VARIABLE = re.compile(r"\$\{(\w+)\}")
_SQLITE = re.compile(r"(sqlite(?:\+\w+)?:///)(.+)")
_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "pipe": "|", "space": " "}
_DECIMALS = {"comma": ",", "point": ".", "dot": "."}


def as_model_name(text: str) -> str:
    """The text without what a model's name cannot hold, which may leave nothing."""
    return re.sub(r"[^\w.-]+", "_", text).strip("_.-")[:MAX_NAME_LENGTH]


def is_url(location: str) -> bool:
    return "://" in location


def is_bundled(location: str) -> bool:
    return location.startswith("sklearn:")


def without_credentials(location: str) -> str:
    """A URL with no user, password, query string or other parameters. `${NAME}` is never expanded here.

    >>> without_credentials("postgresql://ann:p@ss@db/sales?sslpassword=x")
    'postgresql://***@db/sales?***'
    """
    if not is_url(location):
        return location
    scheme, rest = location.split("://", 1)
    if rest.startswith("/") and (inner := re.search(r"::(?=\w+://)", rest)):  # fsspec's chain of URLs
        return f"{scheme}://{rest[: inner.end()]}{without_credentials(rest[inner.end() :])}"
    if "@" in rest and not rest.startswith("/"):
        # A password may hold any of "@/?". An "@" in the query string leaves no safe place to cut.
        user, _, rest = rest.rpartition("@")
        rest = "***" if "?" in user else f"***@{rest}"
    is_http = re.search(r"(^|::)https?://", location, re.I)
    query = r"[?#].+|;[^/]*=.*" if is_http else r"\?.*=.*"  # Elsewhere "?" may be a wildcard.
    return f"{scheme}://" + re.sub(query, "?***", rest, flags=re.S)


def _as_mapping(value: Any) -> Any:
    if isinstance(value, dict):
        return value
    pairs = [str(pair).rpartition("=") for pair in as_list(value)]
    if not all(name for name, _, _ in pairs):
        raise ValueError("write column=type, such as zip=category,price=number")
    return {name.strip(): column_type.strip().lower() for name, _, column_type in pairs}


def _as_date_format(value: Any) -> Any:
    """A strptime pattern as it is; DMY or DD/MM/YYYY as an order."""
    if value is None or "%" in str(value):
        return value
    order = "".join(dict.fromkeys(re.findall("[a-z]", str(value).lower())))
    if order not in ("dmy", "mdy", "ymd"):
        raise ValueError("write dmy, mdy, ymd or a pattern such as %d.%m.%Y")
    return order


def _as_span(value: Any) -> Any:
    if value is None:
        return None
    text = f"{value.total_seconds()!r}s" if isinstance(value, timedelta) else str(value)
    parse_span(text)
    return text


def _as_half_life(value: Any) -> Any:
    text = "auto" if value is None else str(value).strip().lower()
    if text in ("auto", "none"):
        return text
    if not parse_span(span := _as_span(value))[0]:
        raise ValueError("give a span above 0, or none for equal weights")
    return span


def _as_sample(value: Any) -> Any:
    """
    >>> _as_sample("All"), _as_sample("100,000"), _as_sample(1e6)
    ('all', 100000, 1000000)
    """
    text = "auto" if value is None else str(value).strip().lower()
    if text in ("auto", "all"):
        return text
    with suppress(ValueError):
        if (rows := float(text.replace(",", ""))) >= MIN_SAMPLE_ROWS and rows.is_integer():
            return int(rows)
    raise ValueError(f"give auto, all, or a whole number of at least {MIN_SAMPLE_ROWS} rows")


def _with_aliases(aliases: dict[str, str]) -> BeforeValidator:
    return BeforeValidator(lambda value: aliases.get(str(value).lower(), value))


Location = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, Path) else value)]
Span = Annotated[str | None, BeforeValidator(_as_span)]


class ReadSettings(ConfigSection):
    """Whatever is left unset is guessed from the file."""

    data: Location = Field(
        min_length=1,
        repr=False,
        description="A file, folder, glob, URL or database URL; ${NAME} is read from the environment.",
    )
    query: str | None = Field(
        default=None, repr=False, description="The SQL query, when data is a database URL."
    )
    format: Format | None = Field(
        default=None, description="The file format, if its name or content misleads."
    )
    sheet: str | None = Field(default=None, description="The Excel sheet, by name or number from 1.")
    separator: Annotated[str | None, _with_aliases(_SEPARATORS)] = Field(
        default=None,
        min_length=1,
        max_length=1,
        description="The field separator: a character, tab or space.",
    )
    decimal: Annotated[Literal[".", ","] | None, _with_aliases(_DECIMALS)] = Field(
        default=None, description="The decimal mark of numbers written as text."
    )
    encoding: str | None = Field(default=None, description="The text encoding, such as utf-8 or cp1252.")
    header_rows: int | None = Field(
        default=None,
        ge=0,
        le=10,
        description="How many rows hold column names; with 0 the columns are c1, c2, ...",
    )
    skip_rows: int | None = Field(default=None, ge=0, description="How many lines to skip above the header.")
    missing: Names = Field(
        default=[], description="The texts that mean a missing value, in place of ?, NA, null and the like."
    )
    date_format: Annotated[str | None, BeforeValidator(_as_date_format)] = Field(
        default=None, description="How dates are written: dmy, mdy, ymd or a pattern such as %d.%m.%Y."
    )
    types: Annotated[dict[str, ColumnType], BeforeValidator(_as_mapping)] = Field(
        default={}, description="Column types (number, boolean, date or category), such as zip=category."
    )

    @property
    def stem(self) -> str:
        """The default name of a model trained on this table."""
        path = PurePosixPath(without_credentials(self.data).removesuffix("?***").replace("\\", "/"))
        for part in reversed(path.parts):
            name = re.sub(r"\.(gz|bz2|xz|zst|zip)$", "", part.removeprefix("sklearn:"), flags=re.I)
            name = PurePosixPath(VARIABLE.sub(r"\1", name)).stem
            if name := as_model_name(name):
                return name
        return DEFAULT_NAME

    def relative_to(self, folder: Path) -> Self:
        """These settings with local paths made absolute against `folder`."""
        return self.model_copy(update={"data": _anchored(self.data, folder)})

    def redacted(self) -> dict[str, Any]:
        """The settings as JSON without credentials: the only form that may be logged."""
        values = self.model_dump(mode="json")
        return values | {
            key: without_credentials(values[key]) for key in ("data", "labels") if values.get(key)
        }


class DataSettings(ReadSettings):
    target: str | None = Field(
        default=None,
        description="The column to predict; by default the one called target, label, class or y.",
    )
    labels: Location | None = Field(
        default=None,
        repr=False,
        description="A second file, or a sheet of the same workbook, that holds the target.",
    )
    task: Literal["auto", "classification", "regression", "survival"] = Field(
        default="auto", description="What kind of target it is."
    )
    time: str | None = Field(
        default=None, description="For survival, the column of durations (default: time)."
    )
    event: str | None = Field(
        default=None,
        description="For survival, the column that is 1 where the event was seen (default: event).",
    )
    drop: Names = Field(default=[], description="Columns to leave out.")
    keep: Names = Field(
        default=[], description="Columns that are always selected, even if they look like row ids."
    )
    group: Annotated[str | None, BeforeValidator(lambda value: NO_GROUP if value is False else value)] = (
        Field(
            default=None,
            description="The column, or COL:prefix, whose equal values mark one subject; by default it is "
            "inferred, and none turns that off.",
        )
    )
    order_by: str | None = Field(
        default=None, description="A date or number column; folds then run forward in time."
    )
    gap: Span = Field(
        default=None,
        description="A span, such as 12w, to leave out between each fold's training rows and its test rows.",
    )
    label_delay: Span = Field(
        default=None,
        description="How long after its time a row's label is final, such as 30d; later rows are left out.",
    )
    half_life: Annotated[str, BeforeValidator(_as_half_life)] = Field(
        default="auto",
        description="The age at which a row counts half, such as 26w, or none; auto asks a backtest.",
    )
    id: str | None = Field(
        default=None,
        description="The column that identifies a row, or its subject, from one run to the next.",
    )
    weight: str | None = Field(default=None, description="A column of row weights.")
    sample: Annotated[Literal["auto", "all"] | int, BeforeValidator(_as_sample)] = Field(
        default="auto",
        description="How many rows the selection and the comparison use: auto, all or a number.",
    )

    def relative_to(self, folder: Path) -> Self:
        settings = super().relative_to(folder)
        if not self.labels:
            return settings
        is_file = (folder / self.labels).exists() or re.search(r"[/\\]|\.[A-Za-z]\w+$", self.labels)
        if not is_file:  # a sheet's name
            return settings
        return settings.model_copy(update={"labels": _anchored(self.labels, folder)})


def _anchored(location: str, folder: Path) -> str:
    if sqlite := _SQLITE.fullmatch(location):
        return location if sqlite[2].startswith((":", "file:")) else sqlite[1] + _anchored(sqlite[2], folder)
    if is_url(location) or is_bundled(location) or VARIABLE.match(location):
        return location
    return str(folder.absolute() / Path(location).expanduser())
