"""Keeps the estimates of a finished tree monotone.

Growth puts the raw values in order, but smoothing and held-out rows move them. The last output is
the one that is constrained: the mean, or the share of the second of two classes.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int8_t, int64_t

from prunus._engine.core.monotone cimport range_below
from prunus._engine.core.structs cimport Range
from prunus._engine.predict.steps cimport stepped


cdef object split_directions(nodes, directions):
    """Missing values have no place in the order, so a split of them from the rest has none."""
    return np.array(directions, np.int8)[nodes.feature] * (nodes.cut != INFINITY)


def value_range(nodes, position, directions):
    """The raw values that the splits above a node leave open to it and to all below it."""
    cdef Range found = Range(-INFINITY, INFINITY)
    direction, value = split_directions(nodes, directions), nodes.value[:, -1]
    for node in np.flatnonzero(nodes.end[:position] > position):
        right = nodes.right[node]
        side = position >= right
        found = range_below(
            found, direction[node], value[node], value[node + 1], value[right], side
        )
    return found.lowest, found.highest


def kept_in_order(nodes, kept, directions):
    """Lower `kept` wherever a step would leave its range. Siblings fall alike, so totals hold.

    Nor may an estimate pass all the values on its path and beside it, as it otherwise could once an
    ancestor's has moved. That keeps rates positive and shares between 0 and 1.
    """
    cdef const int64_t[::1] right = nodes.right
    cdef const double[:] value = nodes.value[:, -1]
    cdef const int8_t[::1] direction = split_directions(nodes, directions)
    result = np.array(kept)
    cdef double[::1] lowered = result, estimate = np.array(value)
    cdef Range[::1] ranges = np.empty(len(result), [("lowest", float), ("highest", float)])
    cdef Range[::1] seen = np.empty_like(ranges)
    cdef Py_ssize_t node, side
    cdef Py_ssize_t child[2]
    cdef double factor, low, high
    cdef Range room
    ranges[0], seen[0] = Range(-INFINITY, INFINITY), Range(value[0], value[0])
    for node in range(right.shape[0]):
        if right[node] < 0:
            continue
        child[0], child[1] = node + 1, right[node]
        low = min(seen[node].lowest, value[child[0]], value[child[1]])
        high = max(seen[node].highest, value[child[0]], value[child[1]])
        room = Range(max(low, ranges[node].lowest), min(high, ranges[node].highest))
        factor = is_in_order(value[child[0]], value[node], value[child[1]], direction[node])
        for side in range(2):
            factor = min(factor, fitting(
                room, estimate[node], value[node], value[child[side]], lowered[child[side]]
            ))
        for side in range(2):
            lowered[child[side]] *= factor
            estimate[child[side]] = stepped(
                estimate[node], value[node], value[child[side]], lowered[child[side]]
            )
        for side in range(2):
            seen[child[side]] = Range(low, high)
            ranges[child[side]] = range_below(
                ranges[node], direction[node], estimate[node], estimate[child[0]],
                estimate[child[1]], side,
            )
    return result


cdef inline bint is_in_order(double left, double parent, double right, int direction) noexcept:
    return direction * (parent - left) >= 0 and direction * (right - parent) >= 0


cdef inline double fitting(
    Range room, double parent_estimate, double parent_value, double value, double kept
) noexcept:
    """The factor on `kept` that leaves a child's estimate in its `room`, despite rounding."""
    cdef double reached = stepped(parent_estimate, parent_value, value, kept)
    if room.lowest <= reached <= room.highest:
        return 1
    cdef double limit = min(max(reached, room.lowest), room.highest)
    cdef double factor = (limit - parent_estimate) / (reached - parent_estimate) * (1 - 1e-9)
    reached = stepped(parent_estimate, parent_value, value, kept * factor)
    return factor if room.lowest <= reached <= room.highest else 0
