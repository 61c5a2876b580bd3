"""How each database must read a column to compare it as the model does."""

from __future__ import annotations

import re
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
    is_number: str | None = None
    """Whether a column has a numeric type, where the engine can tell."""
    source: str = "(\n  SELECT t.*, {tree} AS _prunus_leaf\n  FROM {table} AS t\n) AS t"
    """The rows of a ``table``, each beside the leaf that the ``tree`` gives it."""
    own_columns: str = "t.*"
    leaf: str = "t._prunus_leaf"
    names_ignore_case: bool = True
    not_in_names: re.Pattern[str] = re.compile("\0")
    """What is replaced in the names of outputs."""
    unquotable: re.Pattern[str] = re.compile("\0")
    """What quotes do not protect in the names of columns and tables."""
    max_name: int | None = None
    """In bytes."""
    max_columns: int | None = None
    max_length: int | None = None
    """Of a query, in characters."""

    def shortened(self, name: str, suffix: str = "") -> str:
        """A name that is cut, if need be, so that it fits with the suffix."""
        room = self.max_name and self.max_name - len(suffix)
        return name.encode()[:room].decode(errors="ignore") + suffix

    def identity(self, name: str) -> str:
        """Equal for names that the engine cannot tell apart."""
        name = self.shortened(name) if self.name == "postgres" else name  # it cuts them silently
        return name.casefold() if self.names_ignore_case else name


_NOT_NAN = "NULLIF(CAST({0} AS DOUBLE), CAST('NaN' AS DOUBLE))"
_TIMESTAMP = "CAST({0} AS TIMESTAMP)", "TIMESTAMP '{text}'"
_TIMESTAMPTZ = "CAST({0} AS TIMESTAMPTZ)", "TIMESTAMPTZ '{text}+00:00'"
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
    is_number="typeof({0}) IN ('integer', 'real')",
    # A subquery would be flattened into each output. json_each yields its argument as one row.
    source="{table} AS t, json_each({tree}) AS n",
    leaf="n.value",
    max_columns=2000,
    max_length=1_000_000_000,
)
_DUCKDB = Dialect(
    "duckdb",
    number=_NOT_NAN,
    boolean=_NOT_NAN,
    text='CAST({0} AS TEXT) COLLATE "binary"',
    # A direct cast would round nanoseconds, which the model drops.
    naive=("CAST(CAST({0} AS TEXT) AS TIMESTAMP)", _TIMESTAMP[1]),
    zoned=_TIMESTAMPTZ,
    duration=("epoch_us({0})", "{microseconds}"),
    is_number="regexp_matches(typeof({0}), '^(U?[A-Z]*INT(EGER)?|FLOAT|DOUBLE|DECIMAL.*)$')",
    own_columns="t.* EXCLUDE (_prunus_leaf)",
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
    is_number="CAST(pg_typeof({0}) AS TEXT) ~ '^(smallint|integer|bigint|real|double|numeric)'",
    # OFFSET keeps the planner from copying the tree into each output.
    source="{table} AS t\nCROSS JOIN LATERAL (SELECT {tree} AS leaf OFFSET 0) AS n",
    leaf="n.leaf",
    names_ignore_case=False,
    max_name=63,
    max_columns=1664,
)
_MYSQL = Dialect(
    "mysql",
    number="CAST({0} AS DOUBLE)",
    boolean="{0}",
    text="CAST(CONVERT({0} USING utf8mb4) AS BINARY)",
    naive=("CAST({0} AS DATETIME(6))", "TIMESTAMP '{text}'"),
    zoned=("UNIX_TIMESTAMP({0}) * 1000000", _MICROSECONDS),
    infinity=f"{{sign}}{sys.float_info.max!r}",  # MySQL cannot hold infinity
    is_number="COERCIBILITY({0}) = 5",
    source=(
        "{table} AS t,\nJSON_TABLE(JSON_ARRAY({tree}), '$[*]' COLUMNS (leaf INT PATH '$')) AS n"
    ),
    leaf="n.leaf",
    not_in_names=re.compile(r"[^\x01-\uffff]|\s\Z"),
    max_name=64,
    max_columns=4096,
)
_SPARK = Dialect(
    "spark",
    number=_NOT_NAN,
    boolean=_NOT_NAN,
    text="CAST({0} AS STRING)",
    naive=("CAST({0} AS TIMESTAMP_NTZ)", "TIMESTAMP_NTZ '{text}'"),
    zoned=("unix_micros(CAST({0} AS TIMESTAMP))", _MICROSECONDS),
    duration=("{0}", "INTERVAL '{microseconds} microseconds'"),
    is_number="typeof({0}) RLIKE '^(tinyint|smallint|int$|bigint|float|double|decimal)'",
    source="{table} AS t\nLATERAL VIEW explode(array({tree})) n AS leaf",
    leaf="n.leaf",
    not_in_names=re.compile(r"\0|\$(?=\{)"),
    unquotable=re.compile(r"\0|\$\{"),  # Spark substitutes variables before it parses
)
_BIGQUERY = Dialect(
    "bigquery",
    number="IF(IS_NAN(CAST({0} AS FLOAT64)), NULL, CAST({0} AS FLOAT64))",
    boolean="CAST({0} AS INT64)",
    text="COLLATE(CAST({0} AS STRING), '')",
    naive=("CAST({0} AS DATETIME)", "DATETIME '{text}'"),
    zoned=("CAST({0} AS TIMESTAMP)", "TIMESTAMP '{text}+00:00'"),
    duration=("{0}", "INTERVAL {microseconds} MICROSECOND"),
    double="FLOAT64",
    infinity="CAST('{sign}inf' AS FLOAT64)",
    own_columns="t.* EXCEPT (_prunus_leaf)",
    not_in_names=re.compile(r"\W"),
    unquotable=re.compile(r"[\0\n\r\\]"),
    max_name=300,
    max_columns=10_000,
    max_length=1_048_576,
)
_SNOWFLAKE = Dialect(
    "snowflake",
    number=_NOT_NAN,
    boolean="CAST({0} AS INTEGER)",
    text="COLLATE(CAST({0} AS VARCHAR), 'utf8')",
    naive=("{0}", "CAST('{text}' AS TIMESTAMP_NTZ)"),
    zoned=("{0}", "CAST('{text} +00:00' AS TIMESTAMP_TZ)"),
    own_columns="t.* EXCLUDE (_prunus_leaf)",
    names_ignore_case=False,
    max_name=255,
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
