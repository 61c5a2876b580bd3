"""Fits a split to the two subtrees below it.

Each row is scored by how much better the left subtree predicts it than the right. The scores then
stand in for the target, and a split that separates them suits those subtrees.
"""

from libc.math cimport fabs
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy, memset

from prunus._engine.core.memory cimport Arena
from prunus._engine.core.scoring cimport excess
from prunus._engine.core.structs cimport (
    CATEGORY, NARROW, SORTED, SQUARED_ERROR, WIDE, Column, Node, Rows, Split,
)
from prunus._engine.core.summary cimport summarise
from prunus._engine.divide.partition cimport move_indices
from prunus._engine.optimize.conditions cimport (
    Condition, Step, child_step, condition_of, mark_rows,
)
from prunus._engine.optimize.losses cimport Loss, fit_leaf
from prunus._engine.optimize.sweeps cimport (
    Sweep, score_at, score_of, start_sweep, sweep_bins, sweep_entries,
)
from prunus._engine.prepare.sample cimport Sample
from prunus._engine.search.search cimport new_searcher


cdef class Recutter:
    """Call `route` with a tree of up to `max_leaves`, then `score`, then `search` or `recut`."""

    def __cinit__(self, Sample sample, int max_leaves):
        cdef Py_ssize_t count = sample.count, width = sample.params.width
        cdef const Column* items = sample.columns.items
        cdef Py_ssize_t j
        for j in range(sample.columns.count):
            if items[j].layout == WIDE and items[j].meaning != CATEGORY:
                raise ValueError("Recutting needs a presort without wide numbers.")
        cdef Arena arena = Arena()
        self.arena, self.params, self.columns = arena, sample.params, sample.columns
        self.searcher = new_searcher(sample.columns, &sample.params, count)
        self.params.criterion, self.params.n_classes = SQUARED_ERROR, 0
        self.params.power, self.params.directions, self.params.groups = 0, NULL, NULL
        self.params.width = 2 + self.params.weighted
        self.rows.y = <double*>arena.take(count, sizeof(double))
        self.rows.amount = <int64_t*>arena.take(count, sizeof(int64_t))
        self.rows.weight = <int64_t*>arena.take(count, sizeof(int64_t))
        self.histogram = <int64_t*>arena.take(
            self.params.width * self.columns.first_bin[self.columns.n_narrow], sizeof(int64_t)
        )
        self.sides = <uint8_t*>arena.take(count + self.columns.most_bins, 1)
        self.marks = <uint8_t*>arena.take(count + self.columns.most_bins, 1)
        self.leaves[0] = <uint16_t*>arena.take(count, sizeof(uint16_t))
        self.leaves[1] = <uint16_t*>arena.take(count, sizeof(uint16_t))
        self.leaf_sums = <double*>arena.take(2 * max_leaves * width, sizeof(double))
        self.routed = <uint32_t*>arena.take(3 * count + 1, sizeof(uint32_t))

    cdef void route(self, const Node* node, const Step* tree) noexcept nogil:
        """Send all the node's rows down both children of a tree. A leaf's number is its step's."""
        cdef Py_ssize_t i, count = node.count
        cdef int side
        mark_rows(self.columns, &tree.condition, node.rows.index, count, self.sides)
        self.n_leaves = tree.size
        for side in range(2):
            memcpy(self.routed, node.rows.index, count * sizeof(uint32_t))
            for i in range(count):
                self.routed[count + i] = i
            descend(self, tree, child_step(tree, side), 0, count, count, self.leaves[side])

    cdef bint score(self, const Node* node, const Loss* loss) noexcept nogil:
        """Return whether the rows' scores differ."""
        cdef const Rows* rows = &node.rows
        cdef Py_ssize_t i, width = max(node.params.n_classes, 2)
        cdef const double* left
        cdef const double* right
        fit_leaves(self, node, loss, width)
        for i in range(node.count):
            left = self.leaf_sums + self.leaves[0][i] * width
            right = self.leaf_sums + self.leaves[1][i] * width
            if rows.y:
                self.rows.y[i] = right[0] - left[0] + (right[1] - left[1]) * scaled(node, i)
            else:
                self.rows.y[i] = right[rows.label[i]] - left[rows.label[i]]
        if not summarise_scores(self, node):
            return False
        cdef Sweep sweep = start_sweep(&self.scored)
        cdef double surplus = -sweep.half
        for i in range(node.count):
            surplus += score_at(&sweep, i) * (1 - self.sides[i])
        self.surplus = surplus + sweep.tolerance
        return True

    cdef int search(self, int column, Split** found) except -1 nogil:
        """Point `found` at the column's best split of the scores; return whether there is one."""
        self.searcher.first, self.searcher.last = column, column + 1
        self.searcher.search(&self.scored, NULL, &self.searcher.choices[0], NULL)
        found[0] = &self.searcher.choices[0].split
        return found[0].column >= 0

    cdef int recut(self, int j, Recut* found) except -1 nogil:
        """Find the column's split of least loss, if the leaves keep their estimates.

        Return whether it beats the split in hand. Levels are grouped by the ordinary search, which
        knows which of them are too thin to judge.
        """
        cdef const Column* column = &self.columns.items[j]
        cdef Sweep sweep = start_sweep(&self.scored)
        cdef Split* split
        if column.meaning == CATEGORY:
            if not self.search(j, &split):
                return False
            found.condition = condition_of(self.columns, &self.scored, split)
            sweep.surplus = score_of(&sweep, split.left[0], split.left_weight) - sweep.half
        else:
            if column.layout == SORTED:
                sweep_entries(&sweep, column)
            elif column.layout == NARROW:
                sweep_bins(&sweep, column, histogram_of(self, j))
            if sweep.floor < 0:
                return False
            found.condition = Condition(j, sweep.cut, sweep.missing_left, NULL, 0)
        found.gain, found.swapped = fabs(sweep.surplus) - self.surplus, sweep.surplus < 0
        return found.gain > 0

    cdef int reproduce(
        self, const Node* node, const Condition* condition, Split** found, bint* swapped
    ) except -1 nogil:
        """Find the split nearest to a condition, in the form that the search gives every split."""
        cdef Py_ssize_t i
        mark_rows(self.columns, condition, node.rows.index, node.count, self.sides)
        for i in range(node.count):
            self.rows.y[i] = self.sides[i]
        if not summarise_scores(self, node) or not self.search(condition.column, found):
            return False
        swapped[0] = excess(&self.scored, found[0].left[0], found[0].left_weight) > 0
        return True


cdef void descend(
    Recutter self, const Step* tree, const Step* step, Py_ssize_t start, Py_ssize_t count,
    Py_ssize_t n_routed, uint16_t* leaves,
) noexcept nogil:
    """Route `count` of the `n_routed` rows, from `start` on, down to their leaves."""
    cdef uint32_t* rows = self.routed + start
    cdef uint32_t* positions = rows + n_routed
    cdef uint32_t* spare = self.routed + 2 * n_routed
    cdef Py_ssize_t i, n_left
    cdef uint16_t number = step - tree
    if step.size == 1:
        for i in range(count):
            leaves[positions[i]] = number
        return
    mark_rows(self.columns, &step.condition, rows, count, self.marks)
    if step.size == 3:
        for i in range(count):
            leaves[positions[i]] = number + 1 + self.marks[i]
        return
    move_indices(rows, self.marks, count, spare)
    n_left = move_indices(positions, self.marks, count, spare)
    descend(self, tree, child_step(step, False), start, n_left, n_routed, leaves)
    descend(self, tree, child_step(step, True), start + n_left, count - n_left, n_routed, leaves)


cdef inline double scaled(const Node* node, Py_ssize_t i) noexcept nogil:
    """A numeric target, brought to a size near 1. A deviance allows scaling, but no shift."""
    if node.params.power:
        return min(node.rows.y[i] / node.stats.mean, 1e100)  # so that its losses stay finite
    return (node.rows.y[i] - node.stats.mean) / node.scale.reach


cdef void fit_leaves(
    Recutter self, const Node* node, const Loss* loss, Py_ssize_t width
) noexcept nogil:
    """Each leaf learns from the rows that the split in hand sends to it."""
    cdef const Rows* rows = &node.rows
    cdef double weight
    cdef double* sums
    cdef Py_ssize_t i
    memset(self.leaf_sums, 0, self.n_leaves * width * sizeof(double))
    for i in range(node.count):
        sums = self.leaf_sums + self.leaves[self.sides[i]][i] * width
        weight = rows.w[i] if rows.w else 1
        if rows.y:
            sums[0] += weight
            sums[1] += weight * scaled(node, i)
        else:
            sums[rows.label[i]] += weight
    for i in range(self.n_leaves):
        fit_leaf(loss, self.leaf_sums + i * width, width)


cdef bint summarise_scores(Recutter self, const Node* node) noexcept nogil:
    self.rows.index, self.rows.w = node.rows.index, node.rows.w
    self.scored = node[0]
    self.scored.params, self.scored.rows, self.scored.total = &self.params, self.rows, self.total
    summarise(&self.scored, NULL, NULL)
    return not self.scored.stats.pure and self.scored.scale.reach >= 1e-9  # more than rounding


cdef const int64_t* histogram_of(Recutter self, int j) except NULL nogil:
    cdef const Column* column = &self.columns.items[j]
    cdef int64_t* bins = self.histogram + self.columns.first_bin[column.slot] * self.params.width
    memset(bins, 0, column.n_bins * self.params.width * sizeof(int64_t))
    self.searcher.first, self.searcher.last = j, j + 1
    self.searcher.fill_histogram(&self.scored, self.histogram, NULL)
    return bins
