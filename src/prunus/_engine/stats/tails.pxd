cpdef double log_chi2_tail(double x, double df) noexcept nogil
cpdef double log_f_tail(double f, double df) noexcept nogil
cdef double log_gamma_kernel(double a, double x) noexcept nogil
