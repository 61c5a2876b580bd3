"""The growth loop: depth first, or best first when the number of leaves is limited."""

cimport cython

from prunus._engine.core.structs cimport MAX_LEAF_NODES, NONE
from prunus._engine.divide.dividing cimport Divider
from prunus._engine.divide.pending cimport PendingNode, free_pending, shelve, unshelve
from prunus._engine.grow.frontier cimport Frontier
from prunus._engine.grow.records cimport Records
from prunus._engine.optimize.lookahead cimport Lookahead
from prunus._engine.optimize.plans cimport Follower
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
    cdef Follower follower
    cdef readonly Records records
    cdef Frontier frontier  # of pointers to pending nodes
    cdef PendingNode* current
    cdef PendingNode* children[2]

    def __cinit__(self, Sample sample, max_leaves=None, int n_shares=1, run_all=None, planned=None):
        self.frontier = Frontier(max_leaves)
        self.sample, self.divider = sample, Divider(sample, n_shares, run_all)
        if sample.params.lookahead:
            self.lookahead = Lookahead(sample, self.divider)
        if planned is not None:
            self.follower = Follower(sample, planned)
        self.records = Records(sample.params.n_classes)

    def __dealloc__(self):
        free_pending(self.current)
        free_pending(self.children[0])
        free_pending(self.children[1])
        while self.frontier is not None and not self.frontier.is_empty():
            free_pending(<PendingNode*>self.frontier.pop())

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
                self.revise(0)
            self.push(0)
            while not self.frontier.is_empty():
                self.current = <PendingNode*>self.frontier.pop()
                self.advance(fewest, most, handed_over)
                free_pending(self.current)
                self.current = NULL
        return handed_over

    cdef int revise(self, int side) except -1 nogil:
        """Let lookahead, or a planned tree, replace the greedy split of a new node."""
        if self.lookahead is not None:
            self.lookahead.improve(self.children[side])
        if self.follower is not None:
            self.follower.follow(self.children[side], self.current, side)
        return 0

    cdef int advance(self, Py_ssize_t fewest, Py_ssize_t most, list handed_over) except -1 nogil:
        """Record the current node and, unless it is a leaf, queue its children."""
        cdef PendingNode* pending = self.current
        cdef PendingNode* child
        cdef int side
        if pending.stop == NONE and not self.frontier.take_split():
            pending.stop = MAX_LEAF_NODES
        unshelve(pending, self.sample.columns.n_sorted)
        self.records.add(self.sample.columns, &pending.node, &pending.split, pending.stop)
        if pending.stop != NONE:
            return 0
        self.divider.divide(pending, self.children)
        for side in range(2):
            child = self.children[side]
            self.revise(side)
            shelve(child, self.sample.columns.n_sorted)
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
        cdef double gain = 0
        if pending.stop == NONE:
            gain = pending.promise * pending.node.scoring.gain_unit
        self.frontier.push(<size_t>pending, gain, pending.node.start)
        self.children[side] = NULL
        return 0
