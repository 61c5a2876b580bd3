# The statistics that every scan is written against. `task* t` is only a compile-time tag.

from libc.math cimport fabs, log
from libc.stdint cimport int64_t, uint32_t

from prunus._engine.structs cimport ENTROPY, Node, Rows, Split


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

ctypedef fused task:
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


cdef inline bint weighted(task* t) noexcept nogil:
    return task is WeightedTwo or task is WeightedMany or task is WeightedMean


cdef inline bint two(task* t) noexcept nogil:
    return task is Two or task is WeightedTwo


cdef inline bint many(task* t) noexcept nogil:
    return task is Many or task is WeightedMany


cdef inline int bin_width(task* t, const Node* node) noexcept nogil:
    return node.rules.width if many(t) else 2 + weighted(t)


cdef inline void clear(task* t, const Node* node, Sums* s, int64_t* classes) noexcept nogil:
    cdef int i
    s.rows = s.weight = s.sum = 0
    s.left_terms = s.right_terms = 0
    s.classes = classes
    if many(t):
        for i in range(node.n_present):
            classes[node.present[i]] = 0


cdef inline void add_bin(
    task* t, const Node* node, Sums* s, const int64_t* bin, int64_t sign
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


cdef inline void store_bin(task* t, const Node* node, const Sums* s, int64_t* bin) noexcept nogil:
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


cdef inline void clear_bin(task* t, const Node* node, int64_t* bin) noexcept nogil:
    cdef int i
    if many(t):
        for i in range(node.n_present):
            bin[node.present[i]] = 0
    else:
        bin[0] = bin[1] = 0
    if weighted(t):
        bin[bin_width(t, node) - 1] = 0


cdef inline int64_t bin_rows(task* t, const Node* node, const int64_t* bin) noexcept nogil:
    cdef int64_t rows = 0
    cdef int i
    if weighted(t):
        return bin[bin_width(t, node) - 1]
    if not many(t):
        return bin[0] + bin[1] if two(t) else bin[1]
    for i in range(node.n_present):
        rows += bin[node.present[i]]
    return rows


cdef inline int64_t add_entry(task* t, const Rows* rows, Sums* s, uint32_t entry) noexcept nogil:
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


cdef inline double x_log_x(double x) noexcept nogil:
    return x * log(x) if x > 0 else 0


cdef inline double entropy_term(task* t, const Node* node, int64_t weight) noexcept nogil:
    return x_log_x(<double>weight) if weighted(t) else node.rules.x_log_x[weight]


cdef inline double term(task* t, const Node* node, int64_t weight) noexcept nogil:
    """What one class of one side adds to that side's score."""
    if node.rules.criterion == ENTROPY:
        return entropy_term(t, node, weight)
    return <double>weight * <double>weight


cdef inline double side_score(
    task* t, const Node* node, double terms, int64_t weight
) noexcept nogil:
    """Minus a side's total impurity, from the sum of its classes' terms."""
    if node.rules.criterion == ENTROPY:
        return terms - entropy_term(t, node, weight)
    return terms / max(<double>weight, 1.0) - <double>weight


cdef inline void refresh(task* t, const Node* node, Sums* s) noexcept nogil:
    """Bring the terms of many classes up to date."""
    cdef double left = 0, right = 0
    cdef int i, k
    if many(t):
        for i in range(node.n_present):
            k = node.present[i]
            left += term(t, node, s.classes[k])
            right += term(t, node, node.total[k] - s.classes[k])
        s.left_terms, s.right_terms = left, right


cdef inline void step(task* t, const Node* node, Sums* s, uint32_t entry) noexcept nogil:
    """Add one row and keep the terms up to date."""
    cdef int64_t weight = add_entry(t, &node.rows, s, entry), left, right
    if many(t):
        left = s.classes[node.rows.label[entry >> 2]]
        right = node.total[node.rows.label[entry >> 2]] - left
        s.left_terms += term(t, node, left) - term(t, node, left - weight)
        s.right_terms += term(t, node, right) - term(t, node, right + weight)


cdef inline double excess(const Node* node, int64_t sum, int64_t weight) noexcept nogil:
    """How far a sum lies above what its weight would hold at the node's rate."""
    return <double>sum - node.rate * <double>weight


cdef inline double balance(const Node* node, int64_t weight) noexcept nogil:
    return <double>weight * <double>(node.weight - weight)


cdef inline double gain(task* t, const Node* node, const Sums* s) noexcept nogil:
    cdef int64_t right = node.weight - s.weight, right_sum = node.sum - s.sum
    cdef double deviation
    if many(t):
        return (
            side_score(t, node, s.left_terms, s.weight)
            + side_score(t, node, s.right_terms, right)
            - node.unsplit
        )
    if two(t) and node.rules.criterion == ENTROPY:
        return (
            entropy_term(t, node, s.sum)
            + entropy_term(t, node, s.weight - s.sum)
            - entropy_term(t, node, s.weight)
        ) + (
            entropy_term(t, node, right_sum)
            + entropy_term(t, node, right - right_sum)
            - entropy_term(t, node, right)
        ) - node.unsplit
    deviation = excess(node, s.sum, s.weight)
    return node.curvature * deviation * deviation / max(balance(node, s.weight), 1.0)


cdef inline bint beats(task* t, const Node* node, const Sums* s, double floor) noexcept nogil:
    """Whether the gain exceeds `floor`.

    `curvature` makes the quadratic test exact for Gini and variance and an upper bound for
    two-class entropy, so most cuts need no division and no logarithm.
    """
    cdef double deviation
    if not many(t):
        deviation = excess(node, s.sum, s.weight)
        if node.curvature * deviation * deviation < floor * balance(node, s.weight):
            return False
    return gain(t, node, s) > floor


cdef inline bint admissible(const Node* node, const Sums* s) noexcept nogil:
    if node.rules.frequency:
        return node.min_size <= s.weight <= node.weight - node.min_size
    return node.min_size <= s.rows <= node.count - node.min_size


cdef inline void accept(task* t, const Node* node, Sums s, Split* split) noexcept nogil:
    """Make this the split's best cut. A later cut must beat it by more than rounding can."""
    split.gain = max(gain(t, node, &s), 0.0)
    split.floor = split.gain + node.tolerance
    split.left_rows, split.left_weight = s.rows, s.weight
    store_bin(t, node, &s, split.left)


cdef inline bint may_lie_between(
    task* t, const Node* node, const Sums* a, const Sums* b, double spread, double floor
) noexcept nogil:
    """Whether any cut from `a` to `b` could exceed `floor`, in whatever order the rows come.

    For numbers, `spread` is the sum of the absolute excesses of those rows.
    """
    cdef Sums corner = a[0]
    cdef double reach
    if many(t):
        if node.rules.criterion == ENTROPY:
            return entropy_bound(t, node, a, b) > floor
        reach = gini_reach(node, a, b)
    elif two(t):
        # Gain is convex in the class weights, so it peaks at a corner of their box.
        corner.sum, corner.weight = b.sum, a.weight + b.sum - a.sum
        if beats(t, node, &corner, floor):
            return True
        corner.sum, corner.weight = a.sum, b.weight - b.sum + a.sum
        return beats(t, node, &corner, floor) or beats(t, node, a, floor) or beats(
            t, node, b, floor
        )
    else:
        reach = (fabs(excess(node, a.sum, a.weight) + excess(node, b.sum, b.weight)) + spread) / 2
        reach *= reach
    return <double>node.weight * reach >= floor * min(
        balance(node, a.weight), balance(node, b.weight)
    )


cdef inline double entropy_bound(
    task* t, const Node* node, const Sums* a, const Sums* b
) noexcept nogil:
    # The side sizes' share of the gain is concave, so its tangent lies above it. What is left
    # is convex in each class on its own, and peaks at one end of that class's range.
    cdef double left = (<double>a.weight + <double>b.weight) / 2
    cdef double right = (<double>(node.weight - a.weight) + <double>(node.weight - b.weight)) / 2
    cdef double log_left = log(left), log_right = log(right), slope = log_left - log_right
    cdef double bound = -(left + right) * log_right - node.unsplit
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
