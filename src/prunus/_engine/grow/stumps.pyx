"""Every column's best split of one node, tested as growth would test it."""

import numpy as np

cimport cython
from libc.math cimport NAN
from libc.stdint cimport int64_t

from prunus._engine.core.memory cimport Arena
from prunus._engine.core.structs cimport NONE, GrowthParams, Rows, Stop
from prunus._engine.divide.dividing cimport Divider
from prunus._engine.divide.partition cimport copy_rows
from prunus._engine.divide.pending cimport PendingNode, free_pending, new_pending, set_split
from prunus._engine.grow.records cimport Records
from prunus._engine.prepare.sample cimport Sample
from prunus._engine.search.search cimport Choice, Searcher, conclude


def find_stumps(Sample sample, int64_t n_unread):
    """For each column of a sample that allows one depth: a stump, its gain, rank and `too_small`.

    The gain is for each unit of weight, and the lowest rank is the one that growth would choose.
    `too_small` marks a column that could only be split by ignoring the least size of a leaf.
    The p-values also allow for `n_unread` columns that are not in the sample.
    """
    cdef Stumps stumps = Stumps(sample)
    cdef Py_ssize_t j, count = sample.columns.count
    gain, rank, too_small = np.zeros(count), np.full(count, NAN), np.zeros(count, bool)
    cdef int64_t tested = n_unread
    cdef const PendingNode* found
    for j in range(count):
        tested += stumps.search(j, stumps.roots[0])
        if stumps.found[j].split.column < 0:
            stumps.search(j, stumps.roots[1])
            too_small[j] = stumps.found[j].split.column >= 0
    records = [stumps.record(j, tested) for j in range(count)]
    for j in range(count):
        found = stumps.found[j]
        if found.split.column >= 0:
            gain[j] = found.split.gain * found.node.scoring.gain_unit / (
                found.node.weight / found.node.scale.weight
            )
            rank[j] = found.split.rank if sample.params.correction else 0
    return records, gain, rank, too_small


@cython.no_gc_clear
cdef class Stumps:
    """Owns the root, with and without the limits on leaves, and a copy of it for each column."""

    cdef Sample sample
    cdef Divider divider
    cdef Arena arena
    cdef GrowthParams unlimited
    cdef Rows spare
    cdef PendingNode* roots[2]
    cdef PendingNode* children[2]
    cdef PendingNode** found
    cdef Py_ssize_t count

    def __cinit__(self, Sample sample):
        self.sample, self.divider, self.arena = sample, Divider(sample, 1, None), Arena()
        self.found = <PendingNode**>self.arena.take_zeroed(sample.columns.count, sizeof(void*))
        self.count, self.spare = sample.columns.count, sample.spare_rows(self.arena)
        self.unlimited = sample.params
        self.unlimited.min_leaf, self.unlimited.min_weight = 1, 0
        self.divider.describe_root(&sample.params, &self.roots[0])
        self.divider.describe_root(&self.unlimited, &self.roots[1])

    def __dealloc__(self):
        cdef Py_ssize_t j
        for j in range(2):
            free_pending(self.roots[j])
            free_pending(self.children[j])
        for j in range(self.count):
            free_pending(self.found[j])

    cdef int64_t search(self, Py_ssize_t j, const PendingNode* root) except -1:
        """Return the column's prior if it can be split, or else 0."""
        cdef Searcher searcher = self.divider.searchers[0]
        cdef Choice* choice = &searcher.choices[0]
        if not self.found[j]:
            self.found[j] = new_pending(root.node.params, 0)
        self.found[j].node, self.found[j].stop = root.node, root.stop
        if root.stop != NONE:
            return 0
        searcher.first, searcher.last = j, j + 1
        searcher.search(&root.node, NULL, choice, NULL)
        if choice.split.column >= 0:
            set_split(self.found[j], &choice.split)
        return choice.tested

    cdef Records record(self, Py_ssize_t j, int64_t tested):
        """Carry the column's split out on a copy of the rows."""
        cdef PendingNode* pending = self.found[j]
        cdef Records records = Records(self.sample.params.n_classes)
        cdef PendingNode* child
        cdef int side
        if pending.stop == NONE:
            pending.stop = <Stop>conclude(&pending.node, &pending.split, tested)
        records.add(self.sample.columns, &pending.node, &pending.split, pending.stop)
        if pending.stop != NONE:
            return records
        copy_rows(&pending.node.rows, pending.node.count, &self.spare)
        pending.node.rows = self.spare
        self.divider.divide(pending, self.children)
        for side in range(2):
            child = self.children[side]
            records.add(self.sample.columns, &child.node, &child.split, child.stop)
            free_pending(child)
            self.children[side] = NULL
        return records
