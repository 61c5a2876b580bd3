# Ceilings: upper bounds on the gain of one cut, or of every cut within a block of rows.

from libc.math cimport fabs, log
from libc.stdint cimport int64_t

from prunus._engine.core.scoring cimport (
    Sums, balance, deviance_ceiling, deviance_curvature, entropy_term, excess, gain, many, may_beat,
    target, two, weighted,
)
from prunus._engine.core.structs cimport ENTROPY, Node


cdef enum:
    CHEAP_CLASSES = 12  # with more, a sum over the classes costs more than a cut's logarithms
    CHORDS_A_UNIT = 1024


cdef struct Chord:
    double intercept, slope


cdef Chord CHORDS[2 * CHORDS_A_UNIT + 1]  # of p log p, which is convex, for p from 0 to 2


cdef inline bint is_gain_cheap(target* t, const Node* node) noexcept nogil:
    """Whether a cut's ceiling is its gain. Otherwise it is a close bound with no logarithm."""
    if not (two(t) or many(t)):
        return not node.params.power
    return not weighted(t) or node.params.criterion != ENTROPY or node.n_present > CHEAP_CLASSES


cdef inline double cut_ceiling(target* t, const Node* node, const Sums* s) noexcept nogil:
    if is_gain_cheap(t, node):
        return gain(t, node, s)
    if not (two(t) or many(t)):
        return deviance_ceiling(node, s)
    cdef double left = max(<double>s.weight, 1.0)
    cdef double right = max(<double>(node.weight - s.weight), 1.0)
    cdef double ceiling = -node.scoring.unsplit
    cdef int i, k
    if two(t):
        ceiling += class_ceiling(s.sum, node.sum, left, right)
        return ceiling + class_ceiling(s.weight - s.sum, node.weight - node.sum, left, right)
    for i in range(node.n_present):
        k = node.present[i]
        ceiling += class_ceiling(s.classes[k], node.total[k], left, right)
    return ceiling


cdef inline double class_ceiling(
    int64_t weight, int64_t total, double left, double right
) noexcept nogil:
    """Of x log(x / side), summed over a class's `weight` on the left and the rest on the right."""
    cdef double here = weight, there = total - weight
    cdef const Chord* a = &CHORDS[<Py_ssize_t>(here * (CHORDS_A_UNIT / left))]
    cdef const Chord* b = &CHORDS[<Py_ssize_t>(there * (CHORDS_A_UNIT / right))]
    return (a.intercept * left + a.slope * here) + (b.intercept * right + b.slope * there)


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
    cdef double log_right, slope = 0, bound = -node.scoring.unsplit
    cdef int64_t low, high, total
    cdef int i, k
    if not weighted(t):
        log_right = log(right)
        slope, bound = log(left) - log_right, bound - (left + right) * log_right
    for i in range(node.n_present):
        k = node.present[i]
        low, high, total = a.classes[k], b.classes[k], node.total[k]
        if weighted(t):
            bound += max(
                class_ceiling(low, total, left, right), class_ceiling(high, total, left, right)
            )
        else:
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


cdef inline Py_ssize_t position_of(
    double ceiling, const double* ceilings, Py_ssize_t start
) noexcept nogil:
    """The first place from `start` on that holds `ceiling`, which must be there."""
    while ceilings[start] != ceiling:
        start += 1
    return start
