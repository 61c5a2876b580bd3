from libc.stdint cimport uint8_t

from prunus._engine.core.structs cimport Node, Split


cdef struct Group:  # sums over its rows, whose weights are shares of their side's
    double weight[2]  # on each side
    double weight_squares
    double residual  # what it adds to the step between the sides' means


cdef struct GroupScratch:
    Group* sums  # all zero between uses
    double* scores  # of each class


cdef void allow_for_groups(
    const Node* node, Split* split, const uint8_t* sides, const GroupScratch* scratch
) noexcept nogil
