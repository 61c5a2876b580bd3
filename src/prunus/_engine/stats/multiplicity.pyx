"""The correction of a p-value for the search that found the split. See docs/methods.md.

A search is worth some number of independent *trials*, by which the p-value is multiplied: those
for the cuts or groupings of a column, and those for the columns.
"""

from libc.math cimport M_LN2, exp, exp2, fabs, fmax, fmin, log, log1p, sqrt
from libc.stdint cimport int32_t, int64_t

from prunus._engine.core.structs cimport Node, Split
from prunus._engine.stats.tails cimport log_chi2_tail, log_gamma_kernel

# Up to this many cuts are simply counted: Miller and Siegmund's formula assumes a great many.
cdef double FEW_CUTS = 4
# A chosen value, added to each column's -log p at the root. The best of e^5 = 150 columns of noise
# scores about this much, so differences that chance could make barely change the priors.
cdef double CHANCE_MERIT = 5
# Priors are whole numbers, so that their sums are exact. This is their mean above the least, 1.
cdef double MEAN_PRIOR = 32
# Many levels have two more chances: all at once, and by their extremes. Each gets half.
cdef double LOG_LEVEL_TESTS = M_LN2
# A test of all the levels speaks for the children too if it is beyond doubt.
cdef double LOG_SURE = log(1e-6)

# The search skips cuts by these three bounds, so it is exact only while they hold.
# With one degree of freedom, log Q(G) falls by at least 1/2 for each unit of G.
cdef double PLAIN_SLOPE = 0.5
# The selected tail is used from G = 4, where its log falls by at least 1/2 - 1/8 - 1/12 a unit.
cdef double SELECTED_SLOPE = 0.25
# As G rises, a column's trials fall at most from 2.37 to 2 (at span 0), or by 0.17 as a logarithm.
cdef double MOST_LOST_TRIALS = 0.25

cdef enum:
    KNOWN_LOGS = 4096

cdef double LOGS[KNOWN_LOGS]  # of priors and counts of cuts, which every column of every node needs
for _number in range(1, KNOWN_LOGS):
    LOGS[_number] = log(_number)


cdef inline double log_whole(double number) noexcept nogil:
    return LOGS[<int>number] if 0 <= number < KNOWN_LOGS else log(number)


cdef void allow_for_splits(const Node* node, Split* split) noexcept nogil:
    """Turn the split's statistic into a p-value that allows for the search within its column.

    The bound is not capped at 1, so that it still ranks weak columns.
    """
    cdef double df = degrees_of_freedom(node), log_tail = log_chi2_tail(split.statistic, df)
    split.log_trials = log_split_trials(node, split, split.statistic)
    split.log_p = log_tail + split.log_trials
    if split.is_grouping and split.choices > 2:  # no grouping beats the test of all the levels
        split.log_p = min(split.log_p, log_chi2_tail(split.statistic, df * (split.choices - 1)))
    if split.levels.reliability > 0:
        allow_for_reliability(split, df)
    split.rank = split.log_p - log_whole(prior_of(node, split.column))


cdef void allow_for_reliability(Split* split, double df) noexcept nogil:
    """If the levels differ, the grouping is judged by the part of its difference that is real."""
    cdef double reliability = split.levels.reliability
    cdef double log_p = max(
        split.levels.log_p + LOG_LEVEL_TESTS,
        log_chi2_tail(reliability * reliability * split.statistic, df),
    )
    if log_p < split.log_p:
        split.log_trials = log_p - log_chi2_tail(split.statistic, df)
        split.log_p, split.reliability = log_p, reliability
        split.levels.column = split.column if log_p < LOG_SURE else -1


cdef double log_extreme_trials(double levels, int n_extreme) noexcept nogil:
    """The sets of so many levels. Sets of m levels get 1 / (m (m + 1)) of the significance."""
    cdef double trials = n_extreme * (n_extreme + 1.0)
    cdef int i
    for i in range(n_extreme):
        trials *= (levels - i) / (i + 1)
    return log(trials) + LOG_LEVEL_TESTS


cdef double log_split_trials(const Node* node, const Split* split, double statistic) noexcept nogil:
    """The trials for the groupings or the cuts of the split's column."""
    if split.n_extreme:
        return log_extreme_trials(split.choices, split.n_extreme)
    cdef double levels = split.choices - split.has_missing
    if split.is_arc:  # missing values go with the arc, with the rest, or alone
        return log(levels * (levels - 1) / 2 * (1 + split.has_missing) + split.has_missing)
    if split.is_grouping:  # 2^(levels - 1) - 1
        return (split.choices - 1) * M_LN2 + log1p(-exp2(1 - split.choices))
    if split.choices <= FEW_CUTS:
        return log_whole(max(split.choices, 1.0))
    return min(log_whole(split.choices), log_selected_trials(node, statistic, split.has_missing))


cdef double log_selected_trials(const Node* node, double x, bint has_missing) noexcept nogil:
    """Miller and Siegmund's tail of a maximally selected chi-square, over the plain tail."""
    cdef double df = degrees_of_freedom(node)
    cdef double span = 2 * log(max(node.stats.size / node.params.min_leaf - 1, 1.0))
    x = max(x, df + 2 * sqrt(df) + 1)  # the formula holds only in the tail
    cdef double selected = log_gamma_kernel(df / 2, x / 2) + log(
        ((1 - df / x) * span + 4 / x) * (1 + has_missing)
    )
    return selected - log_chi2_tail(x, df)


cdef double log_column_trials(const Node* node, int column, int64_t tested) noexcept nogil:
    """`tested` is the sum of the priors of the columns that could be split."""
    return log(max(<double>tested / prior_of(node, column), 1.0))


cdef void learn_priors(const double* merits, int count, int32_t* priors) noexcept nogil:
    """Favour, further down, the columns that showed a pattern in all the rows.

    Small nodes cannot tell a real column from a lucky one, but the root can. `merits` holds minus
    the log p-value of each column there. A column that has no split changes no other's prior.
    """
    cdef double total = 0, share
    cdef int j, n_splitting = 0
    for j in range(count):
        if merits[j] > -1e299:
            total, n_splitting = total + favour(merits[j]), n_splitting + 1
    for j in range(count):
        share = favour(merits[j]) / max(total, favour(merits[j]))
        priors[j] = 1 + <int32_t>(MEAN_PRIOR * n_splitting * share + 0.5)


cdef inline double favour(double merit) noexcept nogil:
    """Finite whatever the merit is, even NaN, since a prior is an index."""
    return (CHANCE_MERIT + fmin(fmax(merit, 0), 1e100)) ** 2


cdef double cuts_that_matter(
    const Node* node, const Split* split, const Split* best
) noexcept nogil:
    """With this many cuts or more, a split has one p-value, or else loses to `best`, if given."""
    cdef double selected = log_selected_trials(node, split.statistic, split.has_missing), spare
    if best:
        spare = spare_log_trials(node, split, best)
        if spare < selected:
            return max(exp(spare), 1.0)
    return max(exp(selected), FEW_CUTS + 1)


cdef double spare_log_trials(
    const Node* node, const Split* split, const Split* best
) noexcept nogil:
    """With more trials than this, `split` loses to `best`. Below zero, it loses in any case."""
    cdef double spare = best.rank + log_whole(prior_of(node, split.column))
    spare -= log_chi2_tail(split.statistic, degrees_of_freedom(node))
    return spare + 1e-6 * (1 + fabs(best.rank))  # more than counts as a tie


cdef double statistic_to_rival(
    const Node* node, const Split* best, int column, double cuts, bint has_missing
) noexcept nogil:
    """A statistic below which no split of `column`, which has at least `cuts`, can beat `best`."""
    cdef double lead = log_whole(prior_of(node, column)) - log_whole(prior_of(node, best.column))
    if best.is_grouping or best.choices <= FEW_CUTS or best.has_missing > has_missing:
        return statistic_with_lead(node, best, lead + best.log_trials, PLAIN_SLOPE)
    # The column pays either the selected trials, as `best` would, or its number of cuts.
    cdef double selected = statistic_with_lead(node, best, lead, SELECTED_SLOPE)
    if cuts >= best.choices:
        return selected
    lead += best.log_trials - log_whole(cuts)
    return min(selected, statistic_with_lead(node, best, lead, PLAIN_SLOPE))


cdef inline double statistic_with_lead(
    const Node* node, const Split* best, double lead, double slope
) noexcept nogil:
    """The least statistic that can match `best`, given a `lead` in log p."""
    if lead > 0:  # with more degrees of freedom, the log tail can be flat
        return best.statistic - lead / slope if degrees_of_freedom(node) == 1 else 0
    # log Q(G) falls by at most (G + 1) / 2G for each unit of G.
    return best.statistic * (1 - 2 * min(lead + MOST_LOST_TRIALS, 0.0) / (best.statistic + 1))
