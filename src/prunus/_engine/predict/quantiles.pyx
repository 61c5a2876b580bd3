"""Quantiles and pinball losses of every node, by walking from each row's leaf up to the root.

`leaves` holds the position of each row's leaf, and `parent` that of each node's parent, or -1.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int64_t


cdef struct Climb:  # what a row needs at each node on its way up, in one cache line
    double weight, next_mark
    int64_t parent


def mid_ranks(const Py_ssize_t[::1] order, const double[:] y, const double[:] weights):
    """The share of the weight below each row, with half of that tied with it. `order` sorts `y`."""
    result = np.empty(y.shape[0])
    cdef double[::1] ranks = result
    cdef Py_ssize_t start = 0, stop, i
    cdef double below = 0, tied
    with nogil:
        while start < order.shape[0]:
            stop, tied = start, 0
            while stop == start or stop < order.shape[0] and y[order[stop]] == y[order[start]]:
                tied += 1 if weights is None else weights[order[stop]]
                stop += 1
            for i in range(start, stop):
                ranks[order[i]] = below + tied / 2
            start, below = stop, below + tied
    result /= below
    return result


def values_at(
    const int64_t[::1] parent, const int64_t[::1] leaves, const double[::1] y,
    const double[::1] weights, const double[:, ::1] marks,
):
    """Nodes x marks: the least `y`, which is rising, at which a node's weight reaches each mark.

    It is NaN where the weight never does.
    """
    result = np.full((marks.shape[0], marks.shape[1]), np.nan)
    cdef double[:, ::1] found = result
    cdef char[::1] memory = np.empty(parent.shape[0] * sizeof(Climb), np.byte)
    cdef Climb* climbs = <Climb*>&memory[0]
    cdef Climb* climb
    cdef Py_ssize_t row, node, k
    with nogil:
        for node in range(parent.shape[0]):
            climbs[node] = Climb(0, -INFINITY, parent[node])
        for row in range(leaves.shape[0]):
            node = leaves[row]
            while node >= 0:
                climb = &climbs[node]
                climb.weight += weights[row]
                if climb.weight >= climb.next_mark:
                    climb.next_mark = INFINITY
                    for k in range(marks.shape[1]):
                        if marks[node, k] > climb.weight:
                            climb.next_mark = min(climb.next_mark, marks[node, k])
                        elif found[node, k] != found[node, k]:
                            found[node, k] = y[row]
                node = climb.parent
    return result


def sum_pinball(
    const int64_t[::1] parent, const int64_t[:] leaves, const double[:] y, const double[:] weights,
    const double[:] estimate, double quantile, double scale=0,
):
    """The weighted sum of each node's losses.

    With a `scale`, the sums of (loss / scale)², and of the square of its change from the root's.
    """
    result = np.zeros((2, parent.shape[0]))
    cdef double[:, ::1] sums = result
    cdef Py_ssize_t row, node
    cdef double loss, at_root
    with nogil:
        for row in range(leaves.shape[0]):
            node, at_root = leaves[row], pinball(y[row] - estimate[0], quantile)
            while node >= 0:
                loss = pinball(y[row] - estimate[node], quantile)
                if scale:
                    sums[0, node] += weights[row] * (loss / scale) ** 2
                    sums[1, node] += weights[row] * ((loss - at_root) / scale) ** 2
                else:
                    sums[0, node] += weights[row] * loss
                node = parent[node]
    return result


cdef inline double pinball(double error, double quantile) noexcept nogil:
    return max(quantile * error, (quantile - 1) * error)
