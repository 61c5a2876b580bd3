"""Wall-clock medians and peak memory of a call."""

import re
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

RUNS, SHORTEST = 3, 0.15  # Three runs, or as many as fill this many seconds.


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


def with_peak_memory(call: Callable[[], Any]) -> tuple[int | None, Any]:
    """How far the call raises resident memory, in bytes. Only Linux can reset the high mark."""
    if sys.platform != "linux":
        return None, call()
    Path("/proc/self/clear_refs").write_text("5")
    before = _high_mark()
    value = call()
    return _high_mark() - before, value


def _high_mark() -> int:
    return 1024 * int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1])
