from prunus._engine.core.structs cimport Meaning

cdef double choose_cut(double low, double high, Meaning meaning) noexcept nogil
