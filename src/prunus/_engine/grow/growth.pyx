"""The growth loop: depth first, or best first when the number of leaves is limited."""

cimport cython
from libc.math cimport fabs

from prunus._engine.core.memory cimport Growing
from prunus._engine.core.structs cimport MAX_LEAF_NODES, NONE
from prunus._engine.grow.dividing cimport Divider
from prunus._engine.grow.partition cimport cut_of
from prunus._engine.grow.pending cimport PendingNode, free_pending
from prunus._engine.grow.records cimport Records
from prunus._engine.optimize.lookahead cimport Lookahead
from prunus._engine.prepare.sample cimport Sample


cdef class Branch:
    """A node that one grower hands over for another to continue."""

    cdef readonly Py_ssize_t rows
    cdef PendingNode* pending
    cdef Sample sample  # keeps the node's rows alive

    def __dealloc__(self):
        free_pending(self.pending)


@cython.no_gc_clear
cdef class Grower:
    """Grows branches of one sample into its `records`, on one thread at a time."""

    cdef Sample sample
    cdef Divider divider
    cdef Lookahead lookahead
    cdef readonly Records records
    cdef Growing queue  # a heap of nodes, the highest priority first
    cdef PendingNode* current
    cdef PendingNode* children[2]
    cdef Py_ssize_t splits_left  # negative for no limit

    def __cinit__(self, Sample sample, max_leaves=None, int n_shares=1, run_all=None):
        self.queue = Growing()
        self.sample, self.divider = sample, Divider(sample, n_shares, run_all)
        if sample.params.lookahead:
            self.lookahead = Lookahead(sample, self.divider)
        self.records = Records(sample.params.n_classes)
        self.splits_left = -1 if max_leaves is None else min(max_leaves, sample.count) - 1

    def __dealloc__(self):
        free_pending(self.current)
        free_pending(self.children[0])
        free_pending(self.children[1])
        while self.queue is not None and self.queue.size:
            free_pending(self.pop())

    def grow(self, Branch branch, Py_ssize_t fewest, Py_ssize_t most):
        """Grow below a branch, or from the root if it is None.

        Nodes of `fewest` to `most` rows are not grown but returned as new branches.
        """
        cdef list handed_over = []
        if branch is not None:
            self.children[0], branch.pending = branch.pending, NULL
        with nogil:
            if branch is None:
                self.divider.open_root(&self.children[0])
                self.look_ahead(self.children[0])
            self.push(0)
            while self.queue.size:
                self.current = self.pop()
                self.advance(fewest, most, handed_over)
                free_pending(self.current)
                self.current = NULL
        return handed_over

    cdef int look_ahead(self, PendingNode* pending) except -1 nogil:
        return 0 if self.lookahead is None else self.lookahead.improve(pending)

    cdef int advance(self, Py_ssize_t fewest, Py_ssize_t most, list handed_over) except -1 nogil:
        """Record the current node and, unless it is a leaf, queue its children."""
        cdef PendingNode* pending = self.current
        cdef PendingNode* child
        cdef int side
        if pending.stop == NONE and self.splits_left == 0:
            pending.stop = MAX_LEAF_NODES
        if pending.stop != NONE:
            return self.records.add(&pending.node, &pending.split, 0, pending.stop)
        cdef double cut = cut_of(
            &self.sample.columns.items[pending.split.column], &pending.node, &pending.split
        )
        self.records.add(&pending.node, &pending.split, cut, NONE)
        self.splits_left -= self.splits_left > 0
        self.divider.divide(pending, self.children)
        for side in range(2):
            child = self.children[side]
            self.look_ahead(child)
            if child.stop == NONE and fewest <= child.node.count <= most:
                with gil:
                    handed_over.append(self.hand_over(side))
            else:
                self.push(side)
        return 0

    cdef Branch hand_over(self, int side):
        cdef Branch branch = Branch()
        branch.sample, branch.pending, self.children[side] = self.sample, self.children[side], NULL
        branch.rows = branch.pending.node.count
        return branch

    cdef int push(self, int side) except -1 nogil:
        cdef PendingNode* pending = self.children[side]
        pending.priority = 0
        if self.splits_left >= 0 and pending.stop == NONE:
            pending.priority = pending.promise * pending.node.scoring.gain_unit
        self.queue.extend(sizeof(PendingNode*))
        self.children[side] = NULL
        cdef PendingNode** heap = <PendingNode**>self.queue.data
        cdef Py_ssize_t at = self.queue.size // sizeof(PendingNode*) - 1
        while at and precedes(pending, heap[(at - 1) // 2]):
            heap[at] = heap[(at - 1) // 2]
            at = (at - 1) // 2
        heap[at] = pending
        return 0

    cdef PendingNode* pop(self) noexcept nogil:
        self.queue.size -= sizeof(PendingNode*)
        cdef PendingNode** heap = <PendingNode**>self.queue.data
        cdef Py_ssize_t count = self.queue.size // sizeof(PendingNode*), at = 0, below
        cdef PendingNode* first = heap[0]
        cdef PendingNode* last = heap[count]
        while 2 * at + 1 < count:
            below = 2 * at + 1
            below += below + 1 < count and precedes(heap[below + 1], heap[below])
            if not precedes(heap[below], last):
                break
            heap[at], at = heap[below], below
        heap[at] = last
        return first


cdef inline bint precedes(const PendingNode* a, const PendingNode* b) noexcept nogil:
    """Priorities that differ only by rounding go from left to right."""
    if fabs(a.priority - b.priority) > 1e-10 * a.priority:
        return a.priority > b.priority
    return a.node.start < b.node.start
