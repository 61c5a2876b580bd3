"""Chooses the number that is stored as the cut between two values, so that it prints exactly."""

from libc.math cimport INFINITY, fabs, floor, isnan, log10, nextafter, rint

from prunus._engine.core.structs cimport DAY, INSTANT, RANK, Meaning

cdef double POWERS_OF_TEN[23]  # all that a float64 holds exactly
for _power in range(23):
    POWERS_OF_TEN[_power] = float("1e%d" % _power)

cdef double TIME_STEPS[6]  # in microseconds, from a day down
TIME_STEPS[:] = [86400e6, 3600e6, 60e6, 1e6, 1e3, 1]


cdef double choose_cut(double low, double high, Meaning meaning) noexcept nogil:
    """A round number with low <= cut < high. `high` is NaN if only missing values go right."""
    if isnan(high):
        return INFINITY
    if low == -INFINITY:
        return min(floor(high) - 1, nextafter(high, low)) if high < INFINITY else 0
    cdef double middle = low / 2 + high / 2, slack = high / 4 - low / 4, cut = middle
    cdef int i
    if meaning == RANK:
        cut = floor(middle)
    elif meaning == DAY:
        cut = floor(middle / TIME_STEPS[0]) * TIME_STEPS[0]
    elif meaning == INSTANT:
        for i in range(6):
            cut = rint(middle / TIME_STEPS[i]) * TIME_STEPS[i]
            if fabs(cut - middle) <= slack:
                break
    elif high - low == 1 and low == floor(low):
        cut = low  # across any wider gap, the short decimal is whole too
    elif 0 < slack < INFINITY:
        cut = short_decimal(middle, slack)
    return cut + 0.0 if low <= cut < high else low


cdef double short_decimal(double middle, double slack) noexcept nogil:
    """The number of fewest digits within `slack` of `middle`."""
    cdef int exponent = <int>floor(log10(slack)) + 2
    cdef double cut, power
    while abs(exponent) < 23:
        # One operation on exact operands gives the float that the decimal would be read as.
        power = POWERS_OF_TEN[abs(exponent)]
        cut = rint(middle / power) * power if exponent > 0 else rint(middle * power) / power
        if fabs(cut - middle) <= slack:
            return cut
        exponent -= 1
    return middle
