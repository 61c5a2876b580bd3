"""Which parts of a date a split may use, and their values."""

from __future__ import annotations

import numpy as np

from prunus._data.raw import Array, factorize_numbers
from prunus._engine.prepare.clocks import part_codes
from prunus.tree.schema import MISSING, PART_LEVELS, Column, Part
from prunus.tree.zones import local_hours


def read_part(part: Column, whole: Column, times: Array) -> Array:
    """The level codes of a ``part`` of the column ``whole``, whose values are ``times``."""
    assert part.part
    if not whole.is_time:  # an unused column may have been learnt afresh
        return np.full(len(times), MISSING, np.int8)
    return part_codes(local_hours(times, part.time_zone), part.part)


def distinct_hours(column: Column, times: Array) -> Array:
    """The local hours since 1970 in which some time falls, rising."""
    hours = local_hours(times, column.time_zone)
    hours = hours[~np.isnan(hours)].astype(np.int64)
    return factorize_numbers(hours)[0] if len(hours) else hours


def repeating_parts(column: Column, hours: Array) -> list[Part]:
    """The parts of which two values or more come round again, among some ``distinct_hours``.

    Otherwise a split on the part is one on single stretches of time, and says nothing of the next.
    """
    days = _distinct(hours // 24)
    units: dict[Part, Array] = {"hour": hours, "weekday": days, "month": _distinct(_months(days))}
    # The first or the last day of a month stands for the month, and its weekday means nothing.
    if any((_months(days) != _months(days + step)).all() for step in (-1, 1)):
        del units["weekday"]
    return [
        part
        for part, counted in units.items()
        if part in column.possible_parts
        and np.count_nonzero(np.bincount(counted % len(PART_LEVELS[part])) > 1) > 1
    ]


def _months(days: Array) -> Array:
    return days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)


def _distinct(rising: Array) -> Array:
    return np.append(rising[:1], rising[1:][rising[1:] != rising[:-1]])
