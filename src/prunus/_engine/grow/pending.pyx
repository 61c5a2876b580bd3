"""The memory of a node that is waiting to be divided."""

from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from prunus._engine.core.memory cimport allocate
from prunus._engine.core.structs cimport NONE, GrowthParams, Span, Split


cdef PendingNode* new_pending(const GrowthParams* params, int n_sorted) except NULL nogil:
    cdef PendingNode* pending = <PendingNode*>allocate(
        sizeof(PendingNode)
        + params.width * (2 * sizeof(int64_t) + sizeof(int))
        + n_sorted * sizeof(Span),
        False,
    )
    pending.node.params = params
    pending.node.spans = <Span*>(pending + 1)
    pending.node.total = <int64_t*>(pending.node.spans + n_sorted)
    pending.split.left = pending.node.total + params.width
    pending.node.present = <int*>(pending.split.left + params.width)
    pending.split.column, pending.split.listed, pending.split.n_listed = -1, NULL, 0
    pending.histogram, pending.stop, pending.tested = NULL, NONE, 0
    pending.step, pending.log_searched = -1, 0
    return pending


cdef void free_pending(PendingNode* pending) noexcept nogil:
    if pending:
        free(pending.split.listed)
        free(pending.histogram)
        free(pending)


cdef int set_split(PendingNode* pending, const Split* split) except -1 nogil:
    """Give the node its own copy of a split."""
    cdef int64_t* left = pending.split.left
    cdef int32_t* listed = NULL
    if split.n_listed:
        listed = <int32_t*>allocate(split.n_listed * sizeof(int32_t), False)
        memcpy(listed, split.listed, split.n_listed * sizeof(int32_t))
    free(pending.split.listed)
    memcpy(left, split.left, pending.node.params.width * sizeof(int64_t))
    pending.split = split[0]
    pending.split.left, pending.split.listed = left, listed
    return 0
