"""Makes the leaves of a finished tree monotone, by isotonic regression.

Growth puts the two sides of a constrained split in order, but not the leaves below them. Two leaves
are compared only if a row can pass from one to the other by a change in one constrained column.
That costs far less accuracy than holding whole subtrees apart.
"""

import numpy as np

from libc.math cimport INFINITY, isnan
from libc.stdint cimport int8_t, int64_t, uint8_t


# These come within about 1% of the least sum of squares. Pooling then makes the order exact.
cdef int ROUNDS = 8, SWEEPS = 12


def in_order(nodes, estimate, directions):
    """The `estimate` with its last output monotone: a mean, or the share of the second class.

    Every step moves two sets of leaves against each other, so totals hold.
    """
    cdef Neighbours neighbours = Neighbours(nodes, directions)
    weights = nodes.weight.clip(1e-300)
    cdef Pools pools = Pools(nearly_isotonic(neighbours, estimate[:, -1], weights), weights)
    while True:
        values = pools.values()
        higher, lower = neighbours.out_of_order(values)
        if not len(higher):
            break
        worst_first = np.argsort(values[lower] - values[higher], kind="stable")
        pools.merge(higher[worst_first], lower[worst_first])
    return np.column_stack([1 - values, values] if estimate.shape[1] == 2 else [values])


cdef object nearly_isotonic(Neighbours neighbours, values, const double[:] weights):
    """Hildreth's method, on the pairs that have been found out of order so far.

    Each pair keeps the amount that it has moved from its higher leaf to its lower, and gives it
    back once other pairs make it needless. Pooling cannot, so alone it would flatten too much.
    """
    result = np.array(values)
    cdef double[::1] value = result, moved = np.empty(0)
    cdef const double[::1] inverse = np.reciprocal(weights)
    cdef double lowest = result.min(), highest = result.max(), amount, undoable
    cdef const int64_t[::1] pairs = np.empty(0, np.int64)
    cdef Py_ssize_t _round, _sweep, i, a, b
    for _round in range(ROUNDS):
        higher, lower = neighbours.out_of_order(result)
        if not len(higher):
            break
        found = higher << 32 | lower
        found = found[~np.isin(found, pairs, assume_unique=True)]
        pairs, moved = np.append(pairs, found), np.append(moved, np.zeros(len(found)))
        for _sweep in range(SWEEPS):
            for i in range(pairs.shape[0]):
                a, b = pairs[i] >> 32, pairs[i] & 0xFFFFFFFF
                undoable = min(weights[a] * (highest - value[a]), weights[b] * (value[b] - lowest))
                amount = (value[a] - value[b]) / (inverse[a] + inverse[b])
                amount = max(amount, -min(moved[i], undoable))
                moved[i] += amount
                value[a] -= amount * inverse[a]
                value[b] += amount * inverse[b]
    return result.clip(lowest, highest)


cdef class Pools:
    """Disjoint sets of nodes. Only the mean and the weight of a set's `head` are up to date."""

    cdef int64_t[::1] link
    cdef double[::1] mean, weight

    def __cinit__(self, values, weights):
        self.link = np.arange(len(values), dtype=np.int64)
        self.mean, self.weight = np.array(values), np.array(weights)

    cdef Py_ssize_t head(self, Py_ssize_t node) noexcept:
        while self.link[node] != node:
            self.link[node] = self.link[self.link[node]]
            node = self.link[node]
        return node

    cdef object values(self):
        cdef Py_ssize_t node
        for node in range(self.link.shape[0]):
            self.mean[node] = self.mean[self.head(node)]
        return np.array(self.mean)

    cdef void merge(self, const int64_t[::1] higher, const int64_t[::1] lower) noexcept:
        """Pool each pair that earlier ones have not put in order."""
        cdef Py_ssize_t i, a, b
        cdef double share
        for i in range(higher.shape[0]):
            a, b = self.head(higher[i]), self.head(lower[i])
            if self.mean[a] > self.mean[b]:
                self.link[a] = b
                self.weight[b] += self.weight[a]
                share = self.weight[a] / self.weight[b]
                self.mean[b] += share * (self.mean[a] - self.mean[b])


cdef struct Reach:  # the values of one column that lead to a leaf
    double above, up_to
    bint missing
    int n_lists  # of levels, on the path, that they must all be in
    Py_ssize_t last_list  # the node that has one of those


cdef class Neighbours:
    """Finds, for each leaf, the lowest of the leaves that must not lie below it."""

    cdef const int64_t[::1] parent, right, end, feature, first_level
    cdef const double[:] cut
    cdef const uint8_t[:] missing_left
    cdef const int8_t[::1] direction  # of each node's split
    cdef const int64_t[::1] slot  # of each listed level, among those of all columns
    cdef int64_t[::1] lists  # for each slot, the lists that hold it; negative if one bars it
    cdef Reach[::1] reach  # for each column that is split on
    cdef double[::1] least  # the lowest leaf below each node

    def __cinit__(self, nodes, directions):
        self.parent, self.right, self.end = nodes.parent, nodes.right, nodes.end
        self.cut, self.missing_left = nodes.cut, nodes.missing_left.view(np.uint8)
        # Missing values have no place in the order, so a split of them from the rest has none.
        self.direction = np.array(directions, np.int8)[nodes.feature] * (nodes.cut != INFINITY)
        self.feature = feature = np.unique(nodes.feature, return_inverse=True)[1].astype(np.int64)
        self.first_level = np.append(nodes.level_start, len(nodes.levels))
        keys = np.repeat(feature, nodes.level_count) << 32 | nodes.levels
        self.slot = np.unique(keys, return_inverse=True)[1].astype(np.int64)
        self.lists = np.zeros(len(keys), np.int64)
        fields = np.dtype("f8,f8,i4,i4,p", align=True)
        self.reach = np.full(feature.max() + 1, np.array((-INFINITY, INFINITY, 1, 0, -1), fields))

    cdef tuple out_of_order(self, values):
        """Pairs of leaves, of which the first is higher and should not be."""
        cdef Py_ssize_t node, count = len(values)
        self.least = np.array(values)
        for node in range(count - 1, -1, -1):
            if self.right[node] >= 0:
                self.least[node] = min(self.least[node + 1], self.least[self.right[node]])
        found = np.arange(count, dtype=np.int64)
        cdef int64_t[::1] lowest = found
        with nogil:
            for node in range(count):
                if self.right[node] < 0:
                    lowest[node] = self.lowest_above(node)
        higher = np.flatnonzero(found != np.arange(count))
        return higher.astype(np.int64), found[higher]

    cdef Py_ssize_t lowest_above(self, Py_ssize_t leaf) noexcept nogil:
        """The leaf itself if it is in order."""
        cdef Py_ssize_t lowest = leaf, child = leaf, node, other
        cdef bint is_left, followed = False
        cdef Reach own
        cdef Reach* reach
        while child:
            node = self.parent[child]
            is_left = child == node + 1
            child, other = node, self.right[node] if is_left else node + 1
            if self.direction[node] != 2 * is_left - 1 or self.least[other] >= self.least[lowest]:
                continue
            if not followed:
                followed = self.follow(leaf, 1)
            reach = &self.reach[self.feature[node]]
            own = reach[0]
            if own.above < own.up_to:  # then its rows can move to any value across the cut
                reach.above = self.cut[node] if is_left else -INFINITY
                reach.up_to, reach.missing = INFINITY if is_left else self.cut[node], False
                lowest = self.lowest_reached(other, lowest)
                reach[0] = own
        if followed:
            self.follow(leaf, -1)
        return lowest

    cdef bint follow(self, Py_ssize_t child, int sign) noexcept nogil:
        """Narrow each column's reach to a leaf's path or, with a `sign` of -1, open it again."""
        cdef Py_ssize_t node, i, barred = -self.parent.shape[0]
        cdef bint is_left
        cdef Reach* reach
        while child:
            node = self.parent[child]
            child, is_left, reach = node, child == node + 1, &self.reach[self.feature[node]]
            for i in range(self.first_level[node], self.first_level[node + 1]):
                self.lists[self.slot[i]] += sign * (barred if is_left else 1)
            reach.missing &= self.missing_left[node] == is_left
            if sign < 0:
                reach[0] = Reach(-INFINITY, INFINITY, True, 0, -1)
            elif isnan(self.cut[node]):
                reach.n_lists += not is_left
                reach.last_list = reach.last_list if is_left else node
            elif is_left:
                reach.up_to = min(reach.up_to, self.cut[node])
            else:
                reach.above = max(reach.above, self.cut[node])
        return True

    cdef Py_ssize_t lowest_reached(self, Py_ssize_t top, Py_ssize_t lowest) noexcept nogil:
        """The lowest leaf below `top` that is within reach, unless `lowest` is lower."""
        cdef Py_ssize_t node = top
        while node < self.end[top]:
            if self.least[node] >= self.least[lowest] or (node != top and not self.reaches(node)):
                node = self.end[node]
                continue
            if self.right[node] < 0 and self.least[node] < self.least[lowest]:  # and neither is NaN
                lowest = node
            node += 1
        return lowest

    cdef bint reaches(self, Py_ssize_t child) noexcept nogil:
        """Whether some value within reach passes from a child's parent to it."""
        cdef Py_ssize_t node = self.parent[child], listed
        cdef bint is_left = child == node + 1
        cdef const Reach* reach = &self.reach[self.feature[node]]
        if reach.missing and self.missing_left[node] == is_left:
            return True
        if not isnan(self.cut[node]):
            return reach.above < reach.up_to and (
                reach.above < self.cut[node] if is_left else reach.up_to > self.cut[node]
            )
        listed = self.count_listed(node, reach)
        if not is_left:
            return listed > 0
        return reach.n_lists == 0 or self.count_listed(reach.last_list, reach) > listed

    cdef Py_ssize_t count_listed(self, Py_ssize_t node, const Reach* reach) noexcept nogil:
        """How many of the levels that a node sends right are within reach."""
        cdef Py_ssize_t i, count = 0
        for i in range(self.first_level[node], self.first_level[node + 1]):
            count += self.lists[self.slot[i]] == reach.n_lists
        return count
