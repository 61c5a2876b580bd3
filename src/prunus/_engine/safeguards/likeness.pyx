"""How alike each column is within clusters of rows.

Two rows *agree* in a category if they share a level. In any other column they agree if both lie
below its median, on it or above it, or if both are missing.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from prunus._engine.core.interrupts cimport check_interrupt
from prunus._engine.core.memory cimport Arena
from prunus._engine.core.spans cimport span_size
from prunus._engine.core.structs cimport CATEGORY, IGNORED, NARROW, SORTED, Column, Columns, Span
from prunus._engine.prepare.presort cimport Presort

# A category names the clusters if its levels lie in hardly more than one cluster each.
cdef double NESTED = 1.05


cdef struct Agreement:
    double pairs  # ordered pairs of rows that share a cluster and agree
    double squares  # of the numbers of rows that agree with one another
    Py_ssize_t n_levels, n_cells  # a cell is a level in a cluster


cdef struct Clusters:
    const int64_t* of_row
    const int64_t* sizes
    Py_ssize_t count, n_rows
    double pairs
    uint32_t* rows  # cluster by cluster
    uint32_t* seen  # by cluster; zero between uses
    uint32_t* taken  # likewise


def measure_likeness(
    Presort presort, const int64_t[::1] codes, const int64_t[::1] sizes, const uint8_t[::1] shared
):
    """For each column, how much more often than chance two rows of a cluster agree, from 0 to 1.

    It is 1 for those known to be `shared`. Also returns, for a category that names the clusters,
    its number of levels; otherwise 0.
    """
    cdef const Columns* columns = &presort.columns
    if presort.spent or len(codes) != columns.n_rows or len(shared) != columns.count:
        raise ValueError("The clusters do not fit the presort.")
    cdef Arena arena = Arena()
    cdef Clusters clusters = list_clusters(codes, sizes, arena)
    cdef uint32_t* room = <uint32_t*>arena.take(3 * columns.most_bins, sizeof(uint32_t))
    results = np.zeros(columns.count), np.zeros(columns.count, np.int64)
    cdef double[::1] likeness = results[0]
    cdef int64_t[::1] names = results[1]
    cdef const Column* column
    cdef Agreement found
    cdef double chance
    cdef bint could_name
    cdef Py_ssize_t j
    with nogil:
        for j in range(columns.count):
            column = &columns.items[j]
            could_name = column.meaning == CATEGORY and column.n_bins * NESTED >= clusters.count
            if column.layout == IGNORED or (shared[j] and not could_name):
                likeness[j] = shared[j]
                continue
            if column.layout == SORTED:
                found = agree_sorted(&presort.spans[column.slot], &clusters)
            elif column.layout == NARROW:
                found = agree_coded(
                    columns.narrow + column.slot, columns.n_narrow, column, &clusters, room
                )
            else:
                found = agree_coded(
                    columns.wide + column.slot * columns.n_rows, 1, column, &clusters, room
                )
            chance = found.squares / columns.n_rows / columns.n_rows
            if chance < 1 and clusters.pairs:
                likeness[j] = max(found.pairs / clusters.pairs - chance, 0.0) / (1 - chance)
            if column.meaning == CATEGORY and 1 < found.n_levels >= found.n_cells / NESTED:
                names[j] = found.n_levels
            if columns.n_rows > 100000:
                check_interrupt(columns)
    return results


cdef Clusters list_clusters(
    const int64_t[::1] codes, const int64_t[::1] sizes, Arena arena
) except *:
    cdef Py_ssize_t count = len(sizes), n_rows = len(codes), i, start = 0
    cdef uint32_t* room = <uint32_t*>arena.take_zeroed(n_rows + 2 * count, sizeof(uint32_t))
    cdef Clusters clusters = Clusters(
        &codes[0], &sizes[0], count, n_rows, 0, room, room + n_rows, room + n_rows + count
    )
    for i in range(count):
        clusters.seen[i], start = start, start + sizes[i]
        clusters.pairs += sizes[i] * (sizes[i] - 1.0)
    for i in range(n_rows):
        clusters.rows[clusters.seen[codes[i]]] = i
        clusters.seen[codes[i]] += 1
    for i in range(count):
        clusters.seen[i] = 0
    return clusters


ctypedef fused code:
    uint8_t
    int32_t


cdef Agreement agree_coded(
    const code* bins, Py_ssize_t stride, const Column* column, const Clusters* clusters,
    uint32_t* room,
) noexcept nogil:
    cdef uint32_t* level_of = room
    cdef uint32_t* counts = room + column.n_bins + 2
    cdef Agreement found = Agreement(0, 0, 0, 0)
    cdef Py_ssize_t i, cluster, start = 0, stop, n_levels = max(column.n_bins, 4)
    cdef int64_t pairs = 0
    cdef uint32_t* count
    for i in range(n_levels):
        counts[i] = 0
    for i in range(clusters.n_rows):
        counts[bins[i * stride]] += 1
    assign_levels(column, counts, clusters.n_rows, level_of)
    for i in range(n_levels):
        found.squares += <double>counts[i] * counts[i]
        found.n_levels += counts[i] > 0
        counts[i] = 0
    for cluster in range(clusters.count):
        stop = start + clusters.sizes[cluster]
        if stop == start + 1:
            found.n_cells, start = found.n_cells + 1, stop
            continue
        for i in range(start, stop):
            count = &counts[level_of[bins[clusters.rows[i] * stride]]]
            pairs, found.n_cells = pairs + count[0], found.n_cells + (count[0] == 0)
            count[0] += 1
        for i in range(start, stop):
            counts[level_of[bins[clusters.rows[i] * stride]]] = 0
        start = stop
    found.pairs = 2.0 * pairs
    return found


cdef void assign_levels(
    const Column* column, uint32_t* counts, Py_ssize_t n_rows, uint32_t* level_of
) noexcept nogil:
    """Give each bin a level in which rows agree, and turn the bins' counts into the levels'."""
    cdef Py_ssize_t bin, before = 0, median = (n_rows - counts[0] - 1) // 2, size, level = 0
    cdef bint passed = False  # the last bin held the median
    for bin in range(column.n_bins):
        level_of[bin] = bin
        if bin and column.meaning != CATEGORY:
            size, counts[bin] = counts[bin], 0
            level += bin == 1 or (before <= median < before + size) or passed
            passed = before <= median < before + size
            level_of[bin] = level
            counts[level_of[bin]] += size
            before += size


cdef Agreement agree_sorted(const Span* span, const Clusters* clusters) noexcept nogil:
    """One level is what the others leave, so rows that have no entries need not be visited."""
    cdef const uint32_t* entries = span.entries
    cdef Py_ssize_t listed = span.below + span.above, frequent = clusters.n_rows - span_size(span)
    cdef Py_ssize_t low = (listed + frequent - 1) // 2, high, level, i, rest = 1, cluster
    if span.below <= low < span.below + frequent or not listed:
        low = high = span.below
    else:
        rest = 2 if low < span.below else 0
        low -= 0 if rest else frequent
        high = low + 1
        while entries[low] & 1:
            low -= 1
        while high < listed and entries[high] & 1:
            high += 1
    cdef Py_ssize_t[5] ends = [0, low, high, listed, listed + span.missing]
    cdef Agreement found = Agreement(0, 0, 0, 0)
    cdef int64_t pairs = 0
    for level in range(4):
        found.squares += (<double>ends[level + 1] - ends[level] + frequent * (level == rest)) ** 2
        if level == rest:
            continue
        for i in range(ends[level], ends[level + 1]):
            cluster = clusters.of_row[entries[i] >> 2]
            clusters.taken[cluster] += 1
            pairs += clusters.seen[cluster] - (clusters.sizes[cluster] - clusters.taken[cluster])
            clusters.seen[cluster] += 1
        for i in range(ends[level], ends[level + 1]):
            clusters.seen[clusters.of_row[entries[i] >> 2]] = 0
    for i in range(ends[4]):
        clusters.taken[clusters.of_row[entries[i] >> 2]] = 0
    found.pairs = clusters.pairs + 2.0 * pairs
    return found
