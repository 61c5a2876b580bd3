from libc.stdint cimport int32_t, int64_t

from prunus._engine.core.structs cimport Node, Split

cdef void allow_for_splits(const Node* node, Split* split) noexcept nogil
cdef double log_split_trials(const Node* node, const Split* split, double statistic) noexcept nogil
cdef double log_extreme_trials(double levels, int n_extreme) noexcept nogil
cdef double log_column_trials(const Node* node, int column, int64_t tested) noexcept nogil
cdef void learn_priors(const double* merits, int count, int32_t* priors) noexcept nogil
cdef double cuts_that_matter(const Node* node, const Split* split, const Split* best) noexcept nogil
cdef double spare_log_trials(const Node* node, const Split* split, const Split* best) noexcept nogil
cdef double statistic_to_rival(
    const Node* node, const Split* best, int column, double cuts, bint has_missing
) noexcept nogil


cdef inline int32_t prior_of(const Node* node, int column) noexcept nogil:
    return node.priors[column] if node.priors else 1


cdef inline double degrees_of_freedom(const Node* node) noexcept nogil:
    return max(node.n_present - 1, 1)
