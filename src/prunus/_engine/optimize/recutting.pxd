from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t

from prunus._engine.core.memory cimport Arena
from prunus._engine.core.structs cimport Columns, GrowthParams, Node, Rows, Split
from prunus._engine.optimize.conditions cimport Condition, Step
from prunus._engine.optimize.losses cimport Loss
from prunus._engine.search.search cimport Searcher


cdef struct Recut:
    Condition condition
    double gain  # over the split in hand, in the units of the scored node
    bint swapped  # the rows that suit the left subtree go right


cdef class Recutter:
    cdef Arena arena
    cdef const Columns* columns
    cdef Searcher searcher
    cdef GrowthParams params
    cdef Rows rows
    cdef Node scored  # the node in hand, with the scores as its target
    cdef int64_t total[3]
    cdef double surplus  # of the split in hand
    cdef int64_t* histogram
    cdef uint8_t* sides  # of each position, under the split in hand
    cdef uint16_t* leaves[2]  # of each position, as if it went to that child
    cdef int n_leaves  # more than any of those numbers
    cdef double* leaf_sums
    cdef uint32_t* routed  # row numbers, their positions, and room to partition either
    cdef uint8_t* marks

    cdef void route(self, const Node* node, const Step* tree) noexcept nogil
    cdef bint score(self, const Node* node, const Loss* loss) noexcept nogil
    cdef int search(self, int column, Split** found) except -1 nogil
    cdef int recut(self, int column, Recut* found) except -1 nogil
    cdef int reproduce(
        self, const Node* node, const Condition* condition, Split** found, bint* swapped
    ) except -1 nogil
