"""The sums and the test of a split that the search of a node did not choose."""

import numpy as np

from cpython.ref cimport PyObject
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memset

from prunus._engine.core.memory cimport Arena
from prunus._engine.core.scoring cimport Sums, accept, add_bin, admissible, clear, refresh, target
from prunus._engine.core.sides cimport mark_sides
from prunus._engine.core.structs cimport Column, Node, Split, forget_levels
from prunus._engine.divide.partition cimport split_direction
from prunus._engine.divide.pending cimport PendingNode
from prunus._engine.prepare.sample cimport Sample
from prunus._engine.search.cut_counts cimport count_cuts
from prunus._engine.search.histogram cimport build_histogram
from prunus._engine.search.search cimport conclude, new_searcher
from prunus._engine.stats.multiplicity cimport allow_for_splits, cuts_that_matter
from prunus._engine.stats.sandwich cimport allow_for_groups
from prunus._engine.stats.significance cimport likelihood_ratio

include "../core/dispatch.pxi"


cdef struct Request:
    PyObject* measurer
    const Node* node
    Split* split


cdef class Measurer:
    """Tests a split as if it had won a search of all columns, which can only overstate p."""

    def __cinit__(self, Sample sample):
        self.arena, self.columns = Arena(), sample.columns
        self.searcher = new_searcher(sample.columns, &sample.params, sample.count)
        self.sides = <uint8_t*>self.arena.take(sample.count + self.columns.most_bins, 1)
        identity = np.arange(sample.count, dtype=np.uint32)
        self.identity = <uint32_t*>self.arena.hold(identity, np.uint32)
        self.halves = <int64_t*>self.arena.take(2 * sample.params.width, sizeof(int64_t))

    cdef Split* search_column(self, const PendingNode* pending, int column) except NULL nogil:
        """The column's best split, which lasts until the next call. Its column is -1 if none."""
        self.searcher.first, self.searcher.last = column, column + 1
        self.searcher.search(&pending.node, pending.histogram, &self.searcher.choices[0], NULL)
        return &self.searcher.choices[0].split

    cdef bint measure(self, const PendingNode* pending, Split* split) except -1 nogil:
        """Return whether the split is admissible. If not, it gains only its `left_rows`."""
        cdef const Node* node = &pending.node
        cdef const Column* column = &self.columns.items[split.column]
        cdef Request request = Request(<PyObject*>self, node, split)
        mark_sides(self.columns, node, split, self.sides)
        if not dispatch(node.params, &request):
            return False
        # The test must allow for all the splits that the column has.
        cdef const Split* best = self.search_column(pending, split.column)
        if best.column < 0:
            return False
        split.choices, split.has_missing = best.choices, best.has_missing
        split.is_grouping, split.is_arc = best.is_grouping, best.is_arc
        forget_levels(split)
        if split.gain == best.gain:  # the tests of many levels speak for no other grouping
            split.n_extreme, split.levels = best.n_extreme, best.levels
        if node.params.correction:
            split.statistic = likelihood_ratio(node, split)
            if node.params.groups:
                allow_for_groups(node, split, self.sides, &self.searcher.scratch.groups)
            if column.n_ties:
                split.choices = count_cuts(node, column, cuts_that_matter(node, split, NULL))
            allow_for_splits(node, split)
        conclude(node, split, pending.tested)
        return True


cdef inline int run(target* t, const Request* request) except -1 nogil:
    return sum_left(t, <Measurer>request.measurer, request.node, request.split)


cdef bint sum_left(target* t, Measurer self, const Node* node, Split* split) noexcept nogil:
    cdef Node by_position = node[0]
    cdef const uint8_t* sides = self.sides
    cdef uint32_t first_bin = 0
    cdef Sums left
    by_position.rows.index = self.identity
    memset(self.halves, 0, 2 * node.params.width * sizeof(int64_t))
    build_histogram(t, &by_position, sides, 1, 1, &first_bin, self.halves, NULL)
    clear(t, node, &left, self.halves + node.params.width)
    add_bin(t, node, &left, self.halves, 1)
    split.left_rows = left.rows
    if not admissible(node, &left, split_direction(self.columns, node, split)):
        return False
    refresh(t, node, &left)
    accept(t, node, left, split)
    return True
