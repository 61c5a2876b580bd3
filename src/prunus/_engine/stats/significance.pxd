from libc.stdint cimport int32_t

from prunus._engine.core.structs cimport Node, Split

cdef void textbook_test(const Node* node, Split* split) noexcept nogil
cdef void corrected_test(const Node* node, Split* split, bint is_category) noexcept nogil
cdef double gain_to_rival(
    const Node* node, const Split* best, int column, bint searches_as_much
) noexcept nogil
cdef double log_cut_trials(const Node* node, const Split* split, double statistic) noexcept nogil
cdef double log_groupings(double levels) noexcept nogil
cdef void learn_priors(const double* merits, int count, int32_t* priors) noexcept nogil


cdef inline int32_t prior_of(const Node* node, int column) noexcept nogil:
    return node.priors[column] if node.priors else 1
