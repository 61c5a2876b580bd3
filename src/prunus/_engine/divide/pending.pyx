"""The memory of a node that is waiting to be divided."""

from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from prunus._engine.core.memory cimport allocate
from prunus._engine.core.spans cimport span_size
from prunus._engine.core.structs cimport NONE, GrowthParams, Span, Split

cdef enum:
    FEW_SPANS = 256


cdef PendingNode* new_pending(const GrowthParams* params, int n_sorted) except NULL nogil:
    cdef PendingNode* pending = <PendingNode*>allocate(
        sizeof(PendingNode) + params.width * (2 * sizeof(int64_t) + sizeof(int)), False
    )
    pending.node.params = params
    pending.node.total = <int64_t*>(pending + 1)
    pending.split.left = pending.node.total + params.width
    pending.node.present = <int*>(pending.split.left + params.width)
    pending.split.column, pending.split.listed, pending.split.n_listed = -1, NULL, 0
    pending.split.n_left_levels = 0
    pending.histogram, pending.stop, pending.tested = NULL, NONE, 0
    pending.step, pending.is_known = -1, False
    pending.own_spans = malloc(n_sorted * sizeof(Span) + 1)
    pending.node.spans = <Span*>pending.own_spans
    if not pending.own_spans:
        free(pending)
        with gil:
            raise MemoryError("Not enough memory to grow the tree.")
    return pending


cdef void free_pending(PendingNode* pending) noexcept nogil:
    if pending:
        free(pending.split.listed)
        free(pending.histogram)
        free(pending.own_spans)
        free(pending)


cdef int shelve(PendingNode* pending, int n_sorted) except -1 nogil:
    """Let go of the empty spans of a node that must wait, if they would outweigh its rows.

    A tree on thousands of sparse columns peels off thousands of small nodes, which all wait.
    """
    cdef const Span* spans = pending.node.spans
    cdef int slot, count = 0
    if n_sorted <= max(pending.node.count, FEW_SPANS):
        return 0
    for slot in range(n_sorted if pending.stop == NONE else 0):
        count += span_size(&spans[slot]) > 0
    if 2 * count > n_sorted:
        return 0
    cdef ShelvedSpan* shelved = <ShelvedSpan*>allocate((count + 1) * sizeof(ShelvedSpan), False)
    count = 0
    for slot in range(n_sorted if pending.stop == NONE else 0):
        shelved[count] = ShelvedSpan(spans[slot], slot)
        count += span_size(&spans[slot]) > 0
    shelved[count].slot = -1
    free(pending.own_spans)
    pending.own_spans, pending.node.spans = shelved, NULL
    return 0


cdef int unshelve(PendingNode* pending, int n_sorted) except -1 nogil:
    """Give a node its spans back, unless it is a leaf."""
    cdef const ShelvedSpan* shelved = <ShelvedSpan*>pending.own_spans
    cdef int slot
    if pending.node.spans or pending.stop != NONE:
        return 0
    pending.node.spans = <Span*>allocate(n_sorted * sizeof(Span), False)
    for slot in range(n_sorted):
        pending.node.spans[slot] = Span(pending.node.rows.index, 0, 0, 0)  # any valid address
    while shelved.slot >= 0:
        pending.node.spans[shelved.slot] = shelved.span
        shelved += 1
    free(pending.own_spans)
    pending.own_spans = pending.node.spans
    return 0


cdef int set_split(PendingNode* pending, const Split* split) except -1 nogil:
    """Give the node its own copy of a split."""
    cdef int64_t* left = pending.split.left
    cdef int32_t* listed = NULL
    cdef Py_ssize_t size = (split.n_listed + split.n_left_levels) * sizeof(int32_t)
    if size:
        listed = <int32_t*>allocate(size, False)
        memcpy(listed, split.listed, size)
    free(pending.split.listed)
    if split.left:
        memcpy(left, split.left, pending.node.params.width * sizeof(int64_t))
    pending.split = split[0]
    pending.split.left, pending.split.listed = left, listed
    return 0
