"""Hierarchical shrinkage: an estimate is its parent's plus a share of the step in value.

That share, `kept`, is rows / (rows + smoothing) times the split's reliability, or less where that
would take the estimate out of range. A node's estimate never depends on what lies below it.

Pruning compares several smoothings, so all results have a first axis for them.
"""

import numpy as np

from libc.stdint cimport int64_t


def estimates(nodes, const double[:, :] kept):
    """Smoothings x nodes x outputs."""
    cdef const int64_t[::1] parent = nodes.parent
    cdef const double[:, :] value = nodes.value
    result = np.empty((kept.shape[0], value.shape[0], value.shape[1]))
    result[:, 0] = nodes.value[0]
    cdef double[:, :, ::1] estimate = result
    cdef Py_ssize_t node, up, s, k
    with nogil:
        for node in range(1, value.shape[0]):
            up = parent[node]
            for s in range(kept.shape[0]):
                for k in range(value.shape[1]):
                    estimate[s, node, k] = estimate[s, up, k] + kept[s, node] * (
                        value[node, k] - value[up, k]
                    )
    return result


cdef inline double within(double kept, double room, double distance) noexcept nogil:
    """Lower `kept` so that a step of up to `distance` stays short of a limit `room` away."""
    room *= 1 - 1e-12  # so that rounding cannot carry it past
    return kept if kept * distance < room or distance <= 0 else kept * max(room, 0.0) / distance


def kept_for_shares(nodes, const double[::1] smoothings):
    """Each child is shrunk by its own size. No probability reaches 0."""
    cdef const int64_t[::1] parent = nodes.parent
    cdef const double[:, :] value = nodes.value
    cdef const double[:] rows = nodes.effective_rows, reliability = nodes.reliability
    result = np.ones((len(smoothings), len(parent)))
    cdef double[:, ::1] kept = result
    cdef double[:, :, ::1] estimate = np.empty((len(parent), len(smoothings), value.shape[1]))
    cdef Py_ssize_t node, up, s, k
    cdef double share, least
    for s in range(smoothings.shape[0]):
        for k in range(value.shape[1]):
            estimate[0, s, k] = value[0, k]
    with nogil:
        for node in range(1, parent.shape[0]):
            up = parent[node]
            for s in range(smoothings.shape[0]):
                least = share = reliability[up] * rows[node] / (rows[node] + smoothings[s])
                for k in range(value.shape[1]):
                    if value[node, k] < value[up, k]:
                        least = min(least, within(share, estimate[up, s, k], value[up, k]))
                kept[s, node] = least
                for k in range(value.shape[1]):
                    estimate[node, s, k] = estimate[up, s, k] + least * (
                        value[node, k] - value[up, k]
                    )
    return result


def kept_for_means(nodes, const double[::1] smoothings, bint of_rates):
    """Siblings share one factor, by the size of the smaller, so that totals stay as they are.

    No estimate leaves the range of the values on its path and beside it. The size `of_rates` is
    the events that the parent expects, and what shrinks is their ratio to the parent.
    """
    cdef const int64_t[::1] right = nodes.right
    cdef const double[:] mean = nodes.value[:, 0], variance = nodes.variance, weight = nodes.weight
    cdef const double[:] rows = nodes.effective_rows, reliability = nodes.reliability
    cdef const double[:] spread = nodes.deviance if of_rates else nodes.variance
    result = np.ones((len(smoothings), len(right)))
    cdef double[:, ::1] kept = result
    # For each node: the lowest and the highest value so far, then each smoothing's estimate.
    cdef double[:, ::1] state = np.full((len(right), 2 + len(smoothings)), mean[0])
    cdef Py_ssize_t node, child, side, s
    cdef double share, size, low, high, lowest, highest, estimate, noise
    with nogil:
        for node in range(right.shape[0]):
            if right[node] < 0:
                continue
            low = min(mean[node + 1], mean[right[node]])
            high = max(mean[node + 1], mean[right[node]])
            lowest, highest = min(state[node, 0], low), max(state[node, 1], high)
            # A step that dwarfs the spread within both sides needs little shrinking.
            noise = max(spread[node + 1], spread[right[node]])
            noise = noise / spread[node] if noise < spread[node] else 1
            size = min(rows[node + 1], rows[right[node]])
            if of_rates:  # the number of equal events that would vary as the node's total does
                size = rows[node] / (1 + variance[node] / mean[node] / mean[node])
                size *= weight[node + 1] / weight[node] * weight[right[node]] / weight[node]
            for s in range(smoothings.shape[0]):
                estimate = state[node, 2 + s]
                share = reliability[node] * size / (size + smoothings[s] * noise)
                if of_rates:
                    share = min(share * estimate / mean[node], 1.0)
                share = min(
                    within(share, estimate - lowest, mean[node] - low),
                    within(share, highest - estimate, high - mean[node]),
                )
                for side in range(2):
                    child = right[node] if side else node + 1
                    kept[s, child], state[child, 0], state[child, 1] = share, lowest, highest
                    state[child, 2 + s] = estimate + share * (mean[child] - mean[node])
    return result
