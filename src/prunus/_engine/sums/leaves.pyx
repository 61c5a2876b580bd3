"""Searches any set of rows, column by column, for a response that changes between searches.

The leaves of a sum overlap, so none owns a range of the presort. A column's entries are filtered
when it is searched, and the presort stays as it is.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint32_t

from prunus._engine.core.memory cimport Arena
from prunus._engine.core.structs cimport NONE, SORTED, Column, Node, Span, Split, Stop
from prunus._engine.divide.dividing cimport Divider
from prunus._engine.divide.pending cimport PendingNode, free_pending
from prunus._engine.grow.records cimport Records
from prunus._engine.prepare.entries cimport filter_span
from prunus._engine.prepare.sample cimport Sample
from prunus._engine.search.search cimport Searcher, conclude
from prunus._engine.stats.tails cimport log_chi2_tail


@cython.no_gc_clear
cdef class LeafSearch:
    """`sample` has all the rows, and a target of numbers. Its rows serve as working memory."""

    cdef Sample sample
    cdef Divider divider
    cdef Arena arena
    cdef PendingNode* leaf
    cdef Py_ssize_t n_rows
    cdef uint32_t* entries
    cdef uint32_t* spare
    cdef uint32_t* destination  # each row's entry in the leaf; odd for a row outside it
    cdef bint has_destination

    def __cinit__(self, Sample sample):
        self.sample, self.divider, self.arena = sample, Divider(sample, 1, None), Arena()
        self.n_rows = sample.count
        self.entries = <uint32_t*>self.arena.take(self.n_rows + 1, sizeof(uint32_t))
        self.spare = <uint32_t*>self.arena.take(self.n_rows + 1, sizeof(uint32_t))
        self.destination = <uint32_t*>self.arena.take_scattered(self.n_rows, sizeof(uint32_t))

    def __dealloc__(self):
        free_pending(self.leaf)

    def search(
        self, const int64_t[::1] rows, const int64_t[::1] columns, const double[::1] gradient,
        const double[::1] curvature, const double[::1] weights, double least_dispersion,
    ):
        """Each column's best split of some rising `rows`: its gain, its log p-value and records.

        The response is `gradient / weights`, and a gain is a fall in deviance. A p-value allows for
        the search within its column, and is infinite for a column without a split.
        """
        gains, log_ps = np.zeros(columns.shape[0]), np.full(columns.shape[0], INFINITY)
        cdef double[::1] gain = gains, log_p = log_ps
        cdef Records records = Records(0)
        cdef Searcher searcher = self.divider.searchers[0]
        cdef Split* split = &searcher.choices[0].split
        cdef Node* node
        cdef Stop stop
        cdef Py_ssize_t i
        cdef double information = 0, most
        with nogil:
            self.describe(rows, gradient, weights)
            node = &self.leaf.node
            for i in range(rows.shape[0]):
                information += curvature[rows[i]]
            information /= node.weight / node.scale.weight
            # One pass over the rows fills the histograms of all the narrow columns.
            if 3 * columns.shape[0] > self.sample.columns.count and self.leaf.stop == NONE:
                if node.count >= self.divider.histogram_rows:
                    self.leaf.histogram = self.divider.new_histogram()
                    searcher.first, searcher.last = 0, self.sample.columns.count
                    searcher.fill_histogram(node, self.leaf.histogram, NULL)
            for i in range(columns.shape[0] if self.leaf.stop == NONE else 0):
                self.filter_entries(&self.sample.columns.items[columns[i]])
                searcher.first, searcher.last = columns[i], columns[i] + 1
                searcher.search(node, self.leaf.histogram, &searcher.choices[0], NULL)
                stop = <Stop>conclude(node, split, 1)
                if stop == NONE:
                    gain[i] = split.gain * node.scoring.gain_unit / information
                    most = min(split.statistic, gain[i] / least_dispersion)
                    log_p[i] = split.log_p + log_lost(split.statistic, most, split.reliability)
                    split.statistic = most
                records.add(self.sample.columns, node, split, stop)
        return gains, log_ps, records

    cdef int describe(
        self, const int64_t[::1] rows, const double[::1] gradient, const double[::1] weights
    ) except -1 nogil:
        cdef Py_ssize_t i
        cdef uint32_t* index = self.sample.rows.index
        cdef double* y = self.sample.rows.y
        cdef double* w = self.sample.rows.w
        for i in range(rows.shape[0]):
            index[i], y[i] = rows[i], gradient[rows[i]]
        if w:
            for i in range(rows.shape[0]):
                w[i] = weights[rows[i]]
                y[i] /= w[i]
        free_pending(self.leaf)
        self.leaf, self.sample.count, self.has_destination = NULL, rows.shape[0], False
        return self.divider.describe_root(&self.sample.params, &self.leaf)

    cdef void filter_entries(self, const Column* column) noexcept nogil:
        cdef Node* node = &self.leaf.node
        cdef Py_ssize_t i
        cdef Span dropped
        if column.layout != SORTED or node.count == self.n_rows:
            return
        if not self.has_destination:
            for i in range(self.n_rows):
                self.destination[i] = 1
            for i in range(node.count):
                self.destination[node.rows.index[i]] = i << 2
            self.has_destination = True
        node.spans[column.slot].entries = self.entries
        filter_span(
            &self.sample.spans[column.slot], self.destination, self.spare,
            &node.spans[column.slot], &dropped,
        )


cpdef double log_lost(double statistic, double most, double reliability) noexcept nogil:
    """How much a split's log p-value rises if its statistic may be no more than `most`."""
    if most >= statistic:
        return 0
    cdef double share = reliability * reliability  # of the statistic, that its test counted
    return log_chi2_tail(share * most, 1) - log_chi2_tail(share * statistic, 1)
