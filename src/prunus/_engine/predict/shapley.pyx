"""Exact path-dependent SHAP values, in one pass over the tree for a block of rows.

Take a leaf, and a column that its path tests. Let `z` be the share of training weight that follows
the path at those tests, and `o` be 1 if the row does and 0 if not. A Shapley value averages over
the subsets of the other columns, which is the integral, over t from 0 to 1, of including each of
them with probability t. So the leaf gives the column

    estimate * integral of (o - z) / f(t) * product(t),    where f(t) = z (1 - t) + o t

and `product` multiplies the f of all the path's columns. The integrand is a polynomial, which
Gauss-Legendre points integrate exactly. Also (o - z) / f = (o / f - 1) / (1 - t), so an edge need
only add its change in o / f, for the sum of all the leaves below it. The work for a row is then
nodes * points, where TreeSHAP's is nodes * depth squared.
"""

import numpy as np
from scipy.special import roots_legendre

cimport cython
from libc.stdint cimport int64_t, uint8_t

from prunus._engine.core.source cimport Sources, read_values
from prunus._engine.predict.routing cimport Router

from prunus._engine.predict.walks import sum_upward

cdef enum:
    BLOCK = 64  # the most rows that are explained together
    SCRATCH_CELLS = 1 << 21  # fewer rows are taken if their sums would need more


cdef class Shapley:
    """Explains the `estimates` (nodes x outputs) of `nodes`.

    `inputs` holds the column that gets the credit for each split. The parts of a date share one.
    """

    cdef Router router
    cdef const int64_t[::1] parent, depth, right
    cdef const int64_t[::1] features, source  # each split's index among those that get credit
    cdef const int64_t[::1] tested  # each split's index among the columns that the router reads
    cdef int64_t[::1] earlier  # for each split, the depth of the last edge above on its column
    cdef const double[::1] share  # of the parent's weight
    cdef const double[:, :] estimates
    cdef const uint8_t[:, ::1] occurs  # whether an output is nonzero in any leaf below
    cdef const double[::1] points, weights
    cdef Py_ssize_t n_depths
    cdef bint mirrored  # two probabilities add up to one, so only the second is worked out
    cdef readonly Py_ssize_t work  # for one row, roughly in multiplications

    def __cinit__(self, Router router, nodes, inputs, estimates):
        self.mirrored = estimates.shape[1] == 2
        if estimates.shape[1] <= 2:  # a constant changes no value, but a large one costs precision
            estimates = estimates[:, -1:] - estimates[0, -1]
        self.router, self.estimates = router, estimates
        self.parent, self.depth, self.right = nodes.parent, nodes.depth, nodes.right
        features = np.unique(inputs[~nodes.is_leaf]).astype(np.int64)
        self.features, self.n_depths = features, nodes.depth.max() + 1
        self.source = np.searchsorted(features, inputs).astype(np.int64)
        self.tested = np.searchsorted(router.features, nodes.feature).astype(np.int64)
        self.share = nodes.weight / nodes.weight[nodes.parent.clip(0)]
        occurs = sum_upward(nodes.parent, (estimates != 0) & nodes.is_leaf[:, None]) > 0
        self.occurs = occurs.view(np.uint8)
        points, weights = roots_legendre(max((self.link_columns() + 1) // 2, 1))
        self.points = (1 + points) / 2
        self.weights = weights / (1 - points)  # for the range 0 to 1, and divided by 1 - t
        self.work = (len(nodes) + occurs.sum()) * len(points)

    cdef Py_ssize_t link_columns(self) except -1:
        """Fill `earlier`, and return the most columns that any path tests."""
        cdef Py_ssize_t n_nodes = self.parent.shape[0], node, done, most = 0, count = 0
        cdef int64_t[::1] last = np.zeros(self.features.shape[0] + 1, np.int64)
        self.earlier = np.zeros(n_nodes, np.int64)
        for node in range(n_nodes):
            if self.right[node] >= 0:
                self.earlier[node] = last[self.source[node]]
                last[self.source[node]] = self.depth[node] + 1
                count += self.earlier[node] == 0
                continue
            most, done = max(most, count), node
            while done and self.right[self.parent[done]] == done:
                done = self.parent[done]
                last[self.source[done]] = self.earlier[done]
                count -= self.earlier[done] == 0
        return most

    def fill(
        self, Sources sources, Py_ssize_t start, Py_ssize_t stop, double[:, :, ::1] out,
        const int64_t[::1] places,
    ):
        """Write the values of the rows `start` to `stop` into `out`: rows x columns x outputs.

        `places` holds the column of `out` for each input that gets credit, by rising input.
        """
        cdef Walk walk = Walk(self, stop - start)
        cdef Py_ssize_t j
        with nogil:
            while start < stop:
                walk.count = min(walk.block, stop - start)
                for j in range(sources.n_columns):
                    read_values(&sources.columns[j], start, walk.count, &walk.values[j, 0])
                walk.run()
                walk.hand_over(out, places, start)
                start += walk.count


@cython.final
cdef class Walk:
    """A block of rows on its way round the tree.

    The last axis of an array holds the rows, so that the innermost loops are vectorised.
    """

    cdef Shapley tree
    cdef Py_ssize_t block, count, n_points, n_outputs
    cdef double[:, ::1] values  # of each column
    cdef double[:, :, ::1] totals  # the SHAP values so far, of each column and output
    cdef double[:, ::1] change  # in o / f at the edge that is being left, times each point's weight
    # The rest describe the edges of the present path, by the depth at which they end.
    cdef double[::1] z
    cdef double[:, ::1] o
    cdef double[:, ::1] inverse  # 1 / f at each point, for a row whose o is 1
    cdef double[:, :, ::1] product  # at each point
    cdef double[:, :, :, ::1] below  # for each output and point, the leaves' estimate * product

    def __cinit__(self, Shapley tree, Py_ssize_t n_rows):
        cdef Py_ssize_t n_depths = tree.n_depths, n_columns = tree.features.shape[0]
        cdef Py_ssize_t n_points = tree.points.shape[0], n_outputs = tree.estimates.shape[1]
        cdef Py_ssize_t cells_a_row = (n_depths * n_points + n_columns) * (n_outputs + 1)
        self.tree, self.n_points, self.n_outputs = tree, n_points, n_outputs
        self.block = max(min(<Py_ssize_t>BLOCK, SCRATCH_CELLS // cells_a_row, n_rows), 1)
        self.values = np.empty((len(tree.router.features), self.block))
        self.totals = np.zeros((n_columns, n_outputs, self.block))
        self.change = np.empty((n_points, self.block))
        self.z = np.empty(n_depths)
        self.o = np.empty((n_depths, self.block))
        self.inverse = np.empty((n_depths, n_points))
        self.product = np.empty((n_depths, n_points, self.block))
        self.below = np.zeros((n_depths, n_outputs, n_points, self.block))
        self.z[0] = 1
        self.o[0, :] = 1
        self.inverse[0, :] = 1
        self.product[0, :, :] = 1

    cdef void run(self) noexcept nogil:
        cdef const int64_t* parent = &self.tree.parent[0]
        cdef const int64_t* right = &self.tree.right[0]
        cdef Py_ssize_t node, done
        for node in range(1, self.tree.parent.shape[0]):
            self.follow(node)
            self.multiply(node)
            if right[node] >= 0:
                continue
            self.leave_leaf(node)
            done = node
            while right[parent[done]] == done and parent[done]:
                done = parent[done]
                self.leave_inner(done)

    cdef void follow(self, Py_ssize_t node) noexcept nogil:
        """Find the z and o of the edge to `node`."""
        cdef Py_ssize_t parent = self.tree.parent[node], depth = self.tree.depth[node], i
        cdef Py_ssize_t earlier = self.tree.earlier[parent], count = self.count
        cdef double* o = &self.o[depth, 0]
        cdef const double* o_before = &self.o[earlier, 0]
        self.z[depth] = self.z[earlier] * self.tree.share[node]
        if node > parent + 1:  # the right child gets the rows that the left one did not
            for i in range(count):
                o[i] = o_before[i] - o[i]
            return
        self.tree.router.mark_left(parent, &self.values[self.tree.tested[parent], 0], count, o)
        for i in range(count):
            o[i] *= o_before[i]

    cdef void multiply(self, Py_ssize_t node) noexcept nogil:
        """Put the f of the edge to `node` in the product, in place of its column's earlier f."""
        cdef Py_ssize_t depth = self.tree.depth[node], count = self.count, q, i
        cdef Py_ssize_t earlier = self.tree.earlier[self.tree.parent[node]]
        cdef double share = self.tree.share[node], z = self.z[depth], t, rest, kept
        cdef const double* o = &self.o[depth, 0]
        cdef const double* o_before = &self.o[earlier, 0]
        cdef const double* above
        cdef double* product
        for q in range(self.n_points):
            t = self.tree.points[q]
            self.inverse[depth, q] = 1 / (z * (1 - t) + t)
            # The ratio of the two f is `share` for a row that had already left the path.
            rest = z * (1 - t) * self.inverse[earlier, q] - share
            kept = t * self.inverse[earlier, q]
            product, above = &self.product[depth, q, 0], &self.product[depth - 1, q, 0]
            for i in range(count):
                product[i] = above[i] * (share + o_before[i] * rest + o[i] * kept)

    cdef void find_change(self, Py_ssize_t node) noexcept nogil:
        cdef Py_ssize_t depth = self.tree.depth[node], count = self.count, q, i
        cdef Py_ssize_t earlier = self.tree.earlier[self.tree.parent[node]]
        cdef const double* o = &self.o[depth, 0]
        cdef const double* o_before = &self.o[earlier, 0]
        cdef double* change
        cdef double now, before
        for q in range(self.n_points):
            now = self.tree.weights[q] * self.inverse[depth, q]
            before = self.tree.weights[q] * self.inverse[earlier, q]
            change = &self.change[q, 0]
            for i in range(count):
                change[i] = o[i] * now - o_before[i] * before

    cdef void leave_leaf(self, Py_ssize_t node) noexcept nogil:
        """All outputs share one integral, since each is a multiple of the leaf's product."""
        cdef Py_ssize_t depth = self.tree.depth[node], count = self.count, output, q, i
        cdef Py_ssize_t source = self.tree.source[self.tree.parent[node]]
        cdef const double* product = &self.product[depth, 0, 0]
        cdef double integral[BLOCK]
        cdef double estimate
        self.find_change(node)
        for i in range(count):
            integral[i] = 0
        for q in range(self.n_points):
            for i in range(count):
                integral[i] += product[q * self.block + i] * self.change[q, i]
        for output in range(self.n_outputs):
            if self.tree.occurs[node, output]:
                estimate = self.tree.estimates[node, output]
                add_scaled(&self.totals[source, output, 0], integral, estimate, count)
                add_scaled(
                    &self.below[depth - 1, output, 0, 0], product, estimate,
                    self.n_points * self.block,
                )

    cdef void leave_inner(self, Py_ssize_t node) noexcept nogil:
        cdef Py_ssize_t depth = self.tree.depth[node], count = self.count, output, q, i
        cdef Py_ssize_t source = self.tree.source[self.tree.parent[node]]
        cdef const double* change
        cdef double* total
        cdef double* below
        cdef double* above
        cdef double term
        self.find_change(node)
        for output in range(self.n_outputs):
            if not self.tree.occurs[node, output]:
                continue
            total = &self.totals[source, output, 0]
            for q in range(self.n_points):
                below, change = &self.below[depth, output, q, 0], &self.change[q, 0]
                above = &self.below[depth - 1, output, q, 0]
                for i in range(count):
                    term, below[i] = below[i], 0
                    total[i] += term * change[i]
                    above[i] += term

    cdef void hand_over(
        self, double[:, :, ::1] out, const int64_t[::1] places, Py_ssize_t first
    ) noexcept nogil:
        """Move the totals to the rows of `out` from `first`."""
        cdef Py_ssize_t i, j, output, n_outputs = self.n_outputs, block = self.block
        cdef bint mirrored = self.tree.mirrored
        cdef double* total
        cdef double* cell
        for i in range(self.count):
            for j in range(self.totals.shape[0]):
                total, cell = &self.totals[j, 0, i], &out[first + i, places[j], 0]
                if mirrored:
                    cell[0], cell[1], total[0] = 0 - total[0], total[0], 0
                    continue
                for output in range(n_outputs):
                    cell[output], total[output * block] = total[output * block], 0


cdef inline void add_scaled(
    double* sums, const double* terms, double factor, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        sums[i] += factor * terms[i]
