from libc.stdint cimport uint8_t

from prunus._engine.core.structs cimport Columns, Node, Split

cdef void mark_sides(
    const Columns* columns, const Node* node, const Split* split, uint8_t* sides
) noexcept nogil
cdef void mark_bins(
    const Columns* columns, const Node* node, const Split* split, uint8_t* sides
) noexcept nogil
