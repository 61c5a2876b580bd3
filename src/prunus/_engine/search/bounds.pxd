# Upper bounds on the gain of every cut within a block of rows, from the block's sums alone.

from libc.math cimport fabs, log
from libc.stdint cimport int64_t

from prunus._engine.core.scoring cimport (
    Sums, balance, deviance_curvature, entropy_term, excess, many, may_beat, target, two,
)
from prunus._engine.core.structs cimport ENTROPY, Node


cdef inline bint may_lie_between(
    target* t, const Node* node, const Sums* a, const Sums* b, double spread, double floor
) noexcept nogil:
    """Whether any cut from `a` to `b` could exceed `floor`, in whatever order the rows come.

    For numbers, `spread` is the sum of the absolute excesses of those rows.
    """
    cdef Sums corner = a[0]
    cdef double reach, curvature = node.weight
    if many(t):
        if node.params.criterion == ENTROPY:
            return entropy_bound(t, node, a, b) > floor
        reach = gini_reach(node, a, b)
    elif two(t):
        # Gain is convex in the class weights, so it peaks at a corner of their box.
        corner.sum, corner.weight = b.sum, a.weight + b.sum - a.sum
        if may_beat(t, node, &corner, floor):
            return True
        corner.sum, corner.weight = a.sum, b.weight - b.sum + a.sum
        return (
            may_beat(t, node, &corner, floor)
            or may_beat(t, node, a, floor)
            or may_beat(t, node, b, floor)
        )
    else:
        reach = (fabs(excess(node, a.sum, a.weight) + excess(node, b.sum, b.weight)) + spread) / 2
        if node.params.power:
            curvature = deviance_curvature(node, reach, min(a.weight, node.weight - b.weight))
        reach *= reach
    return curvature * reach >= floor * min(
        balance(node, a.weight), balance(node, b.weight)
    )


cdef inline double entropy_bound(
    target* t, const Node* node, const Sums* a, const Sums* b
) noexcept nogil:
    # The side sizes' share of the gain is concave, so its tangent lies above it. What is left
    # is convex in each class on its own, and peaks at one end of that class's range.
    cdef double left = (<double>a.weight + <double>b.weight) / 2
    cdef double right = (<double>(node.weight - a.weight) + <double>(node.weight - b.weight)) / 2
    cdef double log_left = log(left), log_right = log(right), slope = log_left - log_right
    cdef double bound = -(left + right) * log_right - node.scoring.unsplit
    cdef int64_t low, high, total
    cdef int i, k
    for i in range(node.n_present):
        k = node.present[i]
        low, high, total = a.classes[k], b.classes[k], node.total[k]
        bound += max(
            entropy_term(t, node, low) + entropy_term(t, node, total - low) - slope * low,
            entropy_term(t, node, high) + entropy_term(t, node, total - high) - slope * high,
        )
    return bound


cdef inline double gini_reach(const Node* node, const Sums* a, const Sums* b) noexcept nogil:
    # Each class's excess is greatest if its rows come first, and least if they come last.
    cdef double reach = 0, share, start, own, furthest
    cdef int i, k
    for i in range(node.n_present):
        k = node.present[i]
        share = <double>node.total[k] / <double>node.weight
        start = a.classes[k] - share * a.weight
        own = <double>(b.classes[k] - a.classes[k])
        furthest = max(start + (1 - share) * own, share * (b.weight - a.weight - own) - start)
        reach += furthest * furthest
    return reach
