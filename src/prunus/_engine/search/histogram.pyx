"""Fills histograms from a node's rows."""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from prunus._engine.core.hints cimport ROWS_AHEAD, prefetch
from prunus._engine.core.scoring cimport bin_rows, bin_width, many, target, two, weighted
from prunus._engine.core.structs cimport Node, Rows

# Multiplying a lone bit by this De Bruijn sequence leaves a different top six bits for each bit.
cdef uint64_t DE_BRUIJN = 0x03F79D71B4CB0A89ULL
cdef uint8_t BIT_INDEX[64]
for _bit in range(64):
    BIT_INDEX[(DE_BRUIJN << <int>_bit) >> 58] = _bit


cdef struct Share:  # what one row adds to a bin
    Py_ssize_t slot
    int64_t amount, weight


cdef void build_histogram(
    target* t,
    const Node* node,
    const code* codes,
    Py_ssize_t row_stride,
    int n_columns,
    const uint32_t* first_bin,
    int64_t* histogram,
    uint64_t* marks,
) noexcept nogil:
    """Add each row to the histograms of up to CHUNK neighbouring columns, from `histogram` on.

    With `marks`, also note which bins were touched, so that a small node need not look at all.
    """
    cdef Rows rows = node.rows
    cdef Py_ssize_t width = bin_width(t, node), i, j, count = node.count
    cdef int64_t* histograms[CHUNK]
    cdef const code* row
    cdef Share share
    if n_columns == 1:  # the same, without the inner loops
        for i in range(count):
            row = codes + rows.index[i] * row_stride
            add_share(t, histogram + row[0] * width, width, share_of(t, &rows, i))
            if marks:
                mark(marks, row[0])
        return
    for j in range(n_columns):
        histograms[j] = histogram + (first_bin[j] - first_bin[0]) * width
    for i in range(count):
        if i + ROWS_AHEAD < count:
            prefetch(codes + rows.index[i + ROWS_AHEAD] * row_stride)
        row, share = codes + rows.index[i] * row_stride, share_of(t, &rows, i)
        for j in range(n_columns):
            add_share(t, histograms[j] + row[j] * width, width, share)
        if marks:
            for j in range(n_columns):
                mark(marks + j * MARK_WORDS, row[j])


cdef inline void mark(uint64_t* marks, uint32_t bin) noexcept nogil:
    marks[bin >> 6] |= (<uint64_t>1) << (bin & 63)


cdef inline Share share_of(target* t, const Rows* rows, Py_ssize_t position) noexcept nogil:
    cdef int64_t weight = rows.weight[position] if weighted(t) else 1
    if two(t) or many(t):
        return Share(rows.label[position], weight, weight)
    return Share(0, rows.amount[position], weight)


cdef inline void add_share(target* t, int64_t* bin, Py_ssize_t width, Share share) noexcept nogil:
    if two(t) or many(t):
        bin[share.slot] += share.amount
    else:  # in one statement, which compiles to one vector addition
        bin[0], bin[1] = bin[0] + share.amount, bin[1] + share.weight
    if weighted(t):
        bin[width - 1] += 1


cdef int list_occupied(
    target* t, const Node* node, const int64_t* histogram, int n_bins, uint64_t* marks,
    uint32_t* out,
) noexcept nogil:
    """List the bins that hold rows, in rising order, and wipe their marks."""
    cdef int count = 0, i
    cdef uint64_t word
    if not marks:
        for i in range(n_bins):
            out[count] = i
            count += bin_rows(t, node, histogram + <Py_ssize_t>i * bin_width(t, node)) > 0
        return count
    for i in range((n_bins + 63) // 64):
        word, marks[i] = marks[i], 0
        while word:
            out[count] = 64 * i + BIT_INDEX[((word & (~word + 1)) * DE_BRUIJN) >> 58]
            count += 1
            word &= word - 1
    return count
