"""How each database must read a column to compare it as the model does."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from types import MappingProxyType


@dataclass(frozen=True)
class Dialect:
    """Templates in which ``{0}`` is a column. Every missing value must come out as NULL.

    The times are pairs: a column, and a cut to compare it with, given as ISO ``{text}`` or in
    ``{microseconds}``.
    """

    name: str
    """As sqlglot knows it."""
    number: str
    """As float64. Most engines sort NaN above every number, so it has to become NULL."""
    boolean: str
    text: str
    """Such that letter case, accents and trailing spaces count, whatever the collation."""
    naive: tuple[str, str]
    zoned: tuple[str, str]
    duration: tuple[str, str] | None = None
    double: str = "DOUBLE"
    infinity: str = "CAST('{sign}inf' AS DOUBLE)"
    float_format: str = ""
    names_ignore_case: bool = True


_NOT_NAN = "NULLIF(CAST({0} AS DOUBLE), CAST('NaN' AS DOUBLE))"
_TIMESTAMP = "{0}", "TIMESTAMP '{text}'"
_TIMESTAMPTZ = "{0}", "TIMESTAMPTZ '{text}+00:00'"
_MICROSECONDS = "{microseconds} /* {text} */"
# SQLite holds times as ISO text, and its own functions round them to milliseconds.
_SQLITE_TIME = (
    "(strftime('%s', substr({0}, 1, 19) || ltrim(substr({0}, 20), '.0123456789')) * 1000000"
    " + CAST(round(('0' || substr({0}, 20, 7)) * 1e6) AS INTEGER))",
    _MICROSECONDS,
)

_SQLITE = Dialect(
    "sqlite",
    number="CAST({0} AS REAL)",
    boolean="CAST({0} AS REAL)",
    text="CAST({0} AS TEXT) COLLATE BINARY",
    naive=_SQLITE_TIME,
    zoned=_SQLITE_TIME,
    double="REAL",
    infinity="{sign}9e999",
    float_format=".18g",  # SQLite misreads some shortest decimals by one bit
)
_DUCKDB = Dialect(
    "duckdb",
    number=_NOT_NAN,
    boolean=_NOT_NAN,
    text='CAST({0} AS TEXT) COLLATE "binary"',
    naive=_TIMESTAMP,
    zoned=_TIMESTAMPTZ,
    duration=("epoch_us({0})", "{microseconds}"),
)
_POSTGRES = Dialect(
    "postgres",
    number="NULLIF(CAST({0} AS FLOAT8), 'NaN')",
    boolean="CAST({0} AS INTEGER)",
    text='CAST({0} AS TEXT) COLLATE "C"',
    naive=_TIMESTAMP,
    zoned=_TIMESTAMPTZ,
    duration=("EXTRACT(EPOCH FROM {0}) * 1000000", "{microseconds}"),
    double="FLOAT8",
    infinity="CAST('{sign}Infinity' AS FLOAT8)",
    names_ignore_case=False,
)
_MYSQL = Dialect(
    "mysql",
    number="CAST({0} AS DOUBLE)",
    boolean="{0}",
    text="CAST(CONVERT({0} USING utf8mb4) AS BINARY)",
    naive=("CAST({0} AS DATETIME(6))", "TIMESTAMP '{text}'"),
    zoned=("UNIX_TIMESTAMP({0}) * 1000000", _MICROSECONDS),
    infinity=f"{{sign}}{sys.float_info.max!r}",  # MySQL cannot hold infinity
)
_SPARK = Dialect(
    "spark",
    number=_NOT_NAN,
    boolean=_NOT_NAN,
    text="CAST({0} AS STRING)",
    naive=("CAST({0} AS TIMESTAMP_NTZ)", "TIMESTAMP_NTZ '{text}'"),
    zoned=("unix_micros({0})", _MICROSECONDS),
    duration=("{0}", "INTERVAL '{microseconds} microseconds'"),
)
_BIGQUERY = Dialect(
    "bigquery",
    number="IF(IS_NAN(CAST({0} AS FLOAT64)), NULL, CAST({0} AS FLOAT64))",
    boolean="CAST({0} AS INT64)",
    text="COLLATE(CAST({0} AS STRING), '')",
    naive=("CAST({0} AS DATETIME)", "DATETIME '{text}'"),
    zoned=("{0}", "TIMESTAMP '{text}+00:00'"),
    duration=("{0}", "INTERVAL {microseconds} MICROSECOND"),
    double="FLOAT64",
    infinity="CAST('{sign}inf' AS FLOAT64)",
)
_SNOWFLAKE = Dialect(
    "snowflake",
    number=_NOT_NAN,
    boolean="CAST({0} AS INTEGER)",
    text="COLLATE(CAST({0} AS VARCHAR), 'utf8')",
    naive=("{0}", "CAST('{text}' AS TIMESTAMP_NTZ)"),
    zoned=("{0}", "CAST('{text} +00:00' AS TIMESTAMP_TZ)"),
    names_ignore_case=False,
)

DIALECTS = MappingProxyType(
    {
        "sqlite": _SQLITE,
        "duckdb": _DUCKDB,
        "postgres": _POSTGRES,
        "postgresql": _POSTGRES,
        "mysql": _MYSQL,
        "spark": _SPARK,
        "bigquery": _BIGQUERY,
        "snowflake": _SNOWFLAKE,
    }
)
