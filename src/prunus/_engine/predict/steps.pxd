# The one formula for an estimate. Bounds on estimates hold to the last bit only if they share it.


cdef inline double stepped(
    double parent_estimate, double parent_value, double value, double kept
) noexcept nogil:
    if kept == 1 and parent_estimate == parent_value:
        return value
    return parent_estimate + kept * (value - parent_value)
