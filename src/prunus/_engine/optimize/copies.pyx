"""Dividing a node rearranges its rows, so a split is tried on a copy."""

from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcpy

from prunus._engine.core.memory cimport Arena, allocate
from prunus._engine.core.spans cimport count_entries
from prunus._engine.core.structs cimport Node
from prunus._engine.divide.dividing cimport Divider
from prunus._engine.divide.partition cimport copy_node
from prunus._engine.divide.pending cimport PendingNode, new_pending, set_split


cdef class NodeCopier:
    """Has room for the rows of one node. A copy spoils the last one and all its descendants."""

    def __cinit__(self, Divider divider):
        self.arena = Arena()
        self.n_sorted, self.histogram_size = divider.columns.n_sorted, divider.histogram_size
        self.rows = divider.sample.spare_rows(self.arena)
        self.entries = <uint32_t*>self.arena.take(
            count_entries(divider.sample.spans, self.n_sorted), sizeof(uint32_t)
        )

    cdef int copy(self, const PendingNode* original, PendingNode** copied) except -1 nogil:
        """The original must outlive the copy, which the caller owns even after an error."""
        cdef const Node* node = &original.node
        cdef PendingNode* copy = new_pending(node.params, self.n_sorted)
        cdef Py_ssize_t size = self.histogram_size * sizeof(int64_t)
        copied[0] = copy
        copy_node(node, self.n_sorted, &self.rows, self.entries, &copy.node)
        copy.tested = original.tested
        if node.rows.y:
            memcpy(self.rows.amount, node.rows.amount, node.count * sizeof(int64_t))
        if node.rows.w:
            memcpy(self.rows.weight, node.rows.weight, node.count * sizeof(int64_t))
        if original.histogram:
            copy.histogram = <int64_t*>allocate(size, False)
            memcpy(copy.histogram, original.histogram, size)
        return set_split(copy, &original.split)
