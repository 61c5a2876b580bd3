from libc.stdint cimport uint8_t, uint32_t

from prunus._engine.core.structs cimport Column, Columns, Node, Rows, Split

cdef Py_ssize_t move_indices(
    uint32_t* index, const uint8_t* sides, Py_ssize_t count, uint32_t* spare
) noexcept nogil
cdef void move_rows(const Node* node, const uint8_t* sides, void* spare) noexcept nogil
cdef void copy_rows(const Rows* rows, Py_ssize_t count, const Rows* copy) noexcept nogil
cdef void copy_node(
    const Node* node, int n_sorted, const Rows* rows, uint32_t* entries, Node* copy
) noexcept nogil
cdef Rows rows_from(const Rows* rows, Py_ssize_t start) noexcept nogil
cdef int split_direction(
    const Columns* columns, const Node* node, const Split* split
) noexcept nogil
cdef double cut_of(const Column* column, const Node* node, const Split* split) noexcept nogil
