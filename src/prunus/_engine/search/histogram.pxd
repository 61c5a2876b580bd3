from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t

from prunus._engine.core.scoring cimport target
from prunus._engine.core.structs cimport Node

ctypedef fused code:
    uint8_t
    int32_t
    int8_t  # these two are for partitions, where -1 is missing; they cannot be marked
    int16_t


cdef enum:
    CHUNK = 64  # the most columns that are built together: one cache line of a row
    MARK_WORDS = 4  # for each narrow column


cdef void build_histogram(
    target* t,
    const Node* node,
    const code* codes,
    Py_ssize_t row_stride,
    int n_columns,
    const uint32_t* first_bin,
    int64_t* histogram,
    uint64_t* marks,
) noexcept nogil

cdef int list_occupied(
    target* t, const Node* node, const int64_t* histogram, int n_bins, uint64_t* marks,
    uint32_t* out,
) noexcept nogil
