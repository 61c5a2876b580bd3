# The sizes of spans. Where columns are sparse, they are far below the number of rows.

from prunus._engine.core.structs cimport Span


cdef inline Py_ssize_t span_size(const Span* span) noexcept nogil:
    return span.below + span.above + span.missing


cdef inline Py_ssize_t count_entries(const Span* spans, Py_ssize_t n_sorted) noexcept nogil:
    cdef Py_ssize_t slot, total = 0
    for slot in range(n_sorted):
        total += span_size(&spans[slot])
    return total
