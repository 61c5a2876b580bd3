from prunus._engine.core.structs cimport Node, Split

cdef void textbook_test(const Node* node, Split* split) noexcept nogil
cdef double likelihood_ratio(const Node* node, const Split* split) noexcept nogil
cdef double gain_to_match(const Node* node, double statistic) noexcept nogil
