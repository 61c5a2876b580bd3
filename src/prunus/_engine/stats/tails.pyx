"""Logarithms of upper tail probabilities, finite however far out the statistic lies."""

from libc.math cimport INFINITY, M_PI, erfc, exp, fabs, lgamma, log, log1p, sqrt

cdef double PRECISION = 1e-15
cdef double TINY = 1e-300
cdef int MAX_TERMS = 1000000
cdef int FEW_DEGREES = 60  # of freedom, up to which the finite sum is the quickest way


cdef struct Fraction:  # a continued fraction, evaluated by Lentz's method
    double value, numerators, denominators


cdef inline bint converges(Fraction* f, double numerator, double denominator) noexcept nogil:
    """Take in the next pair of terms."""
    f.denominators = denominator + numerator * f.denominators
    f.numerators = denominator + numerator / f.numerators
    f.denominators = 1 / (f.denominators if f.denominators != 0 else TINY)
    if f.numerators == 0:
        f.numerators = TINY
    f.value *= f.numerators * f.denominators
    return fabs(f.numerators * f.denominators - 1) < PRECISION


cdef double log_gamma_kernel(double a, double x) noexcept nogil:
    """log(x^a e^-x / Gamma(a))."""
    return a * log(x) - x - (0.5 * log(M_PI) if a == 0.5 else lgamma(a))


cdef inline double log_whole_chi2_tail(double half, int df) noexcept nogil:
    """Each two degrees of freedom add one term to the tail of one, or of none."""
    cdef double part = 2 * sqrt(half / M_PI) if df % 2 else 1, total = 0, a = 1 + df % 2 / 2.0
    cdef int _term
    for _term in range(df // 2):
        total += part
        part, a = part * (half / a), a + 1
    return log(erfc(sqrt(half)) + total * exp(-half)) if df % 2 else log(total) - half


cpdef double log_chi2_tail(double x, double df) noexcept nogil:
    """log P(X > x) for a chi-square variable."""
    cdef double a = df / 2, half = x / 2, part, total
    cdef int i
    if not x > 0:
        return 0
    if df == 1 and x < 1200:
        return log(erfc(sqrt(half)))
    if df == 2 or x == INFINITY:
        return -half
    if df <= FEW_DEGREES and df == <int>df and df < x < 1200:
        return log_whole_chi2_tail(half, <int>df)
    if half < a + 1:
        part = total = 1 / a
        for i in range(1, MAX_TERMS):
            part *= half / (a + i)
            total += part
            if part < total * PRECISION:
                break
        return log1p(-total * exp(log_gamma_kernel(a, half)))
    cdef Fraction fraction = Fraction(half + 1 - a, half + 1 - a, 0)
    for i in range(1, MAX_TERMS):
        if converges(&fraction, i * (a - i), half + 1 - a + 2 * i):
            break
    return log_gamma_kernel(a, half) - log(fraction.value)


cdef double beta_fraction(double a, double b, double x) noexcept nogil:
    cdef Fraction fraction = Fraction(1, 1, 0)
    cdef double m = 0
    while m < MAX_TERMS:
        converges(&fraction, -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)), 1)
        m += 1
        if converges(&fraction, m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m)), 1):
            break
    return a * fraction.value


cdef double log_gamma_half_step(double a) noexcept nogil:
    """log(Gamma(a + 1/2) / Gamma(a)), without the cancellation that large `a` brings."""
    if a < 100:
        return lgamma(a + 0.5) - lgamma(a)
    return 0.5 * log(a) - (1 - (1 / 24.0 - 1 / (80 * a * a)) / (a * a)) / (8 * a)


cpdef double log_f_tail(double f, double df) noexcept nogil:
    """log P(F > f) with 1 and `df` degrees of freedom."""
    if not (f > 0 and df > 0):
        return 0
    if f == INFINITY:
        return -INFINITY
    cdef double a = df / 2, explained = f / (df + f)
    cdef double front = -a * log1p(f / df) + 0.5 * log(explained / M_PI) + log_gamma_half_step(a)
    if explained > 1.5 / (a + 2.5):
        return front - log(beta_fraction(a, 0.5, df / (df + f)))
    return log1p(-exp(front) / beta_fraction(0.5, a, explained))
