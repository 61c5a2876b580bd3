# Looks up the values of sorted entries, none of which is missing. The common types get own loops.

from libc.stdint cimport int64_t, uint32_t

from prunus._engine.core.source cimport FLOAT32, FLOAT64, INT64, Source, stored, value_at


cdef inline void _gather(
    const stored* first, Py_ssize_t stride, const uint32_t* index, const uint32_t* entries,
    Py_ssize_t count, double* out,
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = <double>(<const stored*>(<const char*>first + index[entries[i] >> 2] * stride))[0]


cdef inline void read_entries(
    const Source* source, const uint32_t* index, const uint32_t* entries, Py_ssize_t count,
    double* out,
) noexcept nogil:
    """The values of some entries, whose positions `index` turns into rows."""
    cdef Py_ssize_t i
    if source.storage == FLOAT64:
        _gather(<const double*>source.data, source.stride, index, entries, count, out)
    elif source.storage == FLOAT32:
        _gather(<const float*>source.data, source.stride, index, entries, count, out)
    elif source.storage == INT64:
        _gather(<const int64_t*>source.data, source.stride, index, entries, count, out)
    else:
        for i in range(count):
            out[i] = value_at(source, index[entries[i] >> 2])


cdef inline double entry_value(
    const Source* source, const uint32_t* index, uint32_t entry
) noexcept nogil:
    cdef double value
    if source.storage == FLOAT64:  # short enough for the compiler to copy into each caller
        return (<const double*>(source.data + index[entry >> 2] * source.stride))[0]
    read_entries(source, index, &entry, 1, &value)
    return value
