from libc.stdint cimport int64_t

from prunus._engine.core.structs cimport Node, Split

cdef void textbook_test(const Node* node, Split* split) noexcept nogil
cdef double likelihood_ratio(const Node* node, const Split* split) noexcept nogil
cdef double gain_to_match(const Node* node, double statistic) noexcept nogil


cdef inline double rows_worth(const Node* node, int64_t weight, int64_t rows) noexcept nogil:
    """How many independent rows a part of the node is worth: for its weight, but within its rows.

    Where light rows carry the signal, as sampled events do, the node is worth more than Kish's
    size. A part with only light rows has lost the others by chance, so it gets less of that bonus.
    """
    cdef double share = <double>weight / node.weight, worth = node.stats.test_rows * share
    if not node.params.weighted or node.params.frequency:
        return worth
    if node.params.power:  # exposures, for which the node's moments allow
        return min(worth, <double>rows)
    cdef double bonus = max(node.stats.test_rows / node.stats.effective_rows, 1.0)
    return min(worth * min(max(share * node.count / rows, 1 / bonus), 1.0), rows * bonus)
