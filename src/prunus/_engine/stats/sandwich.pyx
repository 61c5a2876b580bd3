"""The check that a split must pass beside its likelihood ratio: Wald's test on independent units.

The ratio takes the rows to be independent, and both sides to vary alike. The sandwich variance of
the step between the sides assumes neither. Its units are the groups, or else the rows, for which
it is Welch's test. It can only lower a statistic: alone, it would pass rare events and skew.
"""

import numpy as np

from libc.math cimport INFINITY, log1p
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memset

from prunus._engine.core.structs cimport SQUARED_ERROR, Node, Split
from prunus._engine.stats.multiplicity cimport degrees_of_freedom
from prunus._engine.stats.tails cimport log_chi2_tail


cdef struct Step:  # the right side's mean less the left's
    double size
    double by_rows, by_groups  # its variance, with either as the independent units
    double if_alike  # the ratio of those, if a group's rows all had one residual
    double groups  # Satterthwaite's count of those that it rests on
    double leverage  # the mean share that one of those has of its side
    double within  # the share of the comparison that is between rows of one group


cdef void allow_for_groups(
    const Node* node, Split* split, const uint8_t* sides, const GroupScratch* scratch
) noexcept nogil:
    """Divide the statistic by the split's own design effect, and allow for the doubt in that."""
    cdef Step step = measure_step(node, split, sides, scratch)
    cdef double fitted = step.groups * step.leverage  # one or two means, which hide some residual
    cdef double df = max(step.groups - fitted, 1.0), square = step.size * step.size
    cdef double variance = max(step.by_groups * (df + fitted) / df, step.by_rows)
    cdef bint has_noise = step.by_rows > 1e-24 * square
    cdef double effect = variance / step.by_rows if has_noise else max(step.if_alike, 1.0)
    # Within groups, the part of the variance that the rows alone explain is known well.
    df /= max(1 - step.within / effect, 1e-6) ** 2
    # For classes and rates the variance follows from the mean, so the ratio allows for it already.
    cdef double ratio = split.statistic / effect
    cdef bint has_spread = node.params.criterion == SQUARED_ERROR and has_noise
    cdef double wald = square / variance if has_spread else ratio
    split.statistic = min(ratio, as_chi2(wald, degrees_of_freedom(node), df))
    if split.levels.reliability > 0:
        discount_levels(split, effect)


cdef inline double as_chi2(double wald, double degrees, double df) noexcept nogil:
    """The chi-square with the tail of Wald's statistic, whose variance has `df` of its own."""
    return min((df + degrees / 2 - 1) * log1p(wald / df), wald)


cdef void discount_levels(Split* split, double effect) noexcept nogil:
    """The test of all the levels took the rows to be independent too."""
    cdef double noise = min((1 - split.levels.reliability) * effect, 1.0), df = split.choices - 1
    split.levels.reliability = 1 - noise
    split.levels.log_p = max(split.levels.log_p, log_chi2_tail(df / max(noise, 1e-12), df))


cdef Step measure_step(
    const Node* node, const Split* split, const uint8_t* sides, const GroupScratch* scratch
) noexcept nogil:
    """Of many classes, each scores how unevenly the split divides it."""
    cdef double left = 0, right = 0, left_sum = 0, right_sum = 0
    cdef double w, score, is_right, case, residual
    cdef Py_ssize_t i
    cdef int side
    cdef Group* group
    for i in node.present[:node.n_present]:
        scratch.scores[i] = <double>split.left[i] / node.total[i]
    for i in range(node.count):  # sums indexed by side would wait on memory
        w = node.rows.weight[i] if node.rows.w else 1
        score, is_right = w * score_of(node, scratch, i), sides[i]
        left, left_sum = left + (1 - is_right) * w, left_sum + (1 - is_right) * score
        right, right_sum = right + is_right * w, right_sum + is_right * score
    cdef double[2] weight = [left, right], mean = [left_sum / left, right_sum / right]
    cdef Step step = Step(mean[1] - mean[0], 0, 0, 0, 0, 0, 0)
    for i in range(node.count):
        side, group = sides[i], &scratch.sums[node.params.groups[node.rows.index[i]]]
        w = (node.rows.weight[i] if node.rows.w else 1) / weight[side]
        case = node.scale.weight / weight[side] if node.params.frequency else w
        residual = (score_of(node, scratch, i) - mean[side]) * (2 * side - 1)
        group.weight[side] += w
        group.weight_squares += w * case
        group.residual += w * residual
        step.by_rows += w * case * residual * residual
    collect_groups(node, scratch.sums, weight[0] / (weight[0] + weight[1]), &step)
    return step


cdef inline double score_of(
    const Node* node, const GroupScratch* scratch, Py_ssize_t i
) noexcept nogil:
    if node.rows.y:
        return (node.rows.y[i] - node.stats.mean) / node.scale.reach
    return scratch.scores[node.rows.label[i]]


cdef void collect_groups(
    const Node* node, Group* sums, double left_share, Step* step
) noexcept nogil:
    """Add up the groups that the node has, and clear them."""
    cdef double total = 0, squares = 0, left, right
    cdef Group* group
    cdef Py_ssize_t i
    for i in range(node.count):
        group = &sums[node.params.groups[node.rows.index[i]]]
        left, right = group.weight[0], group.weight[1]
        if left + right == 0:
            continue
        step.by_groups += group.residual * group.residual
        step.if_alike += (left - right) ** 2
        step.within += left * right / (left * left_share + right * (1 - left_share))
        step.leverage += group.weight_squares * (left * left + right * right) / (left + right)
        total, squares = total + group.weight_squares, squares + group.weight_squares ** 2
        memset(group, 0, sizeof(Group))
    step.groups, step.if_alike = total * total / squares, step.if_alike / total
    step.leverage /= total


def welch_limits(nodes, const double[:] test_rows):
    """The greatest statistic of each split of a number, with its rows as the units.

    This needs only the children's variances, so it also serves rows that are summed on a cluster.
    """
    cdef const int64_t[::1] right = nodes.right
    cdef const double[:] mean = nodes.value[:, 0], variance = nodes.stats["variance"]
    cdef const double[:] weight = nodes.weight, statistic = nodes.statistic
    result = np.full(len(right), INFINITY)
    cdef double[::1] limits = result
    cdef Py_ssize_t node, few, many
    cdef double noise, square, share, own
    for node in range(right.shape[0]):
        if right[node] < 0:
            continue
        few = node + 1 if test_rows[node + 1] < test_rows[right[node]] else right[node]
        many = node + 1 + right[node] - few
        # Only a smaller side that varies more strays further than the ratio allows.
        if variance[few] > variance[many] and test_rows[few] > 1:
            noise = variance[few] / (test_rows[few] - 1) + variance[many] / (test_rows[many] - 1)
            square, share = (mean[few] - mean[many]) ** 2, weight[few] / weight[node]
            own = -test_rows[node] * log1p(-min(square * share * (1 - share) / variance[node], 1))
            limits[node] = as_chi2(square / noise, 1, test_rows[node])
            limits[node] += max(statistic[node] - own, 0)  # what lookahead found further down
    return result


def limit_tests(nodes, const double[:] limits):
    """Each split's statistic, log p-value and evidence, with a statistic of at most its limit."""
    results = np.array(nodes.statistic), np.array(nodes.log_p), np.array(nodes.evidence)
    cdef double[::1] statistic = results[0], log_p = results[1], evidence = results[2]
    cdef const int64_t[::1] right = nodes.right
    cdef Py_ssize_t node
    for node in range(right.shape[0]):
        if right[node] >= 0 and limits[node] < statistic[node]:
            log_p[node] += log_chi2_tail(limits[node], 1) - log_chi2_tail(statistic[node], 1)
            statistic[node], log_p[node] = limits[node], min(log_p[node], 0.0)
            evidence[node] = min(evidence[node], -log_p[node])
    return results
