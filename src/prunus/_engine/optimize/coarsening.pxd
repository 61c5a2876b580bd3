# Reduces a column, within one node, to a few bands of about equal size.

from libc.stdint cimport uint8_t, uint32_t

from prunus._engine.core.ordering cimport sort_keyed
from prunus._engine.core.structs cimport (
    CATEGORY, NARROW, SORTED, Column, Columns, Keyed, Node, Span,
)
from prunus._engine.optimize.ranks cimport Ranks, end_of_tie, ranks_of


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
    """The bands that `band_bins` would give, so that they do not depend on the column's layout."""
    cdef const Span* span = &node.spans[column.slot]
    cdef Py_ssize_t listed = span.below + span.above
    cdef Ranks ranks = ranks_of(column, node)
    cdef Keyed* ends = bands.keyed  # the rank at which each band ends, and the band
    cdef Py_ssize_t n_ends = list_values(&ranks, bands.count - (span.missing > 0), ends)
    cdef Py_ssize_t missing_band = n_ends, start = 0, stop, i, k = 0
    if n_ends < 0:
        n_ends = list_bands(&ranks, bands.count - (span.missing > 0), ends)
        missing_band = bands.count - 1
    if ranks.n_frequent:
        while ends[k].key <= span.below:
            k += 1
        for i in range(node.count):
            bands.out[i * bands.stride] = ends[k].item
    for k in range(n_ends):
        stop = <Py_ssize_t>ends[k].key - (ranks.n_frequent if ends[k].key > span.below else 0)
        fill_band(bands, span.entries + start, stop - start, ends[k].item)
        start = stop
    fill_band(bands, span.entries + listed, span.missing, missing_band)


cdef inline void fill_band(
    const Bands* bands, const uint32_t* entries, Py_ssize_t count, uint8_t band
) noexcept nogil:
    cdef uint8_t* out = bands.out
    cdef Py_ssize_t i, stride = bands.stride
    for i in range(count):
        out[(entries[i] >> 2) * stride] = band


cdef inline Py_ssize_t list_values(const Ranks* ranks, Py_ssize_t most, Keyed* ends) noexcept nogil:
    """Give each value a band and return their number, or -1 if there are more than `most`."""
    cdef Py_ssize_t count = 0, stop = 0
    while stop < ranks.count:
        if count == most:
            return -1
        stop = end_of_tie(ranks, stop, 1) + 1
        ends[count] = Keyed(stop, count)
        count += 1
    return count


cdef inline Py_ssize_t list_bands(const Ranks* ranks, Py_ssize_t most, Keyed* ends) noexcept nogil:
    """Put each value in the band of its middle rank, and return how many bands are filled."""
    cdef Py_ssize_t count = 0, start = 0, stop, band, limit, first
    while start < ranks.count:
        stop = end_of_tie(ranks, start, 1) + 1
        band = (start + stop) // 2 * most // ranks.count
        limit = ((band + 1) * ranks.count + most - 1) // most  # the next band's first rank
        if limit > stop:
            first, stop = end_of_tie(ranks, limit - 1, -1), end_of_tie(ranks, limit - 1, 1) + 1
            stop = stop if (first + stop) // 2 < limit else first
        ends[count] = Keyed(stop, band)
        start, count = stop, count + 1
    return count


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
