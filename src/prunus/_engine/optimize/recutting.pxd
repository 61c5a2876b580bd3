from libc.stdint cimport uint8_t

from prunus._engine.core.memory cimport Arena
from prunus._engine.core.structs cimport GrowthParams, Node, Rows, Split
from prunus._engine.search.search cimport Searcher


cdef class Recutter:
    cdef Arena arena
    cdef Searcher searcher
    cdef GrowthParams params
    cdef Rows rows
    cdef double* means
    cdef uint8_t* root_sides
    cdef uint8_t* child_sides[2]  # for every row of the node, as if it went to that child

    cdef void apply(
        self, const Node* node, int child, const Split* split, double cut
    ) noexcept nogil
    cdef int recut(self, const Node* node, int column, Split** found) except -1 nogil
    cdef void score_rows(self, const Node* node) noexcept nogil
