from libc.stdint cimport int64_t

from prunus._engine.core.structs cimport Node, Split, design_effect

cdef void textbook_test(const Node* node, Split* split) noexcept nogil
cdef double likelihood_ratio(const Node* node, const Split* split) noexcept nogil
cdef double gain_to_match(const Node* node, int column, double statistic) noexcept nogil


cdef inline double rows_worth(
    const Node* node, int column, int64_t weight, int64_t rows
) noexcept nogil:
    """How many independent rows a part of the node is worth: never more than it has."""
    cdef double worth = node.stats.test_rows * weight / node.weight
    if node.params.weighted and not node.params.frequency:
        worth = min(worth, <double>rows)
    return worth / design_effect(node, column)
