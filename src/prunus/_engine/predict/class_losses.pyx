"""The losses of class probabilities, summed over the rows of each node.

`weights` and `estimates` are nodes x classes. The error needs the `decisions` that the estimates
lead to, and counts `costs[actual, predicted]` if there are any.
"""

import numpy as np

from libc.float cimport DBL_EPSILON
from libc.math cimport log
from libc.stdint cimport int64_t

# As in scikit-learn. One row of probability 0 would otherwise make the log loss infinite.
LEAST_PROBABILITY = DBL_EPSILON


cdef enum Name:
    BRIER
    LOG_LOSS
    ERROR


cdef dict NAMES = {"brier": BRIER, "log_loss": LOG_LOSS, "error": ERROR}


cdef struct Loss:
    Name name
    Py_ssize_t n_classes
    const double* estimates
    const int64_t* decisions
    const double* costs


cdef inline void by_actual_class(Loss loss, Py_ssize_t item, double* out) noexcept nogil:
    """The loss of one row of each class, under one of the estimates."""
    cdef const double* estimate = loss.estimates + item * loss.n_classes
    cdef double squares = 0
    cdef Py_ssize_t k, predicted
    if loss.name == BRIER:
        for k in range(loss.n_classes):
            squares += estimate[k] * estimate[k]
        for k in range(loss.n_classes):
            out[k] = squares + 1 - 2 * estimate[k]
    elif loss.name == LOG_LOSS:
        for k in range(loss.n_classes):
            out[k] = -log(max(estimate[k], DBL_EPSILON))
    else:
        predicted = loss.decisions[item]
        for k in range(loss.n_classes):
            out[k] = loss.costs[k * loss.n_classes + predicted] if loss.costs else k != predicted


def sum_losses(
    const double[:, :] weights, const double[:, ::1] estimates, name,
    const int64_t[::1] decisions, const double[:, ::1] costs, double scale=0,
):
    """Each node's total loss.

    Given a `scale`, two such arrays instead: the sums of (loss / scale)^2, and of the square of
    its change from the root's.
    """
    cdef Py_ssize_t n_nodes = weights.shape[0], n_classes = weights.shape[1], node, k
    if estimates.shape[0] != n_nodes or estimates.shape[1] != n_classes:
        raise ValueError("The estimates do not fit the weights.")
    result = np.empty((2 if scale else 1, n_nodes))
    if n_nodes == 0:
        return result if scale else result[0]
    cdef Loss loss = Loss(NAMES[name], n_classes, &estimates[0, 0], NULL, NULL)
    if loss.name == ERROR:
        loss.decisions = &decisions[0]
        loss.costs = <const double*>NULL if costs is None else &costs[0, 0]
    cdef double[:, ::1] sums = result
    cdef double[::1] own = np.empty(2 * n_classes)
    cdef double* root = &own[n_classes]
    cdef double total, change
    with nogil:
        by_actual_class(loss, 0, root)
        for node in range(n_nodes):
            by_actual_class(loss, node, &own[0])
            total = change = 0
            if scale:
                for k in range(n_classes):
                    total += weights[node, k] * (own[k] / scale) ** 2
                    change += weights[node, k] * ((own[k] - root[k]) / scale) ** 2
                sums[1, node] = change
            else:
                for k in range(n_classes):
                    total += weights[node, k] * own[k]
            sums[0, node] = total
    return result if scale else result[0]
