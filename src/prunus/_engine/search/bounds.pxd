# Ceilings: upper bounds on the gain of one cut, or of every cut within a block of rows.

from libc.math cimport M_LN2, fabs, log, sqrt
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from prunus._engine.core.scoring cimport (
    Sums, balance, deviance_ceiling, deviance_curvature, entropy_term, excess, gain, many, may_beat,
    target, two, weighted,
)
from prunus._engine.core.structs cimport ENTROPY, Node


cdef enum:
    CHEAP_CLASSES = 12  # with more, a sum over the classes costs more than a cut's logarithms
    CHORD_BITS = 10
    CHORDS_A_UNIT = 1 << CHORD_BITS


cdef struct Chord:
    double intercept, slope


cdef Chord CHORDS[2 * CHORDS_A_UNIT + 1]  # of p log p, which is convex, for p from 0 to 2


cdef inline bint is_gain_cheap(target* t, const Node* node) noexcept nogil:
    """Whether a cut's ceiling is its gain. Otherwise it is a close bound with no logarithm."""
    if not (two(t) or many(t)):
        return node.params.power == 0 or node.params.power == 1.5  # which takes only roots
    return not weighted(t) or node.params.criterion != ENTROPY or node.n_present > CHEAP_CLASSES


cdef inline double cut_ceiling(target* t, const Node* node, const Sums* s) noexcept nogil:
    if is_gain_cheap(t, node):
        return gain(t, node, s)
    if not (two(t) or many(t)):
        if node.params.power != 1 and node.params.power != 2:
            return deviance_ceiling(node, s)
        return side_ceiling(node, s.sum, s.weight) + side_ceiling(
            node, node.sum - s.sum, node.weight - s.weight
        )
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


cdef inline double side_ceiling(const Node* node, int64_t sum, int64_t weight) noexcept nogil:
    """Of `side_deviance`, for Poisson and gamma."""
    cdef double expected = node.scoring.rate * max(<double>weight, 1.0)
    cdef double ratio = max(sum / expected, 1e-300), terms = x_log_x_ceiling(ratio), half
    if node.params.power == 1:
        half = terms - (ratio - 1) + 1e-14  # for rounding
    else:  # a chord lies at most 1 / (8 CHORDS_A_UNIT^2) above the curve
        half = (ratio - 1) - terms / ratio + 1.2e-7
    return 2 * node.scoring.rate * expected * half


cdef inline double x_log_x_ceiling(double x) noexcept nogil:
    """A float is a power of two times a number from 1 to 2, whose first bits name its chord."""
    cdef uint64_t bits
    cdef double power_of_two
    memcpy(&bits, &x, 8)
    cdef const Chord* chord = &CHORDS[CHORDS_A_UNIT + (bits >> (52 - CHORD_BITS)) % CHORDS_A_UNIT]
    cdef int exponent = <int>(bits >> 52) - 1023
    bits = bits >> 52 << 52
    memcpy(&power_of_two, &bits, 8)
    return chord.intercept * power_of_two + (chord.slope + exponent * M_LN2) * x


cdef inline void set_screens(
    target* t, const Node* node, double floor, double left, double right, double* screens
) noexcept nogil:
    """For a negative and for a positive excess: the floor over the curvature that suffices.

    The sides have at least the weights `left` and `right`. A cut that fails the quadratic test
    shifts its sides little, above all the larger one, and slight shifts bend least.
    """
    cdef double weight = node.weight, curvature = node.scoring.curvature, bend
    cdef double shifts[2]
    cdef int rising
    screens[0] = screens[1] = floor / curvature
    if floor <= 0 or is_gain_cheap(t, node) and (two(t) or not node.params.power):
        return
    left, right = max(left, 1.0), max(right, 1.0)
    bend = floor / (weight * (node.scoring.bend if two(t) else 1))
    shifts[0] = sqrt(bend * (weight - right) / right)
    shifts[1] = sqrt(bend * (weight - left) / left)
    for rising in range(2):  # 1 if the left side rises
        if two(t):
            bend = node.scoring.bend + max(
                node.scoring.bend_up * shifts[rising], node.scoring.bend_down * shifts[1 - rising]
            )
            screens[rising] = floor / min(curvature, weight * bend)
        else:
            screens[rising] = floor / deviance_curvature(node, shifts[1 - rising], 1)


cdef inline bint passes_screen(
    const Node* node, const Sums* s, const double* screens
) noexcept nogil:
    cdef double deviation = excess(node, s.sum, s.weight)
    return deviation * deviation >= screens[deviation > 0] * balance(node, s.weight)


cdef inline bint is_within_reach(
    target* t, const Node* node, const Sums* a, const Sums* b, double spread, double floor,
    bint closely,
) noexcept nogil:
    """The quadratic test of the largest excess that a cut from `a` to `b` could have.

    For numbers, `spread` is the sum of the absolute excesses of those rows. Testing `closely`
    allows for how little such a cut can shift its sides, and takes a division.
    """
    cdef double rate = node.scoring.rate, curvature = node.scoring.curvature, bend
    if two(t):
        spread = rate * ((b.weight - b.sum) - (a.weight - a.sum)) + (1 - rate) * (b.sum - a.sum)
    cdef double reach = (fabs(excess(node, a.sum + b.sum, a.weight + b.weight)) + spread) / 2
    cdef double least = min(a.weight, node.weight - b.weight)
    if closely and two(t) and node.params.criterion == ENTROPY:
        bend = max(node.scoring.bend_up, node.scoring.bend_down) * reach / max(least, 1.0)
        curvature = min(curvature, node.weight * (node.scoring.bend + bend))
    elif closely and not two(t) and node.params.power:
        curvature = deviance_curvature(node, reach, least)
    return curvature * reach * reach >= floor * least_balance(node, a, b)


cdef inline double least_balance(const Node* node, const Sums* a, const Sums* b) noexcept nogil:
    return min(balance(node, a.weight), balance(node, b.weight))


cdef inline bint may_lie_between(
    target* t, const Node* node, const Sums* a, const Sums* b, double spread, double floor
) noexcept nogil:
    """Whether any cut from `a` to `b` could exceed `floor`, in whatever order the rows come."""
    if many(t):
        if node.params.criterion == ENTROPY:
            return entropy_bound(t, node, a, b) > floor
        return node.weight * gini_reach(node, a, b) >= floor * least_balance(node, a, b)
    if two(t):
        # Gain is convex in the class weights, so it peaks at a corner of their box.
        return may_peak(t, node, a, b, b.sum - a.sum, floor)
    if not is_within_reach(t, node, a, b, spread, floor, True):
        return False
    # A deviance gain is convex in the amount and the weight, and no row lowers either.
    return not node.params.power or may_peak(t, node, a, b, 0, floor)


cdef inline bint may_peak(
    target* t, const Node* node, const Sums* a, const Sums* b, int64_t carried, double floor
) noexcept nogil:
    """At the corner of highest or of lowest excess. The sum between has a weight of `carried`.

    The other two, `a` and `b`, cannot be higher: gain rises along each edge away from no excess.
    """
    cdef Sums high = a[0], low = a[0]
    high.sum, high.weight, low.weight = b.sum, a.weight + carried, b.weight - carried
    return may_reach(t, node, &high, floor) or may_reach(t, node, &low, floor)


cdef inline bint may_reach(target* t, const Node* node, const Sums* s, double floor) noexcept nogil:
    return (not two(t) or may_beat(t, node, s, floor)) and cut_ceiling(t, node, s) >= floor


cdef inline bint may_be_in_order(
    target* t, const Node* node, const Sums* a, const Sums* b, double spread, int direction,
    double floor,
) noexcept nogil:
    """Whether a cut from `a` to `b` could follow a monotone `direction` and exceed `floor`.

    Cuts that do not follow it never raise the floor, so a scan would otherwise try them all.
    """
    cdef double reach  # the greatest excess of the allowed sign
    if not two(t):
        reach = excess(node, a.sum, a.weight) + excess(node, b.sum, b.weight)
        reach = (spread - direction * reach) / 2
    elif direction > 0:
        reach = -excess(node, a.sum, b.weight - b.sum + a.sum)
    else:
        reach = excess(node, b.sum, a.weight + b.sum - a.sum)
    return reach >= 0 and node.scoring.curvature * reach * reach >= floor * least_balance(
        node, a, b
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
