from libc.stdint cimport int64_t, uint32_t

from prunus._engine.core.scoring cimport target
from prunus._engine.core.structs cimport Node, Split

cdef void test_all_levels(
    target* t, const Node* node, const int64_t* bins, const uint32_t* levels, int count,
    Split* split,
) noexcept nogil
