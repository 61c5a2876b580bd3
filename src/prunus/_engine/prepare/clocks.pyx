"""The hour, weekday and month of times.

`times` are microseconds since 1970 and `hours` are whole local hours since 1970. Both are float64,
with NaN if missing. `export/ship/onnx_dates.py` repeats this arithmetic in ONNX operators.
"""

import numpy as np

from libc.math cimport INFINITY, NAN, fabs
from libc.stdint cimport int8_t, int64_t, uint8_t, uint32_t, uint64_t

cdef double HOUR = 3600e6, LARGEST = 2.0**63

cdef enum:
    # From 1 March of the year 0, since a year that starts in March ends with its leap day.
    DAYS_BEFORE_1970 = 719468
    DAYS_IN_400_YEARS = 146097
    DAYS_IN_4_YEARS = 1461
    # Added to the days, so that they are positive. It changes neither weekday nor month.
    SPARE_DAYS = 1000 * DAYS_IN_400_YEARS


cdef inline int64_t rounded_down(double value) noexcept nogil:
    cdef int64_t whole = <int64_t>value
    return whole - (whole > value)


def periods_of(const double[:] times, double length, int first, int last):
    """The periods of some `length` that hold a time, counted from 1970 and kept within limits."""
    occurs = np.zeros(last - first + 1, bool)
    cdef uint8_t[::1] marks = occurs.view(np.uint8)
    cdef Py_ssize_t i
    with nogil:
        for i in range(times.shape[0]):
            if fabs(times[i]) < LARGEST:
                marks[min(max(rounded_down(times[i] / length), first), last) - first] = True
    return tuple([first + i for i in occurs.nonzero()[0].tolist()])


def local_hours(const double[:] times, const double[::1] starts, const double[::1] offsets):
    """Each of the `offsets` from UTC holds from its start. The first holds before that too."""
    if not 0 < starts.shape[0] == offsets.shape[0]:
        raise ValueError("Each offset needs a start.")
    result = np.empty(times.shape[0])
    cdef double[::1] hours = result
    cdef double time
    cdef Py_ssize_t i, at, count, half
    with nogil:
        for i in range(times.shape[0]):
            time, at, count = times[i], 0, starts.shape[0]
            while count > 1:
                half = count >> 1
                at += half * (starts[at + half] <= time)
                count -= half
            time += offsets[at]
            hours[i] = <double>rounded_down(time / HOUR) if fabs(time) < LARGEST else NAN
    return result


def part_codes(const double[::1] hours, str part):
    """The hour, the weekday from Monday or the month from January, as 0, 1, ...; -1 if missing."""
    result = np.empty(hours.shape[0], np.int8)
    cdef int8_t[::1] codes = result
    cdef bint is_hour = part == "hour", is_weekday = part == "weekday"
    cdef uint64_t hour
    cdef Py_ssize_t i
    with nogil:
        for i in range(hours.shape[0]):
            if not fabs(hours[i]) < LARGEST / HOUR + 1:
                codes[i] = -1
                continue
            hour = <int64_t>hours[i] + <int64_t>24 * SPARE_DAYS
            if is_hour:
                codes[i] = hour % 24
            else:  # 1970 began on a Thursday
                codes[i] = (hour // 24 + 3) % 7 if is_weekday else month_of(hour // 24)
    return result


def first_and_last(const double[::1] hours, const int8_t[::1] codes):
    """The earliest and the latest hour of each code that occurs."""
    if hours.shape[0] != codes.shape[0]:
        raise ValueError("Each hour needs a code.")
    cdef double first[256]
    cdef double last[256]
    cdef uint8_t code
    cdef Py_ssize_t i
    with nogil:
        for i in range(256):
            first[i], last[i] = INFINITY, -INFINITY
        for i in range(hours.shape[0]):
            code = <uint8_t>codes[i]
            first[code], last[code] = min(first[code], hours[i]), max(last[code], hours[i])
    return [hour for i in range(128) if first[i] <= last[i] for hour in (first[i], last[i])]


cdef inline int month_of(uint64_t day) noexcept nogil:
    """Counted in quarter days, centuries and years each have one length."""
    cdef uint32_t of_century = (4 * (day + DAYS_BEFORE_1970) + 3) % DAYS_IN_400_YEARS // 4
    cdef uint32_t of_year = (4 * of_century + 3) % DAYS_IN_4_YEARS // 4
    return ((5 * of_year + 2) // 153 + 2) % 12  # from March, five months have 153 days
