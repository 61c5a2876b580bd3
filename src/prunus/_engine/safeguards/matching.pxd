from libc.stdint cimport uint16_t, uint32_t, uint64_t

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
    cdef void count_codes(
        self, Py_ssize_t field, const uint16_t* codes, Py_ssize_t count
    ) noexcept nogil
    cdef void clear_counts(self, Py_ssize_t field) noexcept nogil


cdef inline uint64_t salt_of(uint64_t field) noexcept nogil:
    cdef uint64_t salt = (field + 1) * GOLDEN
    salt = (salt ^ salt >> 30) * 0xBF58476D1CE4E5B9ULL
    return salt ^ salt >> 27 | 1
