# A column of the caller's data, read in place whatever its type and stride.

from libc.math cimport NAN
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t


cdef enum Storage:
    FLOAT64
    FLOAT32
    INT64
    INT32
    INT16
    INT8
    UINT8
    SPARSE  # float64 values, of the rows that are not zero


cdef struct Source:
    const char* data
    Py_ssize_t stride
    Storage storage
    bint negative_is_missing  # the codes of an ordered column
    const int32_t* stored_rows  # of a sparse column's values, rising
    int32_t n_stored, n_absent


cdef class Sources:
    cdef Source* columns
    cdef readonly Py_ssize_t n_rows, n_columns
    cdef list arrays  # keeps `columns` alive

    cdef int describe(self, Source* source, object array) except -1
    cdef int describe_sparse(self, matrix, features) except -1


ctypedef fused stored:
    double
    float
    int64_t
    int32_t
    int16_t
    int8_t
    uint8_t


cdef inline void _widen(
    const stored* first, Py_ssize_t stride, const int64_t* rows, Py_ssize_t count, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    if rows:
        for i in range(count):
            out[i] = <double>(<const stored*>(<const char*>first + rows[i] * stride))[0]
    else:
        for i in range(count):
            out[i] = <double>(<const stored*>(<const char*>first + i * stride))[0]


cdef inline void _scatter(
    const Source* source, Py_ssize_t start, Py_ssize_t count, double* out
) noexcept nogil:
    cdef const int32_t* rows = source.stored_rows
    # A row's value lies no later than its own number, and at most `n_absent` places sooner.
    cdef Py_ssize_t at = max(start - source.n_absent, 0), half, i
    cdef Py_ssize_t places = min(start, <Py_ssize_t>source.n_stored) - at + 1
    while places > 1:
        half = places >> 1
        at += half if rows[at + half - 1] < start else 0
        places -= half
    for i in range(count):
        out[i] = 0
    while at < source.n_stored and rows[at] < start + count:
        out[rows[at] - start] = (<const double*>source.data)[at]
        at += 1


cdef inline void read_rows(
    const Source* source, Py_ssize_t start, const int64_t* rows, Py_ssize_t count, double* out
) noexcept nogil:
    """Copy rows out as float64: those that lie `rows` past `start`, or else consecutive ones."""
    cdef const char* first = source.data + start * source.stride
    cdef Py_ssize_t i
    if source.storage == FLOAT64:
        _widen(<const double*>first, source.stride, rows, count, out)
    elif source.storage == FLOAT32:
        _widen(<const float*>first, source.stride, rows, count, out)
    elif source.storage == INT64:
        _widen(<const int64_t*>first, source.stride, rows, count, out)
    elif source.storage == INT32:
        _widen(<const int32_t*>first, source.stride, rows, count, out)
    elif source.storage == INT16:
        _widen(<const int16_t*>first, source.stride, rows, count, out)
    elif source.storage == INT8:
        _widen(<const int8_t*>first, source.stride, rows, count, out)
    elif source.storage == UINT8:
        _widen(<const uint8_t*>first, source.stride, rows, count, out)
    elif rows:
        for i in range(count):
            _scatter(source, start + rows[i], 1, out + i)
    else:
        _scatter(source, start, count, out)
    if source.negative_is_missing:
        for i in range(count):
            out[i] = NAN if out[i] < 0 else out[i]


cdef inline void read_values(
    const Source* source, Py_ssize_t start, Py_ssize_t count, double* out
) noexcept nogil:
    read_rows(source, start, NULL, count, out)


cdef inline double value_at(const Source* source, Py_ssize_t row) noexcept nogil:
    cdef double value
    read_values(source, row, 1, &value)
    return value
