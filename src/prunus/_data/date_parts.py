"""Which parts of a date a split may use, and their values."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from prunus._data.raw import Array
from prunus._engine.prepare.clocks import first_and_last, part_codes
from prunus.tree.schema import PART_LEVELS, Column, DatePart
from prunus.tree.zones import local_hours


def read_parts(column: Column, times: Array, parts: Iterable[DatePart]) -> list[Array]:
    """The level codes of some parts of a column."""
    if not column.is_time:  # an unused column may have been learnt afresh
        times = np.full(len(times), np.nan)
    hours = local_hours(times, column.time_zone)
    return [part_codes(hours, part) for part in parts]


def survey_parts(column: Column, times: Array) -> tuple[dict[DatePart, Array], Array]:
    """The codes of each possible part, and the first and last local hour of each of their levels.

    Those few hours tell which parts repeat, also when they are joined with those of other rows.
    """
    hours = local_hours(times, column.time_zone)
    codes = {part: part_codes(hours, part) for part in column.possible_parts}
    ends = [hour for own in codes.values() for hour in first_and_last(hours, own)]
    return codes, np.array(ends, np.int64)


def repeating_parts(column: Column, hours: Array) -> list[DatePart]:
    """The parts of which two values or more come round again, in the hours of ``survey_parts``.

    Otherwise a split on the part is one on single stretches of time, and says nothing of the next.
    """
    days = hours // 24
    before, months, after = (days + np.array([[-1], [0], [1]])).view("M8[D]").astype("M8[M]")
    units: dict[DatePart, Array] = {"hour": hours, "weekday": days, "month": months.view(np.int64)}
    # The first or the last day of a month stands for the month, and its weekday means nothing.
    if (months != before).all() or (months != after).all():
        del units["weekday"]
    return [
        part
        for part in column.possible_parts
        if part in units and _count_repeating(units[part], len(PART_LEVELS[part])) > 1
    ]


def _count_repeating(units: Array, cycle: int) -> int:
    turns = Counter(unit % cycle for unit in set(units.tolist()))
    return sum(count > 1 for count in turns.values())
