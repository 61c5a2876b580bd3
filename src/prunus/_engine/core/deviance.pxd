# The Tweedie family of deviances, in which the variance is proportional to mean ** power.

from libc.math cimport fabs, log, pow, sqrt


cdef inline double unit_deviance(double ratio, double power) noexcept nogil:
    """The deviance of `ratio` from a mean of 1. From a mean m, multiply by m ** (2 - power)."""
    cdef double u = ratio - 1, root
    if fabs(u) < 0.003:  # the formulas below cancel here, and their series is good to 1e-10
        return u * u * (1 - power * u / 3 * (1 - (power + 1) * u / 4 * (1 - (power + 2) * u / 5)))
    if power == 1:
        return 2 * (ratio * log(ratio) - u) if ratio > 0 else 2
    if power == 2:
        return 2 * (u - log(ratio))
    if power == 1.5:
        root = sqrt(ratio) - 1
        return 4 * root * root
    return 2 * ((pow(ratio, 2 - power) - 1) / (2 - power) - u) / (1 - power)
