"""The search of a node that is known only by its sums and histograms, added up over many blocks."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memcpy

from prunus._engine.core.memory cimport Arena
from prunus._engine.core.structs cimport (
    MAX_LEAF_NODES, NARROW, NONE, SQUARED_ERROR, Column, Columns, GrowthParams, Meaning, Node,
    Scale, Split, Stop, find_flag,
)
from prunus._engine.core.summary cimport (
    Extent, Moments, choose_scale, is_too_coarse, reason_to_stop, settle,
)
from prunus._engine.divide.cuts cimport choose_cut
from prunus._engine.grow.records cimport Records
from prunus._engine.prepare.presort cimport meaning_of
from prunus._engine.prepare.sample cimport read_params
from prunus._engine.search.search cimport Choice, Searcher, conclude, new_searcher
from prunus._engine.stats.multiplicity cimport learn_priors


def cuts_between(const double[::1] low, const double[::1] high, kind):
    """The cut that growth would put between each pair of values."""
    cdef Meaning meaning = meaning_of(kind)
    return np.array([choose_cut(low[i], high[i], meaning) for i in range(low.shape[0])])


cdef class SummedSearch:
    """Searches one node at a time. `values` holds, for each column, the value of each bin.

    Unweighted rows are scored as frequency weights of 1, which gives the same statistics without
    a table of logarithms as long as the rows. So their bins get a row count on the way in.
    """

    cdef Arena arena
    cdef GrowthParams summed, params
    cdef Columns columns
    cdef Searcher searcher
    cdef Choice* choice
    cdef int64_t* histogram  # of all columns, with row counts
    cdef Node node
    cdef Stop stop
    cdef double* merits

    def __cinit__(self, settings, int n_classes, bint weighted, kinds, values):
        self.arena = Arena()
        self.summed = read_params(settings, n_classes, weighted, self.arena)
        self.params = read_params(settings, n_classes, True, self.arena)
        self.params.frequency |= not weighted
        self.columns.count, self.columns.most_bins = len(kinds), max(map(len, values))
        self.columns.items = <Column*>self.arena.take_zeroed(len(kinds), sizeof(Column))
        cdef uint32_t* first_bin = <uint32_t*>self.arena.take_zeroed(len(kinds) + 1, 4)
        self.columns.first_bin, self.columns.n_narrow = first_bin, len(kinds)
        cdef Column* column
        cdef int j, width = self.params.width
        for j in range(self.columns.count):
            column = &self.columns.items[j]
            column.layout, column.meaning, column.slot = NARROW, meaning_of(kinds[j]), j
            column.n_bins, column.is_cyclic = len(values[j]), kinds[j] == "cycle"
            column.values = <double*>self.arena.hold(values[j], np.float64)
            find_flag(column, column.n_bins - 2)
            first_bin[j + 1] = first_bin[j] + column.n_bins
        self.searcher = new_searcher(&self.columns, &self.params, 0)
        self.choice = &self.searcher.choices[0]
        self.histogram = <int64_t*>self.arena.take(first_bin[len(kinds)], width * sizeof(int64_t))
        self.merits = <double*>self.arena.take(len(kinds), sizeof(double))
        self.node.params = &self.params
        self.node.total = <int64_t*>self.arena.take(width, sizeof(int64_t))
        self.node.present = <int*>self.arena.take(width, sizeof(int))

    def scale_for(self, Extent extent, inherited=None):
        """The `inherited` scale if it is fine enough for these rows, or else a new one."""
        cdef Node node
        node.params = &self.summed
        cdef Scale own = choose_scale(&node, &extent), old
        if inherited is None:
            return own
        old = inherited
        return own if is_too_coarse(&old, &own, &extent) else inherited

    def open(self, sums, Scale scale, double about, int depth, inherited):
        """Make the node that has these `sums` the one to search.

        The workers could not know its mean, so they took deviations from the estimate `about`.
        The sum of squares is moved to the true mean here. A deviance's moments are left as they
        are: the estimate is inexact only at a fold's root, and there by one row's worth.
        """
        cdef Node* node = &self.node
        cdef Extent extent = sums.extent
        cdef const int64_t[::1] total = sums.total
        cdef double[::1] powers = np.append(sums.powers, 0)
        cdef Moments moments = Moments(
            powers[0], powers[1], powers[2], powers[3], powers[4], powers[5], &powers[6]
        )
        node.count, node.depth, node.scale, node.stats.mean = sums.count, depth, scale, extent.mean
        node.inherited.column, node.inherited.reliability = inherited
        self.read_bins(&total[0], 1, node.total)
        if self.params.criterion == SQUARED_ERROR:
            moments.squares -= node.total[1] * ((extent.mean - about) / scale.reach) ** 2
            moments.squares = max(moments.squares, 0.0)
        settle(node, &extent, &moments)
        self.choice.split.column = -1
        self.stop = reason_to_stop(node)

    cdef void read_bins(self, const int64_t* bins, int count, int64_t* out) noexcept nogil:
        cdef Py_ssize_t width = self.summed.width, _bin, k
        cdef int64_t rows
        if self.summed.weighted:
            memcpy(out, bins, count * width * sizeof(int64_t))
            return
        for _bin in range(count):
            rows = 0
            for k in range(width):
                out[k] = bins[k]
                rows += bins[k] if self.params.n_classes or k else 0
            out[width] = rows
            bins, out = bins + width, out + width + 1

    def search(self, const int64_t[:, ::1] histogram, const int32_t[::1] priors):
        """Return whether the node is to be split. One that cannot be needs no histogram."""
        if self.stop != NONE:
            return False
        if histogram.shape[0] != self.columns.first_bin[self.columns.count]:
            raise ValueError("The histogram does not fit the columns.")
        self.node.priors = <const int32_t*>NULL if priors is None else &priors[0]
        with nogil:
            self.read_bins(&histogram[0, 0], histogram.shape[0], self.histogram)
            self.searcher.search(
                &self.node, self.histogram, self.choice, NULL if self.node.depth else self.merits
            )
        self.stop = <Stop>conclude(&self.node, &self.choice.split, self.choice.tested)
        return self.stop == NONE

    def priors(self):
        """What the search of a root means for the nodes below it."""
        if not self.params.correction:
            return None
        learnt = np.empty(self.columns.count, np.int32)
        cdef int32_t[::1] priors = learnt
        learn_priors(self.merits, self.columns.count, &priors[0])
        return learnt

    def record(self, bint as_leaf):
        """The node's record. Only the limit on leaves makes a leaf of a node that has a split."""
        cdef Records records = Records(self.params.n_classes)
        cdef Stop stop = MAX_LEAF_NODES if as_leaf and self.stop == NONE else self.stop
        records.add(&self.columns, &self.node, &self.choice.split, stop)
        return records.arrays()

    def gain(self):
        """The split's fall in impurity, in units that all nodes share."""
        return self.choice.split.gain * self.node.scoring.gain_unit

    def handed_down(self):
        """What the children inherit of the split's test of many levels."""
        return self.choice.split.levels.column, self.choice.split.levels.reliability

    def children(self):
        """The rows of each child, and its mean as far as the node's scale can tell."""
        cdef const Node* node = &self.node
        cdef const Split* split = &self.choice.split
        cdef double unit = 0 if self.params.n_classes else node.scale.reach / node.scale.amount
        cdef double left = <double>split.left[0] / split.left_weight
        cdef double right = <double>(node.total[0] - split.left[0]) / (
            node.weight - split.left_weight
        )
        return (
            (split.left_rows, node.scale.centre + unit * left),
            (node.count - split.left_rows, node.scale.centre + unit * right),
        )
