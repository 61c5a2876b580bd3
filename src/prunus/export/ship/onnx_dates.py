"""The hour, weekday and month of a time in ONNX operators, as ``_engine/prepare/clocks`` has them.

ONNX knows no time zones, so the file holds the zone's changes of clocks.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from prunus.export.ship.onnx_graph import Graph
from prunus.tree.schema import Column
from prunus.tree.wording import DAY
from prunus.tree.zones import FIRST_YEAR, YEAR, fixed_offset, offset_table

_DAYS_IN_400_YEARS, _DAYS_IN_4_YEARS, _DAYS_BEFORE_1970 = 146_097, 1461, 719_468
# From 2100 every zone follows a rule, which comes round with the calendar after 400 years.
_YEAR_OF_RULES, _END_OF_TABLE = 130, 531


@dataclass(frozen=True)
class _Doubles:
    """A value in a graph, with Python's arithmetic. NaN stays NaN."""

    graph: Graph
    name: str

    def _with(self, operator: str, other: _Doubles | float) -> _Doubles:
        name = other.name if isinstance(other, _Doubles) else self.graph.constant(float(other))
        return _Doubles(self.graph, self.graph.add(operator, self.name, name))

    def __add__(self, other: _Doubles | float) -> _Doubles:
        return self._with("Add", other)

    def __mul__(self, other: float) -> _Doubles:
        return self._with("Mul", other)

    def __floordiv__(self, other: float) -> _Doubles:
        return _Doubles(self.graph, self.graph.add("Floor", self._with("Div", other).name))

    def __mod__(self, other: float) -> _Doubles:
        return self + self // other * -other


def part_codes(graph: Graph, part: Column) -> str:
    """The level codes of a part of the input of its name. A missing value's comes after them."""
    times = _Doubles(graph, part.name)
    hours = (times + _offsets(times, part.time_zone)) // (DAY / 24)
    if part.part == "hour":
        codes = hours % 24
    elif part.part == "weekday":
        codes = (hours // 24 + 3) % 7
    else:
        of_century = ((hours // 24 + _DAYS_BEFORE_1970) * 4 + 3) % _DAYS_IN_400_YEARS // 4
        of_year = (of_century * 4 + 3) % _DAYS_IN_4_YEARS // 4
        codes = ((of_year * 5 + 2) // 153 + 2) % 12
    missing = graph.constant(float(len(part.levels)))
    return graph.add("Where", graph.add("IsNaN", codes.name), missing, codes.name)


def _offsets(times: _Doubles, zone: str | None) -> _Doubles | float:
    """How far the zone is ahead of UTC at each time, by a binary search of its changes."""
    if (seconds := fixed_offset(zone)) is not None:
        return seconds * 1e6
    graph = times.graph
    starts, offsets = offset_table(zone, range(FIRST_YEAR, _END_OF_TABLE))
    cycle = float(_DAYS_IN_400_YEARS * DAY)
    cycles = ((times + -_YEAR_OF_RULES * YEAR) // cycle)._with("Max", 0)
    times += cycles * -cycle
    n_steps = len(starts).bit_length()
    padded = graph.constant(np.pad(starts, (0, 2**n_steps - len(starts)), constant_values=np.nan))
    at = graph.constant(np.int64(0))
    for step in reversed(range(n_steps)):
        further = graph.add("Add", at, graph.constant(np.int64(2**step)))
        has_begun = graph.add("LessOrEqual", graph.add("Gather", padded, further), times.name)
        at = graph.add("Where", has_begun, further, at)
    return _Doubles(graph, graph.add("Gather", graph.constant(offsets), at))
