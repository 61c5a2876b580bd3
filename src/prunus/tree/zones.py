"""Time zones, as tables of the moments at which their clocks change."""

from __future__ import annotations

from datetime import UTC, datetime, time, timedelta, tzinfo
from functools import lru_cache
from importlib.resources import files
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from prunus._engine.prepare import clocks
from prunus.tree.nodes import Floats

_EPOCH, _SECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(seconds=1)
_DAY = 86_400
_YEAR = 365 * _DAY
YEAR = _YEAR * 1e6
"""In microseconds. A zone is read in years of 365 days, counted from 1970."""
FIRST_YEAR, _LAST_YEAR = -170, 8033
"""No clock changed before 1800, and Python's dates end in 9999."""


@lru_cache(64)
def find_zone(name: str) -> tzinfo:
    """The zone with an IANA name, or with a fixed offset such as ``+05:30``."""
    if name == "UTC" or name.startswith(("+", "-")):
        return time.fromisoformat("00:00" + name.replace("UTC", "Z")).tzinfo or UTC
    # ZoneInfo would prefer the system's rules, which may be older than those of tzdata.
    if name in files("tzdata").joinpath("zones").read_text().split():
        with files("tzdata").joinpath("zoneinfo", *name.split("/")).open("rb") as file:
            return ZoneInfo.from_file(file, name)
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, OSError):
        raise ValueError(f"The time zone {name!r} is unknown; update tzdata.") from None


@lru_cache(64)
def fixed_offset(name: str | None) -> int | None:
    """The seconds by which a zone is always ahead of UTC; None if its clocks have ever changed."""
    offset = find_zone(name or "UTC").utcoffset(None)
    return None if offset is None else offset // _SECOND


def local_hours(times: Floats, name: str | None) -> Floats:
    """The whole hours since 1970 that the zone's clocks show at some times, or NaN."""
    is_fixed = fixed_offset(name) is not None
    years = () if is_fixed else clocks.periods_of(times, YEAR, FIRST_YEAR, _LAST_YEAR)
    return clocks.local_hours(times, *offset_table(name or "UTC", years or (0,)))


@lru_cache(64)
def offset_table(name: str, years: tuple[int, ...] | range) -> tuple[Floats, Floats]:
    """When each offset from UTC starts in some rising years, and its size, in microseconds."""
    table = np.array([entry for year in years for entry in _offsets_in(name, year)]) * 1e6
    is_change = np.append(True, table[1:, 1] != table[:-1, 1])
    return table[is_change, 0], table[is_change, 1]


@lru_cache(4096)
def _offsets_in(name: str, year: int) -> tuple[tuple[int, int], ...]:
    """zoneinfo does not list its changes, so they are found by bisection. They lie days apart."""
    zone = find_zone(name)

    def offset_at(second: int) -> int:
        return ((_EPOCH + second * _SECOND).astimezone(zone).utcoffset() or 0 * _SECOND) // _SECOND

    start = year * _YEAR
    found = [(start, offset_at(start))]
    for after in range(start + _DAY, start + _YEAR + 1, _DAY):
        before, offset = after - _DAY, offset_at(after)
        if offset != found[-1][1]:
            while after - before > 1:
                middle = (before + after) // 2
                before, after = (before, middle) if offset_at(middle) == offset else (middle, after)
            found.append((after, offset))
    return tuple(found)
