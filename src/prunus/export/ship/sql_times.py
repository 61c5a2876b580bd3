"""How each database reads a column of times, held as a timestamp or as ISO 8601 text.

In these templates ``{0}`` is the column. They read the text that ``predict`` reads, and give NULL
for any other, which the engines' own casts would guess at. Digits past the microsecond are dropped.
"""

_DATE, _CLOCK = "[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}", "[T ][0-9]{{2}}:[0-9]{{2}}"
_SECONDS = "(:[0-9]{{2}}([.][0-9]+)?)?"
# A bare month is how pandas writes its periods.
_NAIVE = "^[0-9]{{4}}-[0-9]{{2}}(-[0-9]{{2}}" + f"({_CLOCK}{_SECONDS})?)?$"
_ZONED = f"^{_DATE}{_CLOCK}{_SECONDS}" + "(Z|[-+][0-9]{{2}}(:?[0-9]{{2}})?)$"


def _padded(text: str) -> str:
    """A time without an offset, filled out to the microsecond, which sorts in order of time."""
    return f"substr({text} || substr('0000-01-01 00:00:00.000000', length({text}) + 1), 1, 26)"


def _by_type(is_time: str, matches: str) -> tuple[str, str]:
    """For engines that have a type for instants, and whose casts read any offset."""
    text = "CAST({0} AS TEXT)"
    offset = f"ltrim(substr({text}, 17), ':.0123456789')"
    local = f"substr({text}, 1, length({text}) - length({offset}))"
    naive, zoned = (
        f"CASE WHEN {is_time} THEN CAST({{0}} AS {name})\n"
        f"  WHEN {text} {matches} '{pattern}'\n  THEN CAST({whole} AS {name}) END"
        for name, pattern, whole in (
            ("TIMESTAMP", _NAIVE, _padded(text)),
            ("TIMESTAMPTZ", _ZONED, f"{_padded(local)} || {offset}"),
        )
    )
    return naive, zoned


def _in_sqlite() -> tuple[str, str]:
    """As text in UTC, since SQLite has no type for times, and its functions round them."""
    offset = "ltrim(substr({0}, 17), ':.0123456789')"
    digits = f"replace(replace({offset}, 'Z', '+00'), ':', '')"
    local = _padded(f"substr({{0}}, 1, length({{0}}) - length({offset}))")
    whole = _padded("replace({0}, 'T', ' ')")
    # Adding no days turns 30 February into March.
    naive = (
        "CASE WHEN (length({0}) IN (7, 10, 16) OR length({0}) >= 19)"
        " AND substr({0}, 21) NOT GLOB '*[^0-9]*'\n"
        f"  AND {whole}\n  GLOB datetime(substr({whole}, 1, 19), '+0 days') || '.*'\n"
        f"  THEN {whole} END"
    )
    zoned = (
        f"CASE WHEN length({digits}) IN (3, 5) AND {offset} GLOB '[-+Z]*'\n"
        f"  THEN datetime(substr({local}, 1, 19)\n"
        f"  || substr({digits}, 1, 3) || ':' || substr({digits} || '00', 4, 2))\n"
        f"  || substr({local}, 20) END"
    )
    return naive, zoned


def _in_mysql() -> tuple[str, str]:
    """As a DATETIME in UTC. A cast would drop some offsets, and convert by others."""
    text = "CAST({0} AS CHAR)"
    is_naive, is_zoned = (f"{text} REGEXP '(?-i){pattern}'" for pattern in (_NAIVE, _ZONED))
    day = f"IF(CHAR_LENGTH({text}) = 7, CONCAT({text}, '-01'), LEFT({text}, 26))"
    local = f"LEFT(REGEXP_SUBSTR({text}, '^.{{{{16}}}}[:.0-9]*'), 26)"
    offset = f"REPLACE(REGEXP_SUBSTR({text}, '[-+][:0-9]+$'), ':', '')"
    digits = f"CAST(RPAD(COALESCE(NULLIF({offset}, ''), '+'), 5, '0') AS SIGNED)"
    naive = f"CASE WHEN {is_naive}\n  THEN CAST({day} AS DATETIME(6)) END"
    zoned = (
        f"CASE WHEN {is_zoned}\n  THEN CAST({local} AS DATETIME(6))\n"
        f"  - INTERVAL ({digits} DIV 100 * 60\n  + {digits} MOD 100) MINUTE\n"
        f"  WHEN CHARSET({{0}}) = 'binary' AND {is_naive}\n"
        "  THEN TIMESTAMP '1970-01-01 00:00:00'"
        " + INTERVAL (UNIX_TIMESTAMP({0}) * 1000000) MICROSECOND END"
    )
    return naive, zoned


def unless_empty(text: str, naive: str, zoned: str) -> tuple[str, str]:
    """Leaves the reading to the engine's own casts, which fail on empty ``text``."""
    return f"CASE WHEN {text} <> '' THEN {naive} END", f"CASE WHEN {text} <> '' THEN {zoned} END"


SQLITE, MYSQL = _in_sqlite(), _in_mysql()
# A cast of TIMESTAMP_NS would round the nanoseconds, so that type is read by its text.
DUCKDB = _by_type("regexp_matches(typeof({0}), '^(DATE|TIMESTAMP( .*)?)$')", "SIMILAR TO")
POSTGRES = _by_type("pg_typeof({0}) IN ('date', 'timestamp', 'timestamptz')", "~")
