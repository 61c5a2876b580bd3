"""Wall-clock medians and peak memory of a call."""

import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

RUNS, SHORTEST = 3, 0.15  # Three runs, or as many as fill this many seconds.
TURNS, TURN, LONGEST = 7, 0.03, 1.2  # No turn starts after LONGEST seconds of earlier ones.


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = perf_counter()
    value = call()
    return perf_counter() - start, value


def median_time(
    call: Callable[[], Any], warmed: bool = False, longest: float = 0.5
) -> dict[str, float]:
    """The median seconds and the count of runs, of which none starts after ``longest`` seconds.

    The first call ever made only warms up.
    """
    if not warmed:
        call()
    times, spent = [], 0.0
    while spent < (longest if len(times) < RUNS else SHORTEST):
        times.append(timed(call)[0])
        spent += times[-1]
    return {"seconds": median(times), "runs": len(times)}


def one_turn(call: Callable[[], Any]) -> float:
    """The median seconds of one run, or of as many as fill a turn."""
    times = [timed(call)[0]]
    while sum(times) < TURN:
        times.append(timed(call)[0])
    return median(times)


def in_turns(turns: Sequence[Callable[[], float]]) -> list[float]:
    """The median of each one's turns. They alternate, so that a busy spell slows all alike."""
    times = [[] for _ in turns]
    for _ in range(TURNS):
        for turn, own in zip(turns, times, strict=True):
            if sum(own) < LONGEST:
                own.append(turn())
    return [median(own) for own in times]


def with_peak_memory(call: Callable[[], Any]) -> tuple[int | None, Any]:
    """How far the call raises resident memory, in bytes. Only Linux can reset the high mark.

    The pages of library code that the call runs for the first time are not counted.
    """
    if sys.platform != "linux":
        return None, call()
    Path("/proc/self/clear_refs").write_text("5")
    before = status_bytes("VmHWM") - status_bytes("RssFile")
    value = call()
    return max(status_bytes("VmHWM") - status_bytes("RssFile") - before, 0), value


def status_bytes(field: str) -> int:
    """One of the figures that Linux keeps of this process's memory."""
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])
