# Reduces a column, within one node, to a few bands of about equal size.

from libc.stdint cimport uint8_t, uint32_t

from prunus._engine.core.ordering cimport sort_keyed
from prunus._engine.core.source cimport value_at
from prunus._engine.core.structs cimport (
    CATEGORY, NARROW, SORTED, Column, Columns, Keyed, Node, Span,
)


cdef struct Bands:
    uint8_t* out  # each position's band, `stride` apart
    Py_ssize_t stride
    int count
    uint32_t* by_bin  # zero between uses
    Keyed* keyed


cdef inline void coarsen(
    const Columns* columns, const Column* column, const Node* node, const Bands* bands
) noexcept nogil:
    """Numbers keep their order, with missing values last. The commonest levels get a band each."""
    if column.layout == SORTED:
        band_entries(column, node, bands)
    else:
        band_bins(columns, column, node, bands)


cdef inline void band_entries(
    const Column* column, const Node* node, const Bands* bands
) noexcept nogil:
    cdef const Span* span = &node.spans[column.slot]
    cdef Py_ssize_t n_values = node.count - span.missing, listed = span.below + span.above
    cdef Py_ssize_t n_frequent = n_values - listed, i = 0, stop, rank, skipped
    cdef Py_ssize_t count = max(bands.count - (span.missing > 0), 1), band
    cdef uint8_t* out = bands.out
    if n_frequent:
        for rank in range(node.count):
            out[rank * bands.stride] = span.below * count // n_values
    while i < listed:
        skipped = n_frequent if i >= span.below else 0
        band = (i + skipped) * count // n_values
        stop = ((band + 1) * n_values + count - 1) // count - skipped
        stop = min(stop, span.below if n_frequent and i < span.below else listed)
        while column.tie_share and stop < listed and (
            value_at(&column.source, node.rows.index[span.entries[stop] >> 2])
            == value_at(&column.source, node.rows.index[span.entries[stop - 1] >> 2])
        ):
            stop += 1
        for rank in range(i, stop):
            out[(span.entries[rank] >> 2) * bands.stride] = band
        i = stop
    for i in range(listed, listed + span.missing):
        out[(span.entries[i] >> 2) * bands.stride] = bands.count - 1


cdef inline uint32_t bin_of(
    const Columns* columns, const Column* column, Py_ssize_t row
) noexcept nogil:
    if column.layout == NARROW:
        return columns.narrow[row * columns.n_narrow + column.slot]
    return columns.wide[column.slot * columns.n_rows + row]


cdef inline void band_bins(
    const Columns* columns, const Column* column, const Node* node, const Bands* bands
) noexcept nogil:
    cdef uint32_t* by_bin = bands.by_bin  # first each bin's rows, then its band
    cdef Keyed* keyed = bands.keyed
    cdef Py_ssize_t i, n_bins = 0, rank = 0, size
    cdef uint32_t bin
    for i in range(node.count):
        bin = bin_of(columns, column, node.rows.index[i])
        keyed[n_bins].item = bin
        n_bins += by_bin[bin] == 0
        by_bin[bin] += 1
    for i in range(n_bins):
        bin = keyed[i].item
        if column.meaning == CATEGORY:
            keyed[i].key = <double>bin / column.n_bins - by_bin[bin]
        else:
            keyed[i].key = bin if bin else column.n_bins
    sort_keyed(keyed, keyed + n_bins, n_bins)
    cdef Py_ssize_t n_values = node.count - by_bin[0], count = bands.count - (by_bin[0] > 0)
    for i in range(n_bins):
        bin = keyed[i].item
        size = by_bin[bin]
        if column.meaning == CATEGORY or n_bins <= bands.count:
            by_bin[bin] = min(i, bands.count - 1)
        else:
            by_bin[bin] = (rank + size // 2) * count // n_values if bin else bands.count - 1
        rank += size
    for i in range(node.count):
        bands.out[i * bands.stride] = by_bin[bin_of(columns, column, node.rows.index[i])]
    for i in range(n_bins):
        by_bin[keyed[i].item] = 0
