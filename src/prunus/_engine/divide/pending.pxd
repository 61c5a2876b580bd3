from libc.stdint cimport int64_t

from prunus._engine.core.structs cimport GrowthParams, Node, Span, Split, Stop


cdef struct ShelvedSpan:
    Span span
    int slot  # -1 ends the list


cdef struct PendingNode:  # a node that has been searched but not yet recorded or divided
    Node node
    Split split
    Stop stop
    bint is_known  # its rows have been searched before, so the caller will supply the split
    int64_t tested
    int64_t* histogram  # of its narrow columns, kept so that one child's comes by subtraction
    void* own_spans  # `node.spans` or, while that is NULL, a list of `ShelvedSpan`
    double promise  # the gain expected of dividing it
    int step  # its place in a planned tree; -1 for none


cdef PendingNode* new_pending(const GrowthParams* params, int n_sorted) except NULL nogil
cdef void free_pending(PendingNode* pending) noexcept nogil
cdef int shelve(PendingNode* pending, int n_sorted) except -1 nogil
cdef int unshelve(PendingNode* pending, int n_sorted) except -1 nogil
cdef int set_split(PendingNode* pending, const Split* split) except -1 nogil
