"""pandas' periods, which Arrow stores as counts since 1970."""

import json
import re

import pandas as pd
import pyarrow as pa

from ...data.dates import FISCAL_YEARS
from ...data.schema import TableSchema
from ...data.values import name_key, tidy, utc_times

MIN_YEAR = 1000  # above any count of years since 1970

_PERIOD = "pandas.period"
_RENAMED_UNITS = {"A": "Y", "H": "h", "T": "min", "S": "s"}  # since pandas 2.2


def with_periods_as_dates(table: pa.Table, schema: TableSchema) -> tuple[pa.Table, dict[str, str]]:
    """Return the table with each period as its start, and the fiscal years by which its text is read."""
    date_formats = {}
    for position, field in enumerate(table.schema):
        frequency = _frequency(field)
        if frequency is None:
            continue
        chunks = [getattr(chunk, "storage", chunk) for chunk in table[position].chunks]
        counts = pa.chunked_array(chunks, pa.int64())
        periods = pd.PeriodIndex.from_ordinals(counts.fill_null(pd.NaT.value).to_numpy(), freq=frequency)
        table = table.set_column(position, field.name, _as_trained(periods, counts, field.name, schema))
        fiscal_year = re.sub("^Q", "Y", frequency)
        if fiscal_year in FISCAL_YEARS:
            date_formats[tidy(field.name)] = fiscal_year
    return table, date_formats


def _frequency(field: pa.Field) -> str | None:
    if getattr(field.type, "extension_name", None) == _PERIOD:
        frequency = field.type.freq
    elif (field.metadata or {}).get(b"ARROW:extension:name") == _PERIOD.encode():  # not yet known to Arrow
        frequency = json.loads(field.metadata[b"ARROW:extension:metadata"])["freq"]
    else:
        return None
    return re.sub(r"^[AHTS]\b", lambda unit: _RENAMED_UNITS[unit[0]], frequency)


def _as_trained(periods: pd.PeriodIndex, counts: pa.ChunkedArray, name: str, schema: TableSchema) -> pa.Array:
    """A model may have learnt numbers here: years from a CSV file, or under schema version 1 the counts."""
    trained = next(
        (known for other, known in schema.ranges.items() if name_key(other) == name_key(name)), None
    )
    if trained and periods.freqstr.startswith("Y") and trained.low >= MIN_YEAR:
        return pa.array(periods.year, mask=periods.isna())
    if trained and schema.version == 1:
        return counts
    return pa.array(utc_times(periods), from_pandas=True)
