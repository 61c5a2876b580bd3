"""Hierarchical shrinkage: an estimate is its parent's plus a share of the step in value.

That `shrinkage` is the one `wanted` for the node, or less where that would take the estimate out
of range. A node's estimate never depends on what lies below it.
"""

import numpy as np

from libc.stdint cimport int64_t


def shrunk_estimates(const int64_t[::1] parent, const double[:, :] value, const double[:] share):
    """Nodes x outputs."""
    result = np.array(value, order="C")
    cdef double[:, ::1] estimate = result
    cdef Py_ssize_t node, up, k
    with nogil:
        for node in range(1, value.shape[0]):
            up = parent[node]
            for k in range(value.shape[1]):
                estimate[node, k] = estimate[up, k] + share[node] * (value[node, k] - value[up, k])
    return result


cdef inline double within(double share, double room, double distance) noexcept nogil:
    """Lower `share` so that a step of up to `distance` stays short of a limit `room` away."""
    room *= 1 - 1e-12  # so that rounding cannot carry it past
    return share if share * distance < room or distance <= 0 else share * max(room, 0.0) / distance


def shrinkage_of_shares(nodes, const double[:] wanted):
    """No probability reaches 0."""
    cdef const int64_t[::1] parent = nodes.parent
    cdef const double[:, :] value = nodes.value
    result = np.ones(len(parent))
    cdef double[::1] shrinkage = result
    cdef double[:, ::1] estimate = np.array(value, order="C")
    cdef Py_ssize_t node, up, k
    cdef double least
    with nogil:
        for node in range(1, parent.shape[0]):
            up, least = parent[node], wanted[node]
            for k in range(value.shape[1]):
                if value[node, k] < value[up, k]:
                    least = min(least, within(wanted[node], estimate[up, k], value[up, k]))
            shrinkage[node] = least
            for k in range(value.shape[1]):
                estimate[node, k] = estimate[up, k] + least * (value[node, k] - value[up, k])
    return result


def shrinkage_of_means(nodes, const double[:] wanted, bint of_rates):
    """Siblings share the left one's factor, so that totals stay as they are.

    No estimate leaves the range of the values on its path and beside it. What shrinks `of_rates`
    is their ratio to the parent.
    """
    cdef const int64_t[::1] right = nodes.right
    cdef const double[:] mean = nodes.value[:, 0]
    result = np.ones(len(right))
    cdef double[::1] shrinkage = result
    # For each node: the lowest and the highest value so far, and the estimate.
    cdef double[:, ::1] state = np.full((len(right), 3), mean[0])
    cdef Py_ssize_t node, child, side
    cdef double share, low, high, lowest, highest, estimate
    with nogil:
        for node in range(right.shape[0]):
            if right[node] < 0:
                continue
            low = min(mean[node + 1], mean[right[node]])
            high = max(mean[node + 1], mean[right[node]])
            lowest, highest = min(state[node, 0], low), max(state[node, 1], high)
            share, estimate = wanted[node + 1], state[node, 2]
            if of_rates and mean[node] > 0:
                share = min(share * estimate / mean[node], 1.0)
            share = min(
                within(share, estimate - lowest, mean[node] - low),
                within(share, highest - estimate, high - mean[node]),
            )
            for side in range(2):
                child = right[node] if side else node + 1
                shrinkage[child], state[child, 0], state[child, 1] = share, lowest, highest
                state[child, 2] = estimate + share * (mean[child] - mean[node])
    return result
