"""The test that many levels differ at all, and by how much more than noise would make them.

The best grouping of a thousand levels has a large gain even on noise, so its own test must be very
strict. This one looks at all the levels at once, and does not depend on the grouping.
"""

from libc.math cimport INFINITY, log, sqrt
from libc.stdint cimport int64_t, uint32_t

from prunus._engine.core.scoring cimport Sums, add_bin, bin_width, clear, many, target, two
from prunus._engine.core.structs cimport Node, Split
from prunus._engine.stats.significance cimport rows_worth
from prunus._engine.stats.tails cimport log_chi2_tail


cdef struct Output:  # a number, or whether a row is of one class
    int slot  # of its sum in a bin
    double mean, variance, excess_kurtosis


cdef void test_all_levels(
    target* t, const Node* node, const int64_t* bins, const uint32_t* levels, int count,
    Split* split,
) noexcept nogil:
    """Fill `split.levels`. Each of many classes is tested against the rest."""
    cdef int i, n_outputs = node.n_present if many(t) and node.n_present > 2 else 1
    cdef Output output
    split.levels.log_p, split.levels.reliability = INFINITY, 0
    for i in range(n_outputs):
        if two(t) or many(t):
            output.slot = node.present[i]
            output.mean = <double>node.total[output.slot] / node.weight
            output.variance = max(output.mean * (1 - output.mean), 1e-18)
            output.excess_kurtosis = max(1 / output.variance - 6, 0.0)
        else:
            output = Output(
                0, node.scoring.rate, node.scoring.pearson / node.weight,
                max(node.stats.low_tail + node.stats.high_tail - 3, 0.0),
            )
        test_output(t, node, bins, levels, count, &output, split)
    split.levels.log_p += log(n_outputs)
    if node.inherited.column == split.column:
        # The parent sorted these levels by their rates, so here they look more alike than they are.
        split.levels.log_p = -INFINITY
        split.levels.reliability = max(split.levels.reliability, node.inherited.reliability)


cdef void test_output(
    target* t, const Node* node, const int64_t* bins, const uint32_t* levels, int count,
    const Output* output, Split* split,
) noexcept nogil:
    """Pearson's statistic, against the chi-square that has its first three cumulants.

    The cumulants of a level's squared sum take the target to be as skewed as a Poisson count of
    the same kurtosis. Adding that kurtosis to its size mutes a level that expects few events.
    """
    cdef double statistic = 0, first = 0, second = 0, third = 0, kurtosis = output.excess_kurtosis
    cdef double n, scale, deviation
    cdef const int64_t* bin
    cdef int i
    for i in range(count):
        bin = bins + <Py_ssize_t>levels[i] * bin_width(t, node)
        deviation = level_deviation(t, node, bin, output, &n)
        scale = n / (n + kurtosis)
        statistic += scale * n * deviation * deviation / output.variance
        first += scale * (1 - n / node.stats.test_rows)
        second += scale * scale * (2 + kurtosis / n)
        third += scale * scale * scale * (8 + (22 + kurtosis / n) * kurtosis / n)
    if not (statistic > first and third > 0):
        return
    cdef double df = 8 * second * second * second / (third * third)
    cdef double log_p = log_chi2_tail(df + (statistic - first) * sqrt(2 * df / second), df)
    if log_p < split.levels.log_p:
        split.levels.log_p, split.levels.reliability = log_p, 1 - first / statistic


cdef inline double level_deviation(
    target* t, const Node* node, const int64_t* bin, const Output* output, double* n
) noexcept nogil:
    """A level's mean less the node's. `n` receives the independent rows that it is worth."""
    cdef Sums sums
    cdef int i
    if many(t):  # `add_bin` would need room for every class
        sums.weight = 0
        for i in range(node.n_present):
            sums.weight += bin[node.present[i]]
        sums.rows = bin[node.params.width - 1] if node.params.weighted else sums.weight
    else:
        clear(t, node, &sums, NULL)
        add_bin(t, node, &sums, bin, 1)
    n[0] = rows_worth(node, sums.weight, sums.rows)
    return <double>bin[output.slot] / sums.weight - output.mean
