"""Describes a node from its rows, and writes their weights and amounts as integers."""

from libc.math cimport ceil, fabs, frexp, ldexp, log, log1p, pow, sqrt
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memset

from prunus._engine.core.deviance cimport unit_deviance
from prunus._engine.core.scoring cimport x_log_x
from prunus._engine.core.structs cimport (
    ENTROPY, MAX_DEPTH, MIN_SAMPLES_LEAF, NONE, PURE, GrowthParams, LeafLimits, Node, Rows, Scale,
    Stop,
)

# Sums stay below 2^61, which leaves room for rounding and for adding two of them.
cdef double FULL_SCALE = 2.0 ** 61
# A child keeps its parent's scale unless that wastes more than this factor of precision.
cdef double MAX_WASTE = 1024
# Nothing less is divided by, so that no quotient overflows.
cdef double TINY = 1e-280


cdef void summarise(Node* node, const Scale* inherited, double* class_squares) noexcept nogil:
    """Fill in `node` from its rows. `inherited` is the scale of its parent's histograms."""
    cdef Extent extent = survey(node)
    cdef Moments moments
    moments.class_squares = class_squares
    node.stats.mean = extent.mean
    node.scale = choose_scale(node, &extent)
    node.rescaled = not inherited or is_too_coarse(inherited, &node.scale, &extent)
    if not node.rescaled:
        node.scale = inherited[0]
    encode(node, &moments)
    settle(node, &extent, &moments)


cdef Extent survey(const Node* node) noexcept nogil:
    cdef const double* y = node.rows.y
    cdef const double* w = node.rows.w
    cdef double weight = node.count, lowest, highest, pivot, shift = 0, a, b, unit = 1
    cdef Py_ssize_t i, odd = node.count % 2, half = node.count // 2
    # Rows go in pairs, since each step of a sum or an extreme waits for the last.
    if w:
        weight, pivot = w[0] * odd, w[0] * y[0] * odd if y else 0
        for i in range(odd, odd + half):
            weight += w[i] + w[i + half]
            if y:
                pivot += w[i] * y[i] + w[i + half] * y[i + half]
    if not y:
        return Extent(weight, 0, 0, 0)
    # Summing differences makes a large offset harmless. They are from a rough mean if there are
    # weights, because a light row may lie so far off that differences from it lose every digit.
    lowest = highest = y[0]
    if w:
        pivot, unit = pivot / weight, 1 / max(weight, TINY)
        shift = (y[0] - pivot) * (w[0] * unit) * odd
    else:
        pivot = y[0]
    for i in range(odd, odd + half):
        a, b = y[i], y[i + half]
        lowest, highest = min(lowest, min(a, b)), max(highest, max(a, b))
        a, b = a - pivot, b - pivot
        shift += a * (w[i] * unit) + b * (w[i + half] * unit) if w else a + b
    cdef double mean = pivot + shift / (weight * unit)
    return Extent(weight, lowest, highest, min(max(mean, lowest), highest))


cdef Scale choose_scale(const Node* node, const Extent* extent) noexcept nogil:
    cdef double reach = max(extent.highest - extent.lowest, TINY), centre = extent.mean
    cdef int exponent
    # A deviance needs ratios of means, and zero must stay zero. The highest rate would be too
    # coarse a unit: on a tiny exposure it is huge, though its amount is ordinary.
    if node.params.power:
        reach, centre = max(extent.mean, TINY), 0
    if not node.params.weighted:
        return Scale(1, centre, reach, FULL_SCALE / extent.weight)
    frexp(extent.weight, &exponent)  # a power of two keeps whole weights whole
    return Scale(ldexp(FULL_SCALE, -max(exponent, -900)), centre, reach, 1)


cdef bint is_too_coarse(const Scale* old, const Scale* own, const Extent* extent) noexcept nogil:
    return (
        extent.lowest < extent.highest and own.reach * MAX_WASTE < old.reach
    ) or own.weight > old.weight * MAX_WASTE * MAX_WASTE


cdef void encode(Node* node, Moments* moments) noexcept nogil:
    """Write the rows' integers, and sum them into `node.total` and `moments`."""
    cdef const GrowthParams* params = node.params
    cdef Rows rows = node.rows
    cdef int64_t* total = node.total
    cdef Py_ssize_t i, count = node.count
    cdef uint32_t ones = 0
    memset(total, 0, params.width * sizeof(int64_t))
    moments.weight_squares = count
    if params.weighted:
        total[params.width - 1] = count
    if params.power:
        encode_positive_amounts(node, moments)
    elif rows.y:
        encode_amounts(node, moments)
    elif params.weighted:
        encode_class_weights(node, moments)
    elif params.n_classes <= 2:
        for i in range(count):
            ones += rows.label[i]
        total[0], total[1] = count - ones, ones
    else:
        for i in range(count):
            total[rows.label[i]] += 1


cdef inline int64_t encode_weight(const Rows* rows, Py_ssize_t i, double unit) noexcept nogil:
    rows.weight[i] = max(<int64_t>(rows.w[i] * unit), 1)
    return rows.weight[i]


cdef void encode_class_weights(Node* node, Moments* moments) noexcept nogil:
    cdef Rows rows = node.rows
    cdef double unit = node.scale.weight, squares = 0, squares_of_ones = 0, square
    cdef int64_t weight, total = 0, ones = 0
    cdef bint two_classes = node.params.n_classes == 2
    cdef Py_ssize_t i
    memset(moments.class_squares, 0, node.params.n_classes * sizeof(double))
    for i in range(node.count):
        weight = encode_weight(&rows, i, unit)
        square = <double>weight * weight
        squares += square
        if two_classes:  # as below, but in registers
            total, ones = total + weight, ones + weight * rows.label[i]
            squares_of_ones += square * rows.label[i]
        else:
            node.total[rows.label[i]] += weight
            moments.class_squares[rows.label[i]] += square
    moments.weight_squares = squares
    if two_classes:
        node.total[0], node.total[1] = total - ones, ones
        moments.class_squares[0] = max(squares - squares_of_ones, 0.0)
        moments.class_squares[1] = squares_of_ones


cdef inline bint needs_tails(const Node* node) noexcept nogil:
    """Only the likelihood ratio reads the fourth powers."""
    return node.params.correction or node.params.lookahead


cdef void encode_amounts(Node* node, Moments* moments) noexcept nogil:
    cdef Rows rows = node.rows
    cdef double centre = node.scale.centre, mean = node.stats.mean, shrink = 1 / node.scale.reach
    cdef double to_amount = node.scale.amount * shrink, unit = node.scale.weight, w = 1, r, part
    cdef double squares = 0, weight_squares = 0, weighted_squares = 0, fourth = 0, signed_fourth = 0
    cdef int64_t total = 0, weight = 0 if rows.w else node.count, own
    cdef bint tails = needs_tails(node)
    cdef Py_ssize_t i
    for i in range(node.count):
        r = (rows.y[i] - mean) * shrink
        part = r * r
        if rows.w:
            own = encode_weight(&rows, i, unit)
            w, weight = own, weight + own
            part *= w
            weight_squares += w * w
            weighted_squares += w * part
        rows.amount[i] = <int64_t>((rows.y[i] - centre) * to_amount * w)
        total += rows.amount[i]
        squares += part
        if tails:
            fourth += part * (r * r)
            signed_fourth += part * (r * fabs(r))
    node.total[0], node.total[1] = total, weight
    moments.weight_squares = weight_squares if rows.w else node.count
    moments.squares, moments.weighted_squares = squares, weighted_squares if rows.w else squares
    moments.fourth_powers, moments.high_fourth_powers = fourth, (fourth + signed_fourth) / 2


cdef void encode_positive_amounts(Node* node, Moments* moments) noexcept nogil:
    """Weights that do not count rows are exposures, so the moments are of w r, unweighted."""
    cdef Rows rows = node.rows
    cdef double shrink = 1 / node.scale.reach, mean = node.stats.mean * shrink
    cdef double to_amount = node.scale.amount, power = node.params.power
    cdef double squares = 0, fourth = 0, signed_fourth = 0, y, r, w = 1, part
    cdef double unit = node.scale.weight, weight_squares = 0
    cdef bint tails = needs_tails(node)
    cdef bint exposure = node.params.weighted and not node.params.frequency
    cdef int64_t total = 0, weight = 0 if rows.w else node.count
    cdef Py_ssize_t i
    for i in range(node.count):
        if rows.w:
            weight += encode_weight(&rows, i, unit)
            w = <double>rows.weight[i]
            weight_squares += w * w
            y = rows.y[i] * (rows.w[i] * unit / w) * shrink  # rounding w must not change the amount
        else:
            y = rows.y[i] * shrink
        rows.amount[i] = <int64_t>(y * to_amount * w) + (rows.y[i] > 0)
        total += rows.amount[i]
        r = (y - mean) * (w if exposure else 1)
        part = r * r * (1 if exposure else w)
        squares += part
        if tails:
            fourth += part * r * r
            signed_fourth += part * r * fabs(r)
    node.total[0], node.total[1] = total, weight
    moments.weight_squares = weight_squares if rows.w else node.count
    moments.squares = squares
    moments.deviance = sum_deviances(node, 1 / max(node.stats.mean, TINY)) * pow(mean, 2 - power)
    moments.fourth_powers, moments.high_fourth_powers = fourth, (fourth + signed_fourth) / 2


cdef double sum_deviances(const Node* node, double to_ratio) noexcept nogil:
    """Zeros share one deviance. The other rows are listed first, so no branch has to guess."""
    cdef Rows rows = node.rows
    cdef double power = node.params.power, total = 0, weight = 1
    cdef Py_ssize_t positive[256]
    cdef Py_ssize_t start, count, i, row
    cdef int64_t zeros = node.total[1]
    for start in range(0, node.count, 256):
        count = 0
        for row in range(start, min(start + 256, node.count)):
            positive[count] = row
            count += rows.y[row] > 0
        for i in range(count):
            row = positive[i]
            if rows.w:
                weight = rows.w[row] * node.scale.weight
            total += weight * unit_deviance(min(max(rows.y[row] * to_ratio, TINY), 1 / TINY), power)
            zeros -= rows.weight[row] if rows.w else 1
    return total + zeros * unit_deviance(0, power) if zeros else total


cdef void settle(Node* node, const Extent* extent, const Moments* moments) noexcept nogil:
    """Derive what scoring and testing need from the node's sums."""
    cdef const GrowthParams* params = node.params
    cdef double design_rows
    node.stats.deviance = 0
    if params.n_classes:
        design_rows = settle_classes(node, moments)
    else:
        design_rows = settle_numbers(node, extent, moments)
    node.stats.size = node.stats.effective_rows = node.stats.test_rows = node.count
    node.limits = leaf_limits(node)
    if params.frequency:
        node.stats.size = node.weight / node.scale.weight
        node.stats.effective_rows = node.stats.test_rows = node.stats.size
    elif params.weighted:
        node.stats.effective_rows = <double>node.weight * node.weight / moments.weight_squares
        if not params.power:  # whose moments allow for the weights already
            node.stats.test_rows = design_rows
    node.stats.test_rows /= params.copies


cdef LeafLimits leaf_limits(const Node* node) noexcept nogil:
    cdef const GrowthParams* params = node.params
    cdef double rows = params.min_leaf, weight = params.min_weight * (1 - 1e-12)
    cdef LeafLimits limits = LeafLimits(min_rows=1, min_weight=0, row_size=1)
    if params.frequency:
        limits.row_size = <int64_t>min(node.scale.weight, FULL_SCALE)
        weight = max(weight, rows * (1 - 1e-12))
    else:
        limits.min_rows = <int64_t>ceil(rows if params.weighted else max(rows, weight))
    if params.weighted and weight:
        limits.min_weight = 1 + <int64_t>min(weight * node.scale.weight, FULL_SCALE)
    return limits


cdef double settle_classes(Node* node, const Moments* moments) noexcept nogil:
    """Also returns the sample size that allows for weights that depend on the class."""
    cdef const GrowthParams* params = node.params
    cdef double terms = 0, design = 0, worst = 0, weight, share, own
    cdef int i, k
    node.n_present, node.weight, node.stats.variance = 0, 0, 0
    for k in range(params.n_classes):
        node.present[node.n_present] = k
        node.n_present += node.total[k] > 0
        node.weight += node.total[k]
    node.stats.pure = node.n_present < 2
    if node.stats.pure:
        return node.count
    weight = node.weight
    for i in range(node.n_present):
        k = node.present[i]
        if params.criterion != ENTROPY:
            terms += <double>node.total[k] * node.total[k]
        else:
            terms += x_log_x(node.total[k]) if params.weighted else params.x_log_x[node.total[k]]
        if params.weighted:
            share = node.total[k] / weight
            own = moments.class_squares[k] * (1 / share - 2) + share * moments.weight_squares
            design, worst = design + own, max(worst, own / max(1 - share, 1e-18))
    node.sum, node.scoring.rate = node.total[1], node.total[1] / weight
    node.scoring.unsplit, node.scoring.curvature = terms / weight - weight, 2 * weight
    if params.criterion == ENTROPY:
        node.scoring.unsplit = terms - x_log_x(weight)
        if params.n_classes == 2:
            settle_bends(node)
    node.scoring.impurity, node.scoring.tolerance = -node.scoring.unsplit, 1e-12 * weight
    node.scoring.gain_unit = 1 / node.scale.weight
    # More than Kish's size must hold for each class, since a split may part off any of them.
    design = max(design / (node.n_present - 1), min(worst, moments.weight_squares))
    return weight * weight / design if design > 0 else node.count


cdef void settle_bends(Node* node) noexcept nogil:
    """Divergence over squared shift in rate: for a slight shift, and for either pure side."""
    cdef double rate = node.scoring.rate, rest = <double>node.total[0] / node.weight
    cdef double all_ones = (-log(rate) if rate < 0.5 else -log1p(-rest)) / (rest * rest)
    cdef double all_zeros = (-log(rest) if rest < 0.5 else -log1p(-rate)) / (rate * rate)
    node.scoring.bend = 0.5 / (rate * rest)
    node.scoring.bend_up = (all_ones - node.scoring.bend) / rest
    node.scoring.bend_down = (all_zeros - node.scoring.bend) / rate
    node.scoring.curvature = node.weight * max(all_ones, all_zeros)


cdef double settle_numbers(Node* node, const Extent* extent, const Moments* moments) noexcept nogil:
    """Also returns the sample size that allows for weights that depend on the target."""
    cdef const Scale* scale = &node.scale
    node.n_present, node.sum, node.weight = 0, node.total[0], node.total[1]
    node.stats.pure = extent.lowest == extent.highest or moments.squares == 0
    node.stats.pure |= node.params.power > 0 and extent.mean < TINY
    cdef double weight = node.weight, spread = moments.squares / weight
    node.stats.variance = 0 if node.stats.pure else spread * scale.reach * scale.reach
    if node.stats.pure:
        return node.count
    node.scoring.rate, node.scoring.curvature, node.scoring.unsplit = node.sum / weight, weight, 0
    if node.params.power:
        return settle_deviance(node, extent, moments)
    node.scoring.impurity = node.scoring.pearson = moments.squares * scale.amount * scale.amount
    # A gain is rounded more coarsely if the node's mean is far from the centre of the amounts.
    cdef double off_centre = fabs(<double>node.sum) * sqrt(node.scoring.impurity / weight)
    node.scoring.tolerance = 1e-12 * node.scoring.impurity + 2e-14 * off_centre
    node.scoring.gain_unit = (scale.reach / scale.amount) ** 2 / scale.weight
    node.stats.high_tail = moments.high_fourth_powers / (moments.squares * spread)
    node.stats.low_tail = moments.fourth_powers / (moments.squares * spread) - node.stats.high_tail
    return weight * moments.squares / moments.weighted_squares


cdef double settle_deviance(
    Node* node, const Extent* extent, const Moments* moments
) noexcept nogil:
    """The variance is defined so that, over the effective rows, it gives that of the mean."""
    cdef const Scale* scale = &node.scale
    cdef bint exposure = node.params.weighted and not node.params.frequency
    cdef double weight = node.weight, power = node.params.power, rate = node.scoring.rate
    cdef double terms = node.count if exposure else weight, squares = moments.squares
    cdef double lowest = min(max(extent.lowest / extent.mean, 1e-300), 1 - 1e-9)
    if exposure:
        node.stats.variance = squares / moments.weight_squares * scale.reach * scale.reach
    node.stats.deviance = moments.deviance / weight * pow(scale.reach, 2 - power)
    node.stats.high_tail = terms * (moments.high_fourth_powers / squares) / squares
    node.stats.low_tail = terms * (moments.fourth_powers / squares) / squares - node.stats.high_tail
    node.scoring.pearson = terms * squares / weight * scale.amount * scale.amount
    node.scoring.gain_unit = pow(extent.mean, 2 - power) / (rate * rate * scale.weight)
    node.scoring.impurity = moments.deviance * rate**2 * pow(extent.mean / scale.reach, power - 2)
    node.scoring.tolerance = 1e-12 * node.scoring.impurity
    # Deviance over squared shift is greatest for a side that holds only the lowest target.
    node.scoring.curvature *= 1.001 * unit_deviance(lowest, power) / (1 - lowest) ** 2
    return node.count


cdef Stop reason_to_stop(const Node* node) noexcept nogil:
    """Why the node need not even be searched."""
    if node.stats.pure:
        return PURE
    if node.depth >= node.params.max_depth:
        return MAX_DEPTH
    if node.count < 2 * node.limits.min_rows or node.weight < 2 * node.limits.min_weight:
        return MIN_SAMPLES_LEAF
    return NONE
