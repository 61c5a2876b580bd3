"""Moves the root of a two-level tree to suit the splits below it.

Each row is scored by how much better the left subtree predicts it than the right. The ordinary
search, run on those scores as a numeric target, then finds the exact cut or grouping.
"""

from libc.math cimport isnan
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memset

from prunus._engine.core.memory cimport Arena
from prunus._engine.core.source cimport value_at
from prunus._engine.core.structs cimport SORTED, SQUARED_ERROR, Column, Node, Split
from prunus._engine.core.summary cimport summarise
from prunus._engine.grow.partition cimport mark_bins
from prunus._engine.prepare.sample cimport Sample
from prunus._engine.search.search cimport new_searcher


cdef class Recutter:
    """Fill `root_sides` and `child_sides`, then call `recut`."""

    def __cinit__(self, Sample sample):
        self.arena, self.params = Arena(), sample.params
        self.searcher = new_searcher(sample.columns, sample.params.width, sample.count)
        self.params.criterion, self.params.n_classes = SQUARED_ERROR, 0
        self.params.power, self.params.directions = 0, NULL
        self.params.width = 2 + self.params.weighted
        self.rows.y = <double*>self.arena.take(sample.count, sizeof(double))
        self.rows.amount = <int64_t*>self.arena.take(sample.count, sizeof(int64_t))
        self.rows.weight = <int64_t*>self.arena.take(sample.count, sizeof(int64_t))
        self.means = <double*>self.arena.take(4 * sample.params.width, sizeof(double))
        cdef Py_ssize_t size = sample.count + sample.columns.most_bins
        self.root_sides = <uint8_t*>self.arena.take(3 * size, 1)
        self.child_sides[0] = self.root_sides + size
        self.child_sides[1] = self.root_sides + 2 * size

    cdef void apply(
        self, const Node* node, int child, const Split* split, double cut
    ) noexcept nogil:
        """Put a child's split to all the rows of the node."""
        cdef uint8_t* sides = self.child_sides[child]
        if split.column < 0:
            memset(sides, 0, node.count)
            return
        cdef const Column* column = &self.searcher.columns.items[split.column]
        cdef Py_ssize_t i
        cdef double value
        if column.layout != SORTED:
            mark_bins(self.searcher.columns, node, split, sides)
            return
        for i in range(node.count):
            value = value_at(&column.source, node.rows.index[i])
            sides[i] = not split.missing_left if isnan(value) else value > cut

    cdef int recut(self, const Node* node, int column, Split** found) except -1 nogil:
        """Point `found` at the split, whose sums are of the scores; return whether there is one."""
        cdef Node scored = node[0]
        cdef int64_t total[3]
        self.score_rows(node)
        self.rows.index, self.rows.w = node.rows.index, node.rows.w
        scored.params, scored.rows, scored.total = &self.params, self.rows, total
        summarise(&scored, NULL, NULL)
        if scored.stats.pure or scored.scale.reach < 1e-9:  # the scores differ only by rounding
            return False
        self.searcher.first, self.searcher.last = column, column + 1
        self.searcher.search(&scored, NULL, &self.searcher.choices[0], NULL)
        found[0] = &self.searcher.choices[0].split
        return found[0].column >= 0

    cdef void score_rows(self, const Node* node) noexcept nogil:
        """By squared error, with a class taken as a unit vector."""
        cdef Py_ssize_t i, k = 0, size = max(node.params.n_classes, 1), leaf, left, right
        cdef double weights[4]
        cdef double squares[4]
        cdef double* means = self.means
        cdef double weight, target = 1, shrink = 1 / node.scale.reach
        memset(means, 0, 4 * size * sizeof(double))
        for leaf in range(4):
            weights[leaf] = squares[leaf] = 0
        for i in range(node.count):
            leaf = 2 * self.root_sides[i] + self.child_sides[self.root_sides[i]][i]
            weight = node.rows.w[i] if node.rows.w else 1
            if node.rows.y:
                target = (node.rows.y[i] - node.stats.mean) * shrink
            else:
                k = node.rows.label[i]
            weights[leaf] += weight
            means[leaf * size + k] += weight * target
        for leaf in range(4):
            for i in range(leaf * size, (leaf + 1) * size):
                means[i] /= weights[leaf] or 1
                squares[leaf] += means[i] * means[i]
        for i in range(node.count):
            left, right = self.child_sides[0][i], 2 + self.child_sides[1][i]
            if node.rows.y:
                target = (node.rows.y[i] - node.stats.mean) * shrink
            else:
                k = node.rows.label[i]
            self.rows.y[i] = squares[right] - squares[left] + 2 * target * (
                means[left * size + k] - means[right * size + k]
            )
