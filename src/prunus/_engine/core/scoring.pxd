# The statistics that every scan is written against. `target* t` is only a compile-time tag.

from libc.math cimport fabs, log
from libc.stdint cimport int64_t, uint32_t

from prunus._engine.core.deviance cimport unit_deviance
from prunus._engine.core.hints cimport prefetch
from prunus._engine.core.structs cimport ENTROPY, Node, Rows, Split


cdef struct Two:
    char unused
cdef struct Many:
    char unused
cdef struct Mean:
    char unused
cdef struct WeightedTwo:
    char unused
cdef struct WeightedMany:
    char unused
cdef struct WeightedMean:
    char unused

ctypedef fused target:
    Two
    Many
    Mean
    WeightedTwo
    WeightedMany
    WeightedMean


cdef struct Sums:  # the rows left of a cut
    int64_t rows, weight
    int64_t sum  # of amounts, or the weight of class 1
    int64_t* classes  # for many classes; valid for those present in the node
    double left_terms, right_terms  # for many classes: `term` summed over each side


cdef inline bint weighted(target* t) noexcept nogil:
    return target is WeightedTwo or target is WeightedMany or target is WeightedMean


cdef inline bint two(target* t) noexcept nogil:
    return target is Two or target is WeightedTwo


cdef inline bint many(target* t) noexcept nogil:
    return target is Many or target is WeightedMany


cdef inline int bin_width(target* t, const Node* node) noexcept nogil:
    return node.params.width if many(t) else 2 + weighted(t)


cdef inline void clear(target* t, const Node* node, Sums* s, int64_t* classes) noexcept nogil:
    cdef int i
    s.rows = s.weight = s.sum = 0
    s.left_terms = s.right_terms = 0
    s.classes = classes
    if many(t):
        for i in range(node.n_present):
            classes[node.present[i]] = 0


cdef inline void add_bin(
    target* t, const Node* node, Sums* s, const int64_t* bin, int64_t sign
) noexcept nogil:
    cdef int64_t weight = 0
    cdef int i, k
    if many(t):
        for i in range(node.n_present):
            k = node.present[i]
            s.classes[k] += sign * bin[k]
            weight += bin[k]
    elif two(t):
        s.sum += sign * bin[1]
        weight = bin[0] + bin[1]
    else:
        s.sum += sign * bin[0]
        weight = bin[1]
    s.weight += sign * weight
    s.rows += sign * (bin[bin_width(t, node) - 1] if weighted(t) else weight)


cdef inline void store_bin(target* t, const Node* node, const Sums* s, int64_t* bin) noexcept nogil:
    cdef int i
    if many(t):
        for i in range(node.n_present):
            bin[node.present[i]] = s.classes[node.present[i]]
    elif two(t):
        bin[0], bin[1] = s.weight - s.sum, s.sum
    else:
        bin[0], bin[1] = s.sum, s.weight
    if weighted(t):
        bin[bin_width(t, node) - 1] = s.rows


cdef inline void clear_bin(target* t, const Node* node, int64_t* bin) noexcept nogil:
    cdef int i
    if many(t):
        for i in range(node.n_present):
            bin[node.present[i]] = 0
    else:
        bin[0] = bin[1] = 0
    if weighted(t):
        bin[bin_width(t, node) - 1] = 0


cdef inline int64_t bin_rows(target* t, const Node* node, const int64_t* bin) noexcept nogil:
    cdef int64_t rows = 0
    cdef int i
    if weighted(t):
        return bin[bin_width(t, node) - 1]
    if not many(t):
        return bin[0] + bin[1] if two(t) else bin[1]
    for i in range(node.n_present):
        rows += bin[node.present[i]]
    return rows


cdef inline int64_t add_entry(target* t, const Rows* rows, Sums* s, uint32_t entry) noexcept nogil:
    """Add one row, and return its weight."""
    cdef int64_t weight = rows.weight[entry >> 2] if weighted(t) else 1
    s.rows += 1
    s.weight += weight
    if many(t):
        s.classes[rows.label[entry >> 2]] += weight
    elif two(t):
        s.sum += weight & -<int64_t>((entry >> 1) & 1)
    else:
        s.sum += rows.amount[entry >> 2]
    return weight


cdef inline void prefetch_entry(target* t, const Rows* rows, uint32_t entry) noexcept nogil:
    if weighted(t):
        prefetch(rows.weight + (entry >> 2))
    if many(t):
        prefetch(rows.label + (entry >> 2))
    elif not two(t):
        prefetch(rows.amount + (entry >> 2))


cdef inline double x_log_x(double x) noexcept nogil:
    return x * log(x) if x > 0 else 0


cdef inline double entropy_term(target* t, const Node* node, int64_t weight) noexcept nogil:
    return x_log_x(<double>weight) if weighted(t) else node.params.x_log_x[weight]


cdef inline double term(target* t, const Node* node, int64_t weight) noexcept nogil:
    """What one class of one side adds to that side's score."""
    if node.params.criterion == ENTROPY:
        return entropy_term(t, node, weight)
    return <double>weight * <double>weight


cdef inline double side_score(
    target* t, const Node* node, double terms, int64_t weight
) noexcept nogil:
    """Minus a side's total impurity, from the sum of its classes' terms."""
    if node.params.criterion == ENTROPY:
        return terms - entropy_term(t, node, weight)
    return terms / max(<double>weight, 1.0) - <double>weight


cdef inline void refresh(target* t, const Node* node, Sums* s) noexcept nogil:
    """Bring the terms of many classes up to date."""
    cdef double left = 0, right = 0
    cdef int i, k
    if many(t):
        for i in range(node.n_present):
            k = node.present[i]
            left += term(t, node, s.classes[k])
            right += term(t, node, node.total[k] - s.classes[k])
        s.left_terms, s.right_terms = left, right


cdef inline void step(target* t, const Node* node, Sums* s, uint32_t entry) noexcept nogil:
    """Add one row and keep the terms up to date."""
    cdef int64_t weight = add_entry(t, &node.rows, s, entry), left, right
    if many(t):
        left = s.classes[node.rows.label[entry >> 2]]
        right = node.total[node.rows.label[entry >> 2]] - left
        s.left_terms += term(t, node, left) - term(t, node, left - weight)
        s.right_terms += term(t, node, right) - term(t, node, right + weight)


cdef inline double excess(const Node* node, int64_t sum, int64_t weight) noexcept nogil:
    """How far a sum lies above what its weight would hold at the node's rate."""
    return <double>sum - node.scoring.rate * <double>weight


cdef inline double balance(const Node* node, int64_t weight) noexcept nogil:
    return <double>weight * <double>(node.weight - weight)


cdef inline double side_deviance(const Node* node, int64_t sum, int64_t weight) noexcept nogil:
    """The deviance of a side's mean from the node's, scaled to match squared error when close."""
    cdef double expected = node.scoring.rate * max(<double>weight, 1.0)
    return node.scoring.rate * expected * unit_deviance(sum / expected, node.params.power)


cdef inline double gain(target* t, const Node* node, const Sums* s) noexcept nogil:
    cdef int64_t right = node.weight - s.weight, right_sum = node.sum - s.sum
    cdef double deviation
    if many(t):
        return (
            side_score(t, node, s.left_terms, s.weight)
            + side_score(t, node, s.right_terms, right)
            - node.scoring.unsplit
        )
    if two(t) and node.params.criterion == ENTROPY:
        return (
            entropy_term(t, node, s.sum)
            + entropy_term(t, node, s.weight - s.sum)
            - entropy_term(t, node, s.weight)
        ) + (
            entropy_term(t, node, right_sum)
            + entropy_term(t, node, right - right_sum)
            - entropy_term(t, node, right)
        ) - node.scoring.unsplit
    if not two(t) and node.params.power:
        return side_deviance(node, s.sum, s.weight) + side_deviance(node, right_sum, right)
    deviation = excess(node, s.sum, s.weight)
    return node.scoring.curvature * deviation * deviation / max(balance(node, s.weight), 1.0)


cdef inline double deviance_curvature(const Node* node, double size, double weight) noexcept nogil:
    """A closer `curvature`, for an excess of up to `size` whose lower side has at least `weight`.

    A side whose mean falls by the share u has a unit deviance of at most
    u^2 (1 + power / 2 * u / (1 - u)), and one whose mean rises has at most u^2.
    """
    cdef double expected = node.scoring.rate * weight
    if size >= expected:
        return node.scoring.curvature
    cdef double bend = 1 + node.params.power / 2 * size / (expected - size)
    return min(node.scoring.curvature, node.weight * bend)


cdef inline double deviance_ceiling(const Node* node, const Sums* s) noexcept nogil:
    """An upper bound on a deviance gain that needs no logarithm."""
    cdef double deviation = excess(node, s.sum, s.weight)
    cdef int64_t falling = s.weight if deviation < 0 else node.weight - s.weight
    cdef double curvature = deviance_curvature(node, fabs(deviation), falling)
    return curvature * deviation * deviation / max(balance(node, s.weight), 1.0)


cdef inline double entropy_ceiling(const Node* node, const Sums* s) noexcept nogil:
    """A close upper bound on a two-class entropy gain that needs no logarithm.

    A side's divergence over its squared shift in rate is convex in that shift, so it lies under
    the chords from no shift to a pure side.
    """
    cdef double deviation = excess(node, s.sum, s.weight), size = fabs(deviation)
    cdef int64_t rising = s.weight if deviation > 0 else node.weight - s.weight
    # Rounding must not carry a shift past a pure side, where a steep chord turns negative.
    cdef double up = min(size / max(<double>rising, 1.0), 1 - node.scoring.rate)
    cdef double down = min(size / max(<double>(node.weight - rising), 1.0), node.scoring.rate)
    return size * (
        up * (node.scoring.bend + node.scoring.bend_up * up)
        + down * (node.scoring.bend + node.scoring.bend_down * down)
    )


cdef inline bint passes_quadratic(const Node* node, const Sums* s, double floor) noexcept nogil:
    """Exact for Gini and variance, and a loose bound for entropy and deviance; no division."""
    cdef double deviation = excess(node, s.sum, s.weight)
    return node.scoring.curvature * deviation * deviation >= floor * balance(node, s.weight)


cdef inline bint may_beat(target* t, const Node* node, const Sums* s, double floor) noexcept nogil:
    """False only if the gain of a two-class or numeric cut cannot exceed `floor`."""
    if not passes_quadratic(node, s, floor):
        return False
    if two(t):
        return node.params.criterion != ENTROPY or entropy_ceiling(node, s) >= floor
    return not node.params.power or deviance_ceiling(node, s) >= floor


cdef inline bint beats(target* t, const Node* node, const Sums* s, double floor) noexcept nogil:
    """Whether the gain exceeds `floor`. Most cuts fail a cheaper test first."""
    if two(t) and not weighted(t):  # its table of logarithms is as quick as the ceiling
        return passes_quadratic(node, s, floor) and gain(t, node, s) > floor
    return (many(t) or may_beat(t, node, s, floor)) and gain(t, node, s) > floor


cdef inline bint is_large_enough(const Node* node, int64_t rows, int64_t weight) noexcept nogil:
    return (rows >= node.limits.min_rows) & (weight >= node.limits.min_weight)


cdef inline bint leaves_enough(const Node* node, const Sums* s) noexcept nogil:
    return is_large_enough(node, s.rows, s.weight) & is_large_enough(
        node, node.count - s.rows, node.weight - s.weight
    )


cdef inline bint is_in_order(const Node* node, const Sums* s, int direction) noexcept nogil:
    """With a `direction` of 1 the mean must not fall from left to right; with -1, not rise."""
    return direction * excess(node, s.sum, s.weight) <= 0


cdef inline bint admissible(const Node* node, const Sums* s, int direction) noexcept nogil:
    if not leaves_enough(node, s):
        return False
    if node.params.power and not 0 < s.sum < node.sum:  # a mean of zero has no finite deviance
        return False
    return direction == 0 or is_in_order(node, s, direction)


cdef inline int direction_of(const Node* node, int column) noexcept nogil:
    return node.params.directions[column] if node.params.directions else 0


cdef inline void accept(target* t, const Node* node, Sums s, Split* split) noexcept nogil:
    """Make this the split's best cut. A later cut must beat it by more than rounding can."""
    split.gain = max(gain(t, node, &s), 0.0)
    split.floor = split.gain + node.scoring.tolerance
    split.left_rows, split.left_weight = s.rows, s.weight
    store_bin(t, node, &s, split.left)
