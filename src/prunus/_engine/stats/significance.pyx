"""Tests of a split. docs/methods.md gives the formulas and their sources."""

from libc.math cimport INFINITY, M_LN2, exp2, expm1, log, log1p, sqrt
from libc.stdint cimport int32_t

from prunus._engine.core.scoring cimport excess, x_log_x
from prunus._engine.core.structs cimport GINI, SQUARED_ERROR, Node, Split, no_floor
from prunus._engine.stats.tails cimport log_chi2_tail, log_f_tail, log_gamma_kernel

# Added to each column's merit at the root, so that merits within reach of chance count for little.
cdef double CHANCE_MERIT = 5
cdef double MEAN_PRIOR = 32  # above the least prior, which is 1


cdef inline double degrees_of_freedom(const Node* node) noexcept nogil:
    return max(node.n_present - 1, 1)


cdef void textbook_test(const Node* node, Split* split) noexcept nogil:
    """Pearson's chi-square or the one-way F-test, as if the split had been fixed in advance."""
    cdef double left = <double>split.left_weight / node.weight
    cdef double right = <double>(node.weight - split.left_weight) / node.weight
    cdef double total = 0, deviation, within = node.scoring.impurity - split.gain
    cdef double df = node.stats.effective_rows - 2
    cdef int i, k
    if node.params.criterion == SQUARED_ERROR:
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


cdef void corrected_test(const Node* node, Split* split, bint is_category) noexcept nogil:
    """The likelihood ratio, with a p-value that allows for the search within one column.

    The bound is not capped at 1, so that it still ranks weak columns.
    """
    cdef double df = degrees_of_freedom(node)
    split.statistic = likelihood_ratio(node, split)
    if not is_category:
        split.log_trials = log_cut_trials(node, split, split.statistic)
        split.log_p = log_chi2_tail(split.statistic, df) + split.log_trials
        return
    split.log_trials = log_groupings(split.choices)
    split.log_p = log_chi2_tail(split.statistic, df) + split.log_trials
    if split.choices > 2:
        split.log_p = min(split.log_p, log_chi2_tail(split.statistic, df * (split.choices - 1)))


cdef void learn_priors(const double* merits, int count, int32_t* priors) noexcept nogil:
    """Favour, further down, the columns that showed a pattern in all the rows.

    Small nodes cannot tell a real column from a lucky one, but the root can. `merits` holds minus
    the log p-value of each column there.
    """
    cdef double total = 0, share
    cdef int j
    for j in range(count):
        total += (CHANCE_MERIT + max(merits[j], 0.0)) ** 2
    for j in range(count):
        share = (CHANCE_MERIT + max(merits[j], 0.0)) ** 2 / total
        priors[j] = 1 + <int32_t>(MEAN_PRIOR * count * share + 0.5)


cdef double log_groupings(double levels) noexcept nogil:
    return (levels - 1) * M_LN2 + log1p(-exp2(1 - levels))


cdef double log_cut_trials(const Node* node, const Split* split, double statistic) noexcept nogil:
    """How many independent tests the cuts of a column are worth, as a logarithm.

    The smaller of their number and the tail of a maximally selected chi-square over a plain one.
    """
    if split.choices <= 4:
        return log(max(split.choices, 1.0))
    cdef double df = degrees_of_freedom(node)
    cdef double x = max(statistic, df + 2 * sqrt(df) + 1)  # it only holds in the tail
    cdef double span = 2 * log(max(node.stats.size / node.params.min_leaf - 1, 1.0))
    cdef double selected = log_gamma_kernel(df / 2, x / 2) + log(
        ((1 - df / x) * span + 4 / x) * (1 + split.has_missing)
    )
    return min(log(split.choices), selected - log_chi2_tail(x, df))


cdef double likelihood_ratio(const Node* node, const Split* split) noexcept nogil:
    cdef double left = node.stats.test_rows * split.left_weight / node.weight
    cdef double right = node.stats.test_rows * (node.weight - split.left_weight) / node.weight
    cdef double ratio, shrink = 1
    if node.params.weighted and not node.params.frequency:
        # However heavy its rows are, a side is worth no more rows than it has.
        shrink = 1 / left + 1 / right
        left = min(left, <double>split.left_rows)
        right = min(right, <double>(node.count - split.left_rows))
        shrink /= 1 / left + 1 / right
    if node.params.criterion != SQUARED_ERROR:
        ratio = shrink * 2 * node.stats.test_rows * entropy_gain(node, split) / node.weight
        return max(ratio - thin_class_excess(node, min(left, right)), 0.0)
    cdef double explained = min(split.gain / node.scoring.impurity, 1 - 1e-10)
    ratio = -max(node.stats.test_rows - 2.5, 0.0) * log1p(-explained)
    cdef bint left_is_higher = excess(node, split.left[0], split.left_weight) > 0
    cdef bint few_are_higher = left_is_higher == (left < right)
    cdef double tail = node.stats.high_tail if few_are_higher else node.stats.low_tail
    return allow_for_tail(shrink * ratio, tail, min(left, right), max(left, right))


cdef double thin_class_excess(const Node* node, double few) noexcept nogil:
    """How far the ratio runs above its degrees of freedom on noise, if that would matter.

    A class with about one row expected among a branch's `few` adds up to 0.39, which is harmless
    until dozens of classes do.
    """
    cdef double total = -sqrt(node.n_present / 2.0), expected
    cdef int i
    if node.n_present <= 10:
        return 0
    for i in range(node.n_present):
        expected = few * node.total[node.present[i]] / node.weight
        total += min(0.39, expected, 0.7 / expected)
    return max(total, 0.0)


cdef double allow_for_tail(double ratio, double tail, double few, double rest) noexcept nogil:
    """Judge the mean of a `few` rows against a gamma tail as heavy as the node's own.

    `tail` is the fourth moment of the standardised target on the side where those rows lie:
    1.5 for a normal target. Without this, a few extreme rows at one end pass for a pattern.
    """
    cdef double skew = sqrt(max(tail - 1.5, 0.0) / 1.5) * (rest - few) / sqrt(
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


cdef double gain_to_rival(
    const Node* node, const Split* best, int column, bint searches_as_much
) noexcept nogil:
    """A gain below which no split of `column` can have a smaller p-value than `best`.

    A column's prior, and any search that it is spared, give it a head start in log p. That is
    worth a bounded amount of the statistic, since the slope of the log tail is bounded.
    """
    cdef double start = log(<double>prior_of(node, column) / prior_of(node, best.column))
    if not searches_as_much:
        start += best.log_trials
    if start <= 0:
        start = min(start + 0.25, 0.0)  # a cut's trials can fall a little as its statistic rises
        return gain_to_match(node, best.statistic * (1 - 2 * start / (best.statistic + 1)))
    if node.n_present > 2:
        return no_floor()
    return gain_to_match(node, best.statistic - (4 if searches_as_much else 2) * start)


cdef inline double gain_to_match(const Node* node, double statistic) noexcept nogil:
    """A gain below which no split can have so large a corrected statistic."""
    if node.params.criterion == GINI or node.stats.test_rows <= 2.5 or statistic <= 0:
        return no_floor()
    if node.params.criterion == SQUARED_ERROR:
        return (
            -expm1(-statistic / (node.stats.test_rows - 2.5)) * node.scoring.impurity
            - 2 * node.scoring.tolerance
        )
    return statistic * node.weight / (2 * node.stats.test_rows) - 2 * node.scoring.tolerance
