"""The second look at a split of a number, once the variance of each side is known.

The search takes both sides to vary alike. If the smaller side varies more, its mean strays further
by chance than that allows. So a split's statistic is at most that of Welch's test.
"""

import numpy as np

from libc.math cimport log1p
from libc.stdint cimport int64_t

from prunus._engine.stats.tails cimport log_chi2_tail

cdef double ROOM = 1.5  # for the search's own count of rows, which differs a little


def allow_for_spread(nodes, const double[:] design_effects):
    """Each node's statistic, log p-value and evidence."""
    cdef const int64_t[::1] right = nodes.right, feature = nodes.feature.astype(np.int64)
    cdef const double[:] mean = nodes.value[:, 0], variance = nodes.stats["variance"]
    cdef const double[:] rows = nodes.effective_rows
    results = np.array(nodes.statistic), np.array(nodes.log_p), np.array(nodes.evidence)
    cdef double[::1] statistic = results[0], log_p = results[1], evidence = results[2]
    cdef Py_ssize_t node, few, many
    cdef double noise, pooled, size, step, welch, lost
    for node in range(right.shape[0]):
        if right[node] < 0:
            continue
        few = node + 1 if rows[node + 1] < rows[right[node]] else right[node]
        many = node + 1 + right[node] - few
        if variance[few] <= variance[many] or rows[few] <= 1:
            continue
        noise = variance[few] / (rows[few] - 1) + variance[many] / (rows[many] - 1)
        pooled = (variance[few] * rows[few] + variance[many] * rows[many]) / (
            rows[few] + rows[many] - 2
        ) * (1 / rows[few] + 1 / rows[many])
        step, size = (mean[few] - mean[many]) ** 2 / rows[node], rows[node]
        if design_effects is not None and step > 0:
            # The node may have measured a greater effect, which then shows in its statistic.
            size = min(
                size / design_effects[feature[node]], ROOM * statistic[node] / log1p(step / pooled)
            )
        welch = size * log1p(step / noise)
        # A statistic above the split's own is that of its subtree, which lookahead has tested.
        if noise > pooled and welch < statistic[node] <= ROOM * size * log1p(step / pooled):
            lost = log_chi2_tail(welch, 1) - log_chi2_tail(statistic[node], 1)
            statistic[node], log_p[node] = welch, min(log_p[node] + lost, 0.0)
            evidence[node] = max(evidence[node] - lost, 0.0)
    return results
