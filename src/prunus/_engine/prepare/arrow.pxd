# The Arrow C data interface, through which pandas, Polars and Arrow all export their buffers.

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int64_t, uint8_t


cdef struct ArrowSchema:
    const char* format
    const char* name
    const char* metadata
    int64_t flags, n_children
    void* children
    void* dictionary
    void (*release)(ArrowSchema*) noexcept
    void* private_data


cdef struct ArrowArray:
    int64_t length, null_count, offset, n_buffers, n_children
    const char** buffers
    void* children
    void* dictionary
    void (*release)(ArrowArray*) noexcept
    void* private_data


cdef struct ArrowArrayStream:
    int (*get_schema)(ArrowArrayStream*, ArrowSchema*) noexcept
    int (*get_next)(ArrowArrayStream*, ArrowArray*) noexcept


cdef inline ArrowArrayStream* stream_in(capsule) except NULL:
    return <ArrowArrayStream*>PyCapsule_GetPointer(capsule, "arrow_array_stream")


cdef inline char layout_of(capsule) except 0:
    """The first letter of the type's format."""
    cdef ArrowArrayStream* stream = stream_in(capsule)
    cdef ArrowSchema schema
    if stream.get_schema(stream, &schema):
        raise ValueError("The column's Arrow type cannot be read.")
    cdef char layout = schema.format[0]
    schema.release(&schema)
    return layout


cdef inline int next_chunk(capsule, Py_ssize_t most_rows, ArrowArray* chunk) except -1:
    """The caller must release it."""
    cdef ArrowArrayStream* stream = stream_in(capsule)
    if stream.get_next(stream, chunk) or not chunk.release:
        raise ValueError("The column's Arrow data cannot be read.")
    chunk.length = min(chunk.length, most_rows)
    return 0


cdef inline const uint8_t* validity(const ArrowArray* chunk) noexcept nogil:
    """A bit for each row that has a value; NULL if all have."""
    return <const uint8_t*>chunk.buffers[0] if chunk.null_count else NULL


cdef inline bint is_valid(const uint8_t* valid, int64_t row) noexcept nogil:
    return (valid[row >> 3] >> (row & 7)) & 1
