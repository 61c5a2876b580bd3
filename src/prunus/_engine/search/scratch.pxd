# Working memory of one thread.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from prunus._engine.core.structs cimport Keyed, Node
from prunus._engine.stats.sandwich cimport GroupScratch


cdef enum:
    MIN_BLOCK = 32  # rows


cdef struct Scratch:
    int64_t* bins  # SPARE_BINS of them
    double* by_class  # two vectors
    int64_t* prefix  # a bin for each block of a sorted column
    double* spread  # a running sum for each block
    int32_t* blocks  # those that may hold a better cut
    double* ceilings  # of the cuts of one sweep, which spans up to four blocks, or one histogram
    int64_t* histogram  # for one chunk; all zero between uses, as is the next
    int64_t* wide_histogram
    uint64_t* marks  # a bit for each occupied bin; all zero between uses
    uint32_t* occupied
    uint32_t* order
    uint8_t* member
    Keyed* keyed
    uint8_t* sides  # of a node's rows, if they come in groups
    GroupScratch groups


cdef enum:
    SPARE_BINS = 3


cdef inline int64_t* spare_bin(const Node* node, const Scratch* scratch, int which) noexcept nogil:
    return scratch.bins + which * node.params.width


cdef inline Py_ssize_t block_rows(int width) noexcept nogil:
    """Bounding a block costs about as much as scanning a few rows for each class."""
    return max(<Py_ssize_t>MIN_BLOCK, 4 * width)
