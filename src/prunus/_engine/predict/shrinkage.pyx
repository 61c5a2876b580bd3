"""Hierarchical shrinkage: an estimate is its parent's plus a share of the step in value.

That share, `kept`, is rows / (rows + smoothing) times the split's reliability, or less where that
would take the estimate out of range. A node's estimate never depends on what lies below it.
"""

import numpy as np

from libc.stdint cimport int64_t


def estimates(nodes, const double[:] kept):
    """Nodes x outputs."""
    cdef const int64_t[::1] parent = nodes.parent
    cdef const double[:, :] value = nodes.value
    result = np.array(nodes.value, order="C")
    cdef double[:, ::1] estimate = result
    cdef Py_ssize_t node, up, output
    with nogil:
        for node in range(1, estimate.shape[0]):
            for output in range(estimate.shape[1]):
                up = parent[node]
                estimate[node, output] = estimate[up, output] + kept[node] * (
                    value[node, output] - value[up, output]
                )
    return result


cdef inline double within(double kept, double room, double distance) noexcept nogil:
    """Lower `kept` so that a step of up to `distance` stays short of a limit `room` away."""
    return kept if kept * distance < room or distance <= 0 else kept * max(room, 0.0) / distance


def kept_for_shares(nodes, double smoothing):
    """Each child is shrunk by its own size. No probability reaches 0."""
    cdef const int64_t[::1] parent = nodes.parent
    cdef const double[:, :] value = nodes.value
    cdef const double[:] rows = nodes.effective_rows, reliability = nodes.reliability
    result = np.ones(len(parent))
    cdef double[::1] kept = result
    cdef double[:, ::1] estimate = np.array(nodes.value, order="C")
    cdef Py_ssize_t node, up, k
    cdef double share
    with nogil:
        for node in range(1, parent.shape[0]):
            up = parent[node]
            kept[node] = share = reliability[up] * rows[node] / (rows[node] + smoothing)
            for k in range(value.shape[1]):
                if value[node, k] < value[up, k]:
                    kept[node] = min(kept[node], within(share, estimate[up, k], value[up, k]))
            for k in range(value.shape[1]):
                estimate[node, k] = estimate[up, k] + kept[node] * (value[node, k] - value[up, k])
    return result


def kept_for_means(nodes, double smoothing):
    """Siblings share one factor, by the size of the smaller, so that totals stay as they are.

    No estimate leaves the range of the values on its path and beside it.
    """
    cdef const int64_t[::1] right = nodes.right
    cdef const double[:] mean = nodes.value[:, 0], variance = nodes.variance
    cdef const double[:] rows = nodes.effective_rows, reliability = nodes.reliability
    result = np.ones(len(right))
    cdef double[::1] kept = result
    cdef double[:, ::1] state = np.full((len(right), 3), mean[0])  # estimate, lowest, highest
    cdef Py_ssize_t node, child, side
    cdef double share, size, low, high, lowest, highest, estimate, noise
    with nogil:
        for node in range(right.shape[0]):
            if right[node] < 0:
                continue
            low = min(mean[node + 1], mean[right[node]])
            high = max(mean[node + 1], mean[right[node]])
            estimate = state[node, 0]
            lowest, highest = min(state[node, 1], low), max(state[node, 2], high)
            # A step that dwarfs the spread within both sides needs little shrinking.
            noise = max(variance[node + 1], variance[right[node]])
            noise = noise / variance[node] if noise < variance[node] else 1
            size = min(rows[node + 1], rows[right[node]])
            share = reliability[node] * size / (size + smoothing * noise)
            share = min(
                within(share, estimate - lowest, mean[node] - low),
                within(share, highest - estimate, high - mean[node]),
            )
            for side in range(2):
                child = right[node] if side else node + 1
                kept[child], state[child, 1], state[child, 2] = share, lowest, highest
                state[child, 0] = estimate + share * (mean[child] - mean[node])
    return result


def kept_for_rates(nodes, double smoothing):
    """Siblings share one credibility, by the events that the parent expects of the smaller.

    It shrinks their ratios to the parent, so estimates stay positive and totals stay as they are.
    """
    cdef const int64_t[::1] right = nodes.right
    cdef const double[:] mean = nodes.value[:, 0], variance = nodes.variance, weight = nodes.weight
    cdef const double[:] rows = nodes.effective_rows, reliability = nodes.reliability
    cdef const double[:] deviance = nodes.deviance
    result = np.ones(len(right))
    cdef double[::1] kept = result, estimate = np.array(mean)
    cdef Py_ssize_t node, left, child, side
    cdef double events, noise, share
    with nogil:
        for node in range(right.shape[0]):
            if right[node] < 0:
                continue
            left = node + 1
            # The number of equal events that would vary as much as the node's total does.
            events = rows[node] / (1 + variance[node] / mean[node] / mean[node])
            events *= weight[left] / weight[node] * weight[right[node]] / weight[node]
            noise = max(deviance[left], deviance[right[node]])
            noise = noise / deviance[node] if noise < deviance[node] else 1
            share = reliability[node] * events / (events + smoothing * noise)
            share = min(share * estimate[node] / mean[node], 1.0)
            for side in range(2):
                child = right[node] if side else left
                kept[child] = share
                estimate[child] = estimate[node] + share * (mean[child] - mean[node])
    return result
