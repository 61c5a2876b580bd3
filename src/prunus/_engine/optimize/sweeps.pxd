# The cut that maximises the summed difference in loss. Unlike a gain, that is a plain sum.
#
# A cut's surplus is the score on its left, less half of all the score.

from libc.math cimport fabs
from libc.stdint cimport int64_t, uint32_t

from prunus._engine.core.source cimport value_at
from prunus._engine.core.structs cimport Column, Node, Span


cdef struct Sweep:
    const Node* node  # its targets are the scores
    double centre, half, tolerance  # in its integer units
    double missing  # the score of the rows with missing values
    Py_ssize_t n_missing
    double floor  # what the size of a further surplus must exceed; negative until a cut is found
    double surplus, cut
    bint missing_left


cdef inline Sweep start_sweep(const Node* node) noexcept nogil:
    cdef Sweep sweep
    sweep.node, sweep.floor, sweep.tolerance = node, -1, 1e-12 * node.scale.amount * node.weight
    sweep.centre = node.scale.centre * node.scale.amount / node.scale.reach
    sweep.half = score_of(&sweep, node.sum, node.weight) / 2
    return sweep


cdef inline double score_of(const Sweep* sweep, int64_t sum, int64_t weight) noexcept nogil:
    """Amounts are centred, and this puts the centre back."""
    return sum + sweep.centre * weight


cdef inline double score_at(const Sweep* sweep, Py_ssize_t position) noexcept nogil:
    cdef const Node* node = sweep.node
    cdef int64_t weight = node.rows.weight[position] if node.rows.w else 1
    return score_of(sweep, node.rows.amount[position], weight)


cdef inline void sweep_bins(Sweep* sweep, const Column* column, const int64_t* bin) noexcept nogil:
    cdef Py_ssize_t width = sweep.node.params.width, i, rows = 0
    cdef double left = 0
    sweep.missing, sweep.n_missing = score_of(sweep, bin[0], bin[1]), bin[width - 1]
    for i in range(1, column.n_bins):
        bin += width
        if bin[width - 1]:
            left, rows = left + score_of(sweep, bin[0], bin[1]), rows + bin[width - 1]
            _offer(sweep, left, rows, column.values[i])


cdef inline void sweep_entries(Sweep* sweep, const Column* column) noexcept nogil:
    cdef const Span* span = &sweep.node.spans[column.slot]
    cdef Py_ssize_t listed = span.below + span.above, i, rows = 0
    cdef Py_ssize_t n_frequent = sweep.node.count - listed - span.missing
    cdef double left = 0, frequent = 0, value
    sweep.missing, sweep.n_missing = _sum(sweep, span.entries + listed, span.missing), span.missing
    if n_frequent:
        frequent = 2 * sweep.half - sweep.missing - _sum(sweep, span.entries, listed)
    for i in range(listed + 1):
        if n_frequent and i == span.below:
            left, rows = left + frequent, rows + n_frequent
            _offer(sweep, left, rows, column.most_frequent)
        if i == listed:
            break
        left, rows = left + score_at(sweep, span.entries[i] >> 2), rows + 1
        if max(fabs(left - sweep.half), fabs(left + sweep.missing - sweep.half)) > sweep.floor:
            value = _value(sweep, column, span.entries[i])
            if not column.n_ties or i + 1 == listed or (
                value != _value(sweep, column, span.entries[i + 1])
            ):
                _offer(sweep, left, rows, value)


cdef inline double _sum(
    const Sweep* sweep, const uint32_t* entries, Py_ssize_t count
) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(count):
        total += score_at(sweep, entries[i] >> 2)
    return total


cdef inline double _value(const Sweep* sweep, const Column* column, uint32_t entry) noexcept nogil:
    return value_at(&column.source, sweep.node.rows.index[entry >> 2])


cdef inline void _offer(Sweep* sweep, double left, Py_ssize_t rows, double cut) noexcept nogil:
    """Try a cut with the missing values on the right, and then on the left."""
    cdef Py_ssize_t least = sweep.node.limits.min_rows
    cdef int side
    for side in range(1 + (sweep.n_missing > 0)):
        if fabs(left - sweep.half) > sweep.floor and least <= rows <= sweep.node.count - least:
            sweep.surplus, sweep.cut, sweep.missing_left = left - sweep.half, cut, side
            sweep.floor = fabs(sweep.surplus) + sweep.tolerance
        left, rows = left + sweep.missing, rows + sweep.n_missing
