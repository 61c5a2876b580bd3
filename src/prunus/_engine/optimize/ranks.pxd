# A node's rows that have a value in a sorted column, in order of value.

from libc.stdint cimport uint32_t

from prunus._engine.core.source cimport value_at
from prunus._engine.core.structs cimport Column, Node, Span


cdef struct Ranks:
    const Column* column
    const Node* node
    const uint32_t* entries
    Py_ssize_t below, n_frequent  # where the most frequent value's rows start, and how many
    Py_ssize_t count


cdef inline Ranks ranks_of(const Column* column, const Node* node) noexcept nogil:
    cdef const Span* span = &node.spans[column.slot]
    cdef Py_ssize_t count = node.count - span.missing
    return Ranks(column, node, span.entries, span.below, count - span.below - span.above, count)


cdef inline double value_of_rank(const Ranks* ranks, Py_ssize_t rank) noexcept nogil:
    if ranks.below <= rank < ranks.below + ranks.n_frequent:
        return ranks.column.most_frequent
    cdef uint32_t entry = ranks.entries[rank if rank < ranks.below else rank - ranks.n_frequent]
    return value_at(&ranks.column.source, ranks.node.rows.index[entry >> 2])


cdef inline Py_ssize_t end_of_tie(const Ranks* ranks, Py_ssize_t rank, int way) noexcept nogil:
    """The furthest rank of the same value, upward if `way` is 1 and downward if it is -1."""
    if ranks.below <= rank < ranks.below + ranks.n_frequent:
        return ranks.below + ranks.n_frequent - 1 if way > 0 else ranks.below
    if ranks.column.n_ties == 0:
        return rank
    cdef double value = value_of_rank(ranks, rank)
    cdef Py_ssize_t step = way
    while step:
        if 0 <= rank + step < ranks.count and value_of_rank(ranks, rank + step) == value:
            rank, step = rank + step, 2 * step
        else:
            step //= 2  # toward zero, as in C
    return rank
