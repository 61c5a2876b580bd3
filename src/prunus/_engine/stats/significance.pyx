"""The statistics that test a split. docs/methods.md gives the formulas and their sources."""

from libc.math cimport INFINITY, log1p, sqrt
from libc.stdint cimport int64_t

from prunus._engine.core.scoring cimport balance, excess, x_log_x
from prunus._engine.core.structs cimport GINI, Node, Split, no_floor
from prunus._engine.stats.multiplicity cimport degrees_of_freedom
from prunus._engine.stats.tails cimport log_chi2_tail, log_f_tail

# Bartlett's correction of a likelihood ratio takes 1 + (p + q + 1) / 2 from the rows; p = q = 1.
cdef double BARTLETT_ROWS = 2.5
# Half of the normal distribution's fourth moment, 3, lies on each side of the mean.
cdef double NORMAL_TAIL = 1.5
# On noise, a class with e rows expected in a branch adds more than 1 to the mean ratio. The excess
# peaks at 2 log 2 - 1, for one row and even branches. THIN_DECAY / e bounds it for larger e.
cdef double THIN_PEAK = 0.39
cdef double THIN_DECAY = 0.7
# So few classes cannot add much more than the sqrt(K / 2) that is let pass: half a deviation.
cdef int FEW_CLASSES = 10


cdef void textbook_test(const Node* node, Split* split) noexcept nogil:
    """Pearson's chi-square or the one-way F-test, as if the split had been fixed in advance."""
    cdef double left = <double>split.left_weight / node.weight
    cdef double right = <double>(node.weight - split.left_weight) / node.weight
    cdef double total = 0, deviation, within = node.scoring.impurity - split.gain
    cdef double df = node.stats.effective_rows - 2
    cdef int i, k
    if node.params.power:  # the analysis of deviance
        split.statistic = node.stats.test_rows * split.gain / node.scoring.pearson
        split.log_p = log_chi2_tail(split.statistic, 1)
        return
    if not node.params.n_classes:
        split.statistic = df * split.gain / within if within > node.scoring.tolerance else INFINITY
        if df <= 0:
            split.statistic = 0
        split.log_p = log_f_tail(split.statistic, df)
        return
    for i in range(node.n_present):
        k = node.present[i]
        deviation = split.left[k] * right - (node.total[k] - split.left[k]) * left
        total += deviation * deviation / node.total[k]
    split.statistic = total / (left * right) * node.stats.effective_rows / node.weight
    split.log_p = log_chi2_tail(split.statistic, degrees_of_freedom(node))


cdef double likelihood_ratio(const Node* node, const Split* split) noexcept nogil:
    cdef int64_t right_weight = node.weight - split.left_weight
    cdef double rows = node.stats.test_rows
    cdef double left = rows_worth(node, split.left_weight, split.left_rows)
    cdef double right = rows_worth(node, right_weight, node.count - split.left_rows)
    cdef double ratio, shrink = 1
    if node.params.weighted and not node.params.frequency:
        shrink = (1.0 / split.left_weight + 1.0 / right_weight) * node.weight / rows
        shrink /= 1 / left + 1 / right
    if node.params.n_classes:
        ratio = shrink * 2 * rows * entropy_gain(node, split) / node.weight
        return max(ratio - thin_class_excess(node, min(left, right)), 0.0)
    cdef double deviation = excess(node, split.left[0], split.left_weight)
    cdef bint left_is_higher = deviation > 0
    cdef bint few_are_higher = left_is_higher == (left < right)
    cdef double tail = node.stats.high_tail if few_are_higher else node.stats.low_tail
    cdef double few = min(left, right), rest = max(left, right)
    if node.params.power:
        # The smaller of the quasi-likelihood ratio and the score statistic, whose tail is judged.
        shrink *= rows / node.scoring.pearson
        ratio = node.weight * deviation * deviation / balance(node, split.left_weight)
        return min(shrink * split.gain, allow_for_tail(shrink * ratio, tail, few, rest))
    cdef double explained = min(split.gain / node.scoring.impurity, 1 - 1e-10)
    ratio = -max(rows - BARTLETT_ROWS, 0.0) * log1p(-explained)
    return allow_for_tail(shrink * ratio, tail, few, rest)


cdef double thin_class_excess(const Node* node, double few) noexcept nogil:
    """How far the ratio runs above its degrees of freedom on noise, if that would matter.

    `few` is the size of the smaller branch. One thin class is harmless, but dozens are not.
    """
    cdef double total = -sqrt(node.n_present / 2.0), expected
    cdef int i
    if node.n_present <= FEW_CLASSES:
        return 0
    for i in range(node.n_present):
        expected = few * node.total[node.present[i]] / node.weight
        total += min(THIN_PEAK, expected, THIN_DECAY / expected)
    return max(total, 0.0)


cdef double allow_for_tail(double ratio, double tail, double few, double rest) noexcept nogil:
    """Judge the mean of a `few` rows against a gamma tail as heavy as the node's own.

    `tail` is the fourth moment of the standardised target on the side where those rows lie.
    Without this, a few extreme rows at one end pass for a pattern.
    """
    cdef double skew = sqrt(max(tail - NORMAL_TAIL, 0.0) / NORMAL_TAIL) * (rest - few) / sqrt(
        few * rest * (few + rest)
    )
    cdef double u = sqrt(ratio) * skew / 2
    return ratio if u < 1e-6 else ratio * 2 * (u - log1p(u)) / (u * u)


cdef double entropy_gain(const Node* node, const Split* split) noexcept nogil:
    if node.params.criterion != GINI:
        return split.gain
    cdef double total = (
        x_log_x(node.weight) - x_log_x(split.left_weight) - x_log_x(node.weight - split.left_weight)
    )
    cdef int i, k
    for i in range(node.n_present):
        k = node.present[i]
        total += (
            x_log_x(split.left[k]) + x_log_x(node.total[k] - split.left[k]) - x_log_x(node.total[k])
        )
    return max(total, 0.0)


cdef double gain_to_match(const Node* node, double statistic) noexcept nogil:
    """A gain below which no split can have so large a corrected statistic."""
    cdef double rows = node.stats.test_rows, x
    if node.params.criterion == GINI or rows <= BARTLETT_ROWS or statistic <= 0:
        return no_floor()
    if node.params.power:
        return statistic * node.scoring.pearson / rows - 2 * node.scoring.tolerance
    if not node.params.n_classes:
        x = min(statistic / (rows - BARTLETT_ROWS), 1e9)
        x *= 1 + x / 2 * (1 + x / 3)  # just under e^x - 1, and far quicker
        return x / (1 + x) * node.scoring.impurity - 2 * node.scoring.tolerance
    return statistic * node.weight / (2 * rows) - 2 * node.scoring.tolerance
