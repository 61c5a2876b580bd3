"""How each database must read a column to compare it as the model does."""

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from string import ascii_lowercase, ascii_uppercase
from types import MappingProxyType

from prunus.export.ship import sql_times

_ASCII_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)


@dataclass(frozen=True)
class Dialect:
    """Templates in which ``{0}`` is a column. Every missing value must come out as NULL.

    A cut in a column of times or durations is given as ISO ``{text}`` and in ``{microseconds}``.
    """

    name: str
    """As sqlglot knows it."""
    number: str
    """As float64. Most engines sort NaN above every number, so it has to become NULL."""
    boolean: str
    text: str
    """Such that letter case, accents and trailing spaces count, whatever the collation."""
    times: tuple[str, str]
    """Read a column without a zone, and one with a zone."""
    time_cuts: tuple[str, str]
    """What those are compared with."""
    in_zone: str | None
    """What clocks show at instants that were so read, in a ``{zone}`` of the IANA database."""
    at_offset: str
    """The same, where they are always some ``{seconds}`` ahead of UTC."""
    spelt: str
    """Whether a text has a ``{start}``, and then only characters of the ``{rest}``."""
    hour: str = "EXTRACT(HOUR FROM {0})"
    """This and the next two read what a clock shows."""
    weekday: str = "EXTRACT(ISODOW FROM {0})"
    """From 1 for Monday."""
    month: str = "EXTRACT(MONTH FROM {0})"
    duration: tuple[str, str] | None = None
    """A column, and its cut."""
    whole: str = "CAST({0} AS DECIMAL(38, 0))"
    """Integers with all their digits, whether they are held as numbers or as text."""
    max_whole: int = 10**38 - 1
    double: str = "DOUBLE"
    infinity: str = "CAST('{sign}inf' AS DOUBLE)"
    float_format: str = ""
    is_number: str | None = None
    """Whether a column has a numeric type, where the engine can tell."""
    bind: str = "(\n  SELECT t.*, {value} AS {spare}\n  FROM {rows}\n) AS t"
    """The ``rows``, each beside a ``value`` of some ``type`` that is computed only once.

    ``spare`` is a name that no column has.
    """
    bound: str = "t.{spare}"
    """Refers to that value."""
    own_columns: str = "t.*"
    """The table's columns, without the ``spares``."""
    fold_case: Callable[[str], str] = str.lower
    """How the engine compares names."""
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
        return self.fold_case(name)


def _fold_ascii(name: str) -> str:
    return name.translate(_ASCII_LOWER)


_NOT_NAN = "NULLIF(CAST({0} AS DOUBLE), CAST('NaN' AS DOUBLE))"
_TIMESTAMPS = "TIMESTAMP '{text}'", "TIMESTAMPTZ '{text}+00:00'"
_AT_OFFSET = "({0} AT TIME ZONE 'UTC') + INTERVAL '{seconds} seconds'"
_SPELT = "'^{start}[{rest}]*$'"

_SQLITE = Dialect(
    "sqlite",
    number="CAST({0} AS REAL)",
    boolean="CAST({0} AS REAL)",
    text="CAST({0} AS TEXT) COLLATE BINARY",
    times=sql_times.SQLITE,
    time_cuts=("'{text}'", "'{text}'"),
    in_zone=None,
    at_offset="datetime(substr({0}, 1, 19), '{seconds} seconds')",
    spelt="{0} GLOB '{start}*' AND {0} NOT GLOB '{start}*[^{rest}]*'",
    hour="CAST(substr({0}, 12, 2) AS INTEGER)",
    weekday="((strftime('%w', substr({0}, 1, 10)) + 6) % 7 + 1)",
    month="CAST(substr({0}, 6, 2) AS INTEGER)",
    whole="CAST({0} AS NUMERIC)",
    max_whole=2**63 - 1,
    double="REAL",
    infinity="{sign}9e999",
    float_format=".18g",  # SQLite misreads some shortest decimals by one bit
    is_number="typeof({0}) IN ('integer', 'real')",
    # A subquery would be flattened into each use. json_each yields a row for each element.
    bind="{rows},\njson_each(json_array({value})) AS {spare}",
    bound="{spare}.value",
    fold_case=_fold_ascii,
    max_columns=2000,
    max_length=1_000_000_000,
)
_DUCKDB = Dialect(
    "duckdb",
    number=_NOT_NAN,
    boolean=_NOT_NAN,
    text='CAST({0} AS TEXT) COLLATE "binary"',
    times=sql_times.DUCKDB,
    time_cuts=_TIMESTAMPS,
    in_zone="{0} AT TIME ZONE '{zone}'",
    at_offset=_AT_OFFSET,
    spelt="{0} SIMILAR TO " + _SPELT,
    duration=("epoch_us({0})", "{microseconds}"),
    is_number="regexp_matches(typeof({0}), '^(U?[A-Z]*INT(EGER)?|FLOAT|DOUBLE|DECIMAL.*)$')",
    own_columns="t.* EXCLUDE ({spares})",
    fold_case=_fold_ascii,
)
_POSTGRES = Dialect(
    "postgres",
    number="NULLIF(CAST({0} AS FLOAT8), 'NaN')",
    boolean="CAST({0} AS INTEGER)",
    text='CAST({0} AS TEXT) COLLATE "C"',
    times=sql_times.POSTGRES,
    time_cuts=_TIMESTAMPS,
    # Without the colon, a zone such as CET is taken for an abbreviation, which has no summer time.
    in_zone="{0} AT TIME ZONE ':{zone}'",
    at_offset=_AT_OFFSET,
    spelt="{0} ~ " + _SPELT,
    whole="CAST({0} AS NUMERIC)",
    duration=("EXTRACT(EPOCH FROM {0}) * 1000000", "{microseconds}"),
    double="FLOAT8",
    infinity="CAST('{sign}Infinity' AS FLOAT8)",
    is_number="CAST(pg_typeof({0}) AS TEXT) ~ '^(smallint|integer|bigint|real|double|numeric)'",
    # OFFSET keeps the planner from copying the value into each use.
    bind="{rows}\nCROSS JOIN LATERAL (SELECT {value} AS v OFFSET 0) AS {spare}",
    bound="{spare}.v",
    fold_case=str,
    max_name=63,
    max_columns=1664,
)
_MYSQL = Dialect(
    "mysql",
    number="CAST({0} AS DOUBLE)",
    boolean="{0}",
    text="CAST(CONVERT({0} USING utf8mb4) AS BINARY)",
    times=sql_times.MYSQL,
    time_cuts=(_TIMESTAMPS[0], _TIMESTAMPS[0]),
    in_zone=None,  # CONVERT_TZ gives NULL unless the server's optional tables of zones are loaded
    at_offset="{0} + INTERVAL {seconds} SECOND",
    spelt="CAST({0} AS CHAR) REGEXP " + _SPELT,
    weekday="(WEEKDAY({0}) + 1)",
    infinity=f"{{sign}}{sys.float_info.max!r}",  # MySQL cannot hold infinity
    is_number="COERCIBILITY({0}) = 5",
    bind=(
        "{rows},\nJSON_TABLE(JSON_ARRAY({value}), '$[*]' COLUMNS (v {type} PATH '$')) AS {spare}"
    ),
    bound="{spare}.v",
    not_in_names=re.compile(r"[^\x01-\uffff]|\s\Z"),
    max_name=64,
    max_columns=4096,
)
# A cast would go by the session's zone.
_SPARK_UTC = "TIMESTAMP_NTZ '1970-01-01 00:00:00' + make_dt_interval(0, 0, 0, unix_seconds({0}))"
_SPARK = Dialect(
    "spark",
    number=_NOT_NAN,
    boolean=_NOT_NAN,
    text="CAST({0} AS STRING)",
    times=sql_times.unless_empty(
        "CAST({0} AS STRING)", "CAST({0} AS TIMESTAMP_NTZ)", "CAST({0} AS TIMESTAMP)"
    ),
    time_cuts=("TIMESTAMP_NTZ '{text}'", "TIMESTAMP '{text}+00:00'"),
    in_zone=f"convert_timezone('UTC', '{{zone}}', {_SPARK_UTC})",
    at_offset=f"{_SPARK_UTC} + make_dt_interval(0, 0, 0, {{seconds}})",
    spelt="{0} RLIKE " + _SPELT,
    weekday="EXTRACT(DAYOFWEEK_ISO FROM {0})",
    duration=("{0}", "INTERVAL '{microseconds} microseconds'"),
    is_number="typeof({0}) RLIKE '^(tinyint|smallint|int$|bigint|float|double|decimal)'",
    bind="{rows}\nLATERAL VIEW explode(array({value})) {spare} AS v",
    bound="{spare}.v",
    not_in_names=re.compile(r"\0|\$(?=\{)"),
    unquotable=re.compile(r"\0|\$\{"),  # Spark substitutes variables before it parses
)
_BIGQUERY = Dialect(
    "bigquery",
    number="IF(IS_NAN(CAST({0} AS FLOAT64)), NULL, CAST({0} AS FLOAT64))",
    boolean="CAST({0} AS INT64)",
    text="COLLATE(CAST({0} AS STRING), '')",
    times=sql_times.unless_empty(
        "CAST({0} AS STRING)", "CAST({0} AS DATETIME)", "CAST({0} AS TIMESTAMP)"
    ),
    time_cuts=("DATETIME '{text}'", "TIMESTAMP '{text}+00:00'"),
    in_zone="DATETIME({0}, '{zone}')",
    at_offset="DATETIME_ADD(DATETIME({0}, 'UTC'), INTERVAL {seconds} SECOND)",
    spelt=f"REGEXP_CONTAINS({{0}}, {_SPELT})",
    weekday="(MOD(EXTRACT(DAYOFWEEK FROM {0}) + 5, 7) + 1)",
    duration=("{0}", "INTERVAL {microseconds} MICROSECOND"),
    whole="CAST({0} AS BIGNUMERIC)",
    max_whole=2**63 - 1,
    double="FLOAT64",
    infinity="CAST('{sign}inf' AS FLOAT64)",
    own_columns="t.* EXCEPT ({spares})",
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
    times=sql_times.unless_empty(
        "CAST({0} AS VARCHAR)", "CAST({0} AS TIMESTAMP_NTZ)", "CAST({0} AS TIMESTAMP_TZ)"
    ),
    time_cuts=("CAST('{text}' AS TIMESTAMP_NTZ)", "CAST('{text} +00:00' AS TIMESTAMP_TZ)"),
    in_zone="CONVERT_TIMEZONE('{zone}', {0})",
    at_offset="DATEADD(SECOND, {seconds}, CONVERT_TIMEZONE('UTC', {0}))",
    spelt="COLLATE({0}, '') RLIKE " + _SPELT,
    weekday="DAYOFWEEKISO({0})",
    own_columns="t.* EXCLUDE ({spares})",
    fold_case=str,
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
