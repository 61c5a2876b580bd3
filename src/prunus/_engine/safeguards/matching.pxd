from libc.stdint cimport int64_t, uint16_t, uint32_t, uint64_t

from prunus._engine.core.memory cimport Arena


cdef enum:
    FIELDS = 40  # at most
    RAREST = 3  # values that are evidence enough by themselves
    TILE = 1024


cdef extern from *:
    const uint64_t GOLDEN "0x9E3779B97F4A7C15ULL"


cdef class Matcher:
    cdef const uint16_t* codes[FIELDS]
    cdef Py_ssize_t n_codes[FIELDS]
    cdef Py_ssize_t n_fields, n_rows, n_columns
    cdef uint32_t* counts  # room for those of any one field; all zero between uses
    cdef Arena arena

    cdef void hash_rows(
        self, uint64_t shared, Py_ssize_t start, Py_ssize_t count, uint64_t* keys
    ) noexcept nogil
    cdef void count_all(self, Py_ssize_t field) noexcept nogil
    cdef Py_ssize_t count_some(self, Py_ssize_t field, const int64_t[::1] rows) noexcept nogil
    cdef void clear_counts(self, Py_ssize_t field) noexcept nogil
