from libc.stdint cimport uint8_t, uint32_t

from prunus._engine.core.structs cimport Node, Span


cdef void number_children(
    const Node* node, const uint8_t* sides, uint32_t* destination
) noexcept nogil
cdef void filter_span(
    const Span* span, const uint32_t* destination, uint32_t* spare, Span* left, Span* right
) noexcept nogil
cdef void divide_span(
    const Node* node, int slot, const uint32_t* destination, uint32_t* spare, Span* left,
    Span* right,
) noexcept nogil
