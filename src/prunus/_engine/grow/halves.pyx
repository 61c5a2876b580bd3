"""The best split of each half of a sample, for any number of ways to halve it."""

cimport cython
from libc.math cimport NAN
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy

from prunus._engine.core.memory cimport Arena
from prunus._engine.core.spans cimport count_entries
from prunus._engine.core.structs cimport Node, Rows
from prunus._engine.divide.dividing cimport Divider
from prunus._engine.divide.partition cimport copy_node, cut_of
from prunus._engine.divide.pending cimport PendingNode, free_pending
from prunus._engine.optimize.lookahead cimport Lookahead
from prunus._engine.prepare.sample cimport Sample


@cython.no_gc_clear
cdef class Halver:
    """Halving is a split like any other, so it is carried out on a copy and sorts nothing."""

    cdef Sample sample
    cdef Divider divider
    cdef Lookahead lookahead
    cdef Arena arena
    cdef Rows rows  # room for the copy
    cdef uint32_t* entries
    cdef PendingNode* whole
    cdef PendingNode* copy
    cdef PendingNode* halves[2]

    def __cinit__(self, Sample sample):
        self.sample, self.divider, self.arena = sample, Divider(sample, 1, None), Arena()
        if sample.params.lookahead:
            self.lookahead = Lookahead(sample, self.divider)
        self.rows = sample.spare_rows(self.arena)
        self.entries = <uint32_t*>self.arena.take(
            count_entries(sample.spans, sample.columns.n_sorted), sizeof(uint32_t)
        )
        self.divider.describe_root(&sample.params, &self.whole)
        self.divider.describe_root(&sample.params, &self.copy)
        self.copy.split.levels = sample.inherited  # which the halves inherit in turn

    def __dealloc__(self):
        free_pending(self.whole)
        free_pending(self.copy)
        self.free_halves()

    cdef void free_halves(self) noexcept nogil:
        free_pending(self.halves[0])
        free_pending(self.halves[1])
        self.halves[0] = self.halves[1] = NULL

    def search(self, const uint8_t[::1] sides, const double[::1] weights):
        """The column and the cut that each half chooses; -1 and NaN if it has no split.

        `sides` is 0 or 1 for each row. `weights`, unless None, replace those of a weighted sample.
        """
        cdef Node* node = &self.copy.node
        cdef int n_sorted = self.sample.columns.n_sorted
        cdef Py_ssize_t i, n_right = 0, count = self.sample.count
        if len(sides) != count or not (weights is None or (len(weights) == count and node.rows.w)):
            raise ValueError("The sides and weights must have one item for each row.")
        for i in range(count):
            self.divider.sides[i] = sides[i] & 1
            n_right += sides[i] & 1
        if n_right == 0 or n_right == count:
            return [(-1, NAN)] * 2
        with nogil:
            self.free_halves()
            copy_node(&self.whole.node, n_sorted, &self.rows, self.entries, node)
            if weights is not None:
                memcpy(node.rows.w, &weights[0], count * sizeof(double))
            self.divider.describe_children(self.copy, count - n_right, self.halves)
            self.divider.search_fresh(count)
        return [self.choice(self.halves[0]), self.choice(self.halves[1])]

    cdef tuple choice(self, PendingNode* half):
        if self.lookahead is not None:
            self.lookahead.improve(half)
        cdef int column = half.split.column
        if column < 0:
            return -1, NAN
        return column, cut_of(&self.sample.columns.items[column], &half.node, &half.split)
