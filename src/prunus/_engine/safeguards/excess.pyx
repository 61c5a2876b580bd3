"""Gives a tree that was grown on a winsorised target the rest of its total back.

A row's *excess* is what winsorising took off it. Sums are by node, in shares of the root's weight.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from prunus._engine.core.memory cimport Arena


cdef struct Sums:
    double rows, weight, mean  # of the winsorised target
    double excess, excess_squares  # of the rows' weighted excesses
    double squares  # what the excess adds to the squared deviations from that mean
    double given  # the total of all that was taken off, faults included
    double part  # of the root's excess, that the estimate gets


def restore_excess(
    nodes, cases, const double[::1] winsorised, const double[::1] kept, bint frequency,
    bint in_proportion,
):
    """Each node's mean and variance, and what its mean lacks of that of the targets as given.

    `cases` are the rows beyond the limits. Their `kept` values have only the faults capped.
    """
    cdef const int64_t[::1] right = nodes.right, parent = nodes.parent
    cdef const int64_t[::1] leaves = cases.leaves.astype(np.int64)
    cdef const double[:] mean = nodes.value[:, 0], weight = nodes.weight, rows = nodes.rows
    cdef const double[:] values = cases.values, weights = cases.weights
    cdef Py_ssize_t count = len(right), node, i
    results = np.array(mean), np.array(nodes.stats["variance"]), np.zeros(count)
    cdef double[::1] value = results[0], variance = results[1], capped = results[2]
    cdef Arena arena = Arena()
    cdef Sums* sums = <Sums*>arena.take_zeroed(count, sizeof(Sums))
    cdef double w, excess, lowest = 0, highest = 0
    for node in range(count):
        sums[node].weight, sums[node].mean = weight[node] / weight[0], mean[node]
        sums[node].rows = rows[node]
    for i in range(len(leaves)):
        node, w, excess = leaves[i], weights[i] / weight[0], kept[i] - winsorised[i]
        lowest, highest = min(lowest, excess), max(highest, excess)
        sums[node].squares += w * excess * (excess + 2 * (winsorised[i] - mean[node]))
        while node >= 0:
            sums[node].excess += w * excess
            sums[node].excess_squares += w * excess * excess * (1 / weight[0] if frequency else w)
            sums[node].given += w * (values[i] - winsorised[i])
            node = parent[node]
    sums[0].part = sums[0].excess
    for node in range(count):
        if not sums[node].weight:  # as after a refit; the caller gives it its parent's figures
            continue
        if right[node] >= 0:
            divide(
                &sums[node], &sums[node + 1], &sums[right[node]], in_proportion,
                lowest < 0 < highest,
            )
        value[node] = mean[node] + sums[node].part / sums[node].weight
        capped[node] = (sums[node].given - sums[node].part) / sums[node].weight
    # A leaf has the spread of its rows. Between leaves it is that of the estimates, so that pruning
    # does not pay for a split by the extremes that it happens to part.
    for node in range(count - 1 if lowest < highest else -1, -1, -1):
        i, w = right[node], sums[node].weight
        if not w:
            continue
        if i < 0:
            excess = sums[node].excess / w
            variance[node] = max(variance[node] + sums[node].squares / w - excess * excess, 0.0)
        else:
            w = sums[i].weight / w
            variance[node] = w * variance[i] + (1 - w) * (
                variance[node + 1] + w * (value[i] - value[node + 1]) ** 2
            )
    return results


cdef inline double noise_of(const Sums* node) noexcept:
    """The variance of a node's total excess. It is 0 if every row has the same."""
    if node.rows <= 1:
        return node.excess_squares
    return max(node.rows * node.excess_squares - node.excess ** 2, 0.0) / (node.rows - 1)


cdef void divide(
    const Sums* whole, Sums* left, Sums* right, bint in_proportion, bint has_both_signs
) noexcept:
    """Divide a node's part by weight, or `in_proportion` to the totals of its sides.

    Depart from that by what the sides really hold, times James and Stein's 1 - 1 / t^2. That is 0
    for a single row, and near 1 for many on one side.
    """
    cdef double share = left.weight / whole.weight
    cdef double least = -INFINITY, most = INFINITY
    if in_proportion and whole.mean > 0:
        share = min(share * left.mean / whole.mean, 1.0)
    cdef double step = left.excess * (1 - share) - right.excess * share
    cdef double noise = noise_of(left) * (1 - share) ** 2 + noise_of(right) * share ** 2
    if not has_both_signs:
        least, most = min(whole.part, 0.0), max(whole.part, 0.0)
    if in_proportion:  # no mean may fall below zero
        least = max(least, -left.weight * left.mean)
        most = min(most, whole.part + right.weight * right.mean)
    left.part = whole.part * share + (step - noise / step if step * step > noise else 0)
    left.part = min(max(left.part, least), most) if right.weight else whole.part
    left.part *= left.weight > 0
    right.part = whole.part - left.part
