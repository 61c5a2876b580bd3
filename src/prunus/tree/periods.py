"""Months, quarters and ISO weeks as text. Each stands for the midnight at which it starts."""

import re
from datetime import date
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Period = Literal["month", "quarter", "week"]

# Codes such as 1234-05 are no months, so the years are limited.
PERIOD = re.compile(
    r"(1[6-9]\d\d|2[0-2]\d\d)(?:-(?P<month>\d\d)|[- ]?Q(?P<quarter>\d)|[- ]?W(?P<week>\d\d))",
    re.ASCII,
)
_PYTHON_DAYS = np.datetime64(date.min), np.datetime64(date.max)
_MONDAY = np.datetime64("1970-01-05")


def as_period(label: Any) -> tuple[str, date] | None:
    """The kind of period that a label spells, and its first day; or None."""
    match = PERIOD.fullmatch(label) if isinstance(label, str) else None
    if not (match and match.lastgroup):
        return None
    period, year, number = match.lastgroup, int(match[1]), int(match[match.lastgroup])
    try:
        if period == "week":
            return period, date.fromisocalendar(year, number, 1)
        return period, date(year, number if period == "month" else 3 * number - 2, 1)
    except ValueError:
        return None


def period_starts(times: NDArray[Any], period: Period, later: int = 0) -> NDArray[Any]:
    """The start of the period of each datetime64, or of the one that is so many ``later``."""
    origin = _MONDAY if period == "week" else np.datetime64("1970-01")
    step = np.timedelta64(7, "D") if period == "week" else np.timedelta64(1, "M")
    step *= 3 if period == "quarter" else 1
    times = times.astype(origin.dtype)
    with np.errstate(invalid="ignore"):  # NaT
        starts: NDArray[Any] = times - (times - origin) % step + later * step
    return starts


def period_text(microseconds: int, period: Period, later: int = 0) -> str:
    """The period that holds a time, or the one that is so many ``later``."""
    start = period_starts(np.array([microseconds], "datetime64[us]"), period, later)[0]
    day = np.clip(start.astype("datetime64[D]"), *_PYTHON_DAYS).item()
    if period == "week":
        return "{:04}-W{:02}".format(*day.isocalendar())
    return f"{day.year:04}-" + (
        f"{day.month:02}" if period == "month" else f"Q{day.month // 3 + 1}"
    )
