"""Single passes over the nodes of a tree in preorder, where a parent precedes its children."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t

from prunus._engine.core.deviance cimport unit_deviance
from prunus._engine.core.memory cimport Arena


def link(is_leaf):
    """Each node's parent, right child, subtree end and depth, from the pattern of leaves."""
    cdef const uint8_t[::1] leaf = is_leaf.view(np.uint8)
    cdef Py_ssize_t n = leaf.shape[0], node, waiting = -1
    links = np.empty((4, n), np.int64)
    cdef int64_t* parent = <int64_t*>Arena().hold(links, np.int64)
    cdef int64_t* right = parent + n
    cdef int64_t* end = right + n
    cdef int64_t* depth = end + n
    for node in range(n):
        if node and waiting < 0:
            raise ValueError("The nodes do not form one binary tree.")
        parent[node], right[node] = waiting, -1
        depth[node] = depth[waiting] + 1 if node else 0
        if node > waiting + 1:
            right[waiting] = node
        if not leaf[node]:
            waiting = node
            continue
        end[node] = node + 1
        while waiting >= 0 and right[waiting] >= 0:
            end[waiting] = node + 1
            waiting = parent[waiting]
    if n == 0 or waiting >= 0:
        raise ValueError("The nodes do not form one binary tree.")
    links.setflags(write=False)
    return links[0], links[1], links[2], links[3]


def sum_upward(const int64_t[::1] parent, amounts):
    """Add up `amounts` (nodes x anything) over each node's subtree."""
    result = np.array(amounts, dtype=np.float64, order="C")
    cdef double[:, ::1] total = result.reshape(len(result), -1)
    cdef Py_ssize_t node, column
    with nogil:
        for node in range(total.shape[0] - 1, 0, -1):
            for column in range(total.shape[1]):
                total[parent[node], column] += total[node, column]
    return result


def sum_by_step(
    const int64_t[::1] first, const int64_t[::1] last, const double[:, :] amounts,
    Py_ssize_t n_steps,
):
    """Sum each row of `amounts` over the nodes that last from step `first` to before `last`."""
    result = np.zeros((2, amounts.shape[0], n_steps + 1))
    cdef double[:, :, ::1] sums = result  # of the nodes that come, and of those that go
    cdef Py_ssize_t row, node, step
    cdef double total
    with nogil:
        for node in range(amounts.shape[1]):
            for row in range(amounts.shape[0]):
                sums[0, row, first[node]] += amounts[row, node]
                sums[1, row, last[node]] += amounts[row, node]
        for row in range(amounts.shape[0]):
            total = 0
            for step in range(n_steps):
                total += sums[0, row, step] - sums[1, row, step]
                sums[0, row, step] = total
    return result[0, :, :n_steps]


def sum_powers(
    const int64_t[::1] parent,
    const double[:] mean,
    const int64_t[:] leaves,
    const double[:] y,
    const double[:] weights,
    double unit,
):
    """For each node, the weighted sums of (y - mean) / unit to the powers 1 to 4, over its rows.

    Each node sums about its own mean, so nothing cancels however far that is from the root's. The
    last sum is of y itself, for rows whose mean is far from the one given.
    """
    result = np.zeros((parent.shape[0], 6))
    cdef double[:, ::1] sums = result  # of the powers 0 to 4, and of y
    cdef double moved[5]
    cdef Py_ssize_t row, node, power, lowest
    cdef double deviation, part, shrink = 1 / unit
    with nogil:
        for row in range(leaves.shape[0]):
            node, part = leaves[row], 1 if weights is None else weights[row]
            deviation = (y[row] - mean[node]) * shrink
            sums[node, 5] += part * y[row]
            for power in range(5):
                sums[node, power] += part
                part *= deviation
        for node in range(parent.shape[0] - 1, 0, -1):
            deviation = (mean[node] - mean[parent[node]]) * shrink
            for power in range(5):
                moved[power] = sums[node, power]
            for lowest in range(4):  # the binomial theorem, by Pascal's triangle
                for power in range(4, lowest, -1):
                    moved[power] += deviation * moved[power - 1]
            for power in range(5):
                sums[parent[node], power] += moved[power]
            sums[parent[node], 5] += sums[node, 5]
    return result[:, 1:]


def unit_deviances(const double[:] ratios, double power):
    """The Tweedie deviance of each ratio from a mean of 1."""
    result = np.empty(ratios.shape[0])
    cdef double[::1] deviances = result
    cdef Py_ssize_t i
    with nogil:
        for i in range(ratios.shape[0]):
            deviances[i] = unit_deviance(ratios[i], power)
    return result


def sum_deviances(
    Py_ssize_t n_nodes, const int64_t[:] leaves, const double[:] y, const double[:] weights,
    double unit, double power, bint counted,
):
    """For each leaf, the sums that `prunus._targets.rates.Rates` describes."""
    result = np.zeros((n_nodes, 9))
    cdef double[:, ::1] sums = result
    cdef double terms[9]
    cdef double u, a, w, v
    cdef Py_ssize_t row, k
    with nogil:
        for row in range(leaves.shape[0]):
            u, w = y[row] / unit, 1 if weights is None else weights[row]
            a, v = unit_deviance(u, power), w if counted else w * w
            terms[:] = [w * u, w * a, w * u * u, v, v * u, v * a, v * u * u, v * u * a, v * a * a]
            for k in range(9):
                sums[leaves[row], k] += terms[k]
    return result
