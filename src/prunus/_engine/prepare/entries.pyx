"""Carries out a split on the entries of sorted columns, by a stable, branch-free partition.

Rows are renumbered from zero in each child, so whatever an entry looks up lies within its own
node's range, and small nodes run from the cache.
"""

from libc.stdint cimport uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy

from prunus._engine.core.hints cimport AHEAD, CACHED_ROWS, STREAM_AHEAD, prefetch
from prunus._engine.core.structs cimport Node, Span

cdef enum:
    MANY_ROWS = 1 << 21  # above this, four bytes a row would no longer fit the cache
    GROUP = 128  # rows, whose ranks on one side fit in seven bits


cdef struct Grouped:  # the new entries of a node of many rows, in little over a byte a row
    uint32_t* firsts  # for each group and side, its first row's new entry but for the class bit
    uint8_t* ranks  # a row's rank among those of its group and side << 1 | its side

ctypedef const uint32_t* Listed  # each position's new entry

ctypedef fused numbering:
    Listed
    Grouped


cdef void number_children(
    const Node* node, const uint8_t* sides, uint32_t* destination
) noexcept nogil:
    """Write each position's entry in its child, with the side in the scratch bit."""
    if node.count > MANY_ROWS:
        number_groups(sides, node.count, grouped(destination, node.count))
        return
    cdef const uint16_t* label = node.rows.label if node.params.n_classes <= 2 else NULL
    cdef uint32_t right = 0, side, left, i
    for i in range(<uint32_t>node.count):  # only this short loop cannot use vectors
        destination[i] = right
        right += sides[i]
    for i in range(<uint32_t>node.count):
        side, right = sides[i], destination[i]
        left = i - right
        destination[i] = (left ^ ((left ^ right) & (0 - side))) << 2 | side
        if label:
            destination[i] |= label[i] << 1


cdef inline Grouped grouped(const uint32_t* destination, Py_ssize_t count) noexcept nogil:
    return Grouped(<uint32_t*>destination, <uint8_t*>(destination + 2 * (count // GROUP + 1)))


cdef void number_groups(const uint8_t* sides, Py_ssize_t count, Grouped numbers) noexcept nogil:
    cdef Py_ssize_t group, start, i
    cdef uint32_t before = 0, right, side
    for group in range((count + GROUP - 1) // GROUP):
        start, right = group * GROUP, 0
        numbers.firsts[2 * group] = <uint32_t>(start - before) << 2
        numbers.firsts[2 * group + 1] = before << 2 | 1
        for i in range(min(<Py_ssize_t>GROUP, count - start)):
            side = sides[start + i]
            numbers.ranks[start + i] = ((i - right) ^ (((i - right) ^ right) & -side)) << 1 | side
            right += side
        before += right


cdef inline uint32_t renumbered(numbering numbers, uint32_t entry) noexcept nogil:
    cdef uint32_t position = entry >> 2, rank
    if numbering is Listed:
        return numbers[position]
    else:
        rank = numbers.ranks[position]
        return numbers.firsts[2 * (position // GROUP) + (rank & 1)] + (rank >> 1 << 2) + (entry & 2)


cdef inline void fetch_number(numbering numbers, uint32_t entry) noexcept nogil:
    if numbering is Listed:
        prefetch(numbers + (entry >> 2))
    else:
        prefetch(numbers.ranks + (entry >> 2))


cdef inline Py_ssize_t send(
    const uint32_t* entries, Py_ssize_t start, Py_ssize_t stop, numbering numbers,
    uint32_t* left, uint32_t* right, Py_ssize_t n_right,
) noexcept nogil:
    """Return the entries now on the right. Those on the left follow from the position."""
    cdef Py_ssize_t i = start, j
    cdef uint32_t entry
    while stop > CACHED_ROWS and i + AHEAD + 4 <= stop:
        if i + STREAM_AHEAD < stop:
            prefetch(entries + i + STREAM_AHEAD)
        for j in range(4):
            fetch_number(numbers, entries[i + AHEAD + j])
        n_right, i = send_four(entries + i, numbers, left + i, right, n_right), i + 4
    while i + 4 <= stop:
        n_right, i = send_four(entries + i, numbers, left + i, right, n_right), i + 4
    for j in range(i, stop):
        entry = renumbered(numbers, entries[j])
        left[j - n_right] = right[n_right] = entry
        n_right += entry & 1
    return n_right


cdef inline Py_ssize_t send_four(
    const uint32_t* entries, numbering numbers, uint32_t* left, uint32_t* right,
    Py_ssize_t n_right,
) noexcept nogil:
    """Each entry is written to both sides. Stores to one side go faster when they come together."""
    cdef uint32_t moved[4]
    cdef Py_ssize_t before[5]
    cdef int j
    before[0] = n_right
    for j in range(4):
        moved[j] = renumbered(numbers, entries[j])
        before[j + 1] = before[j] + (moved[j] & 1)
    for j in range(4):
        right[before[j]] = moved[j]
    for j in range(4):
        left[j - before[j]] = moved[j]
    return before[4]


cdef inline void send_span(
    const Span* span, numbering numbers, uint32_t* spare, Span* left, Span* right
) noexcept nogil:
    cdef Py_ssize_t listed = span.below + span.above
    cdef Py_ssize_t below = send(span.entries, 0, span.below, numbers, left.entries, spare, 0)
    cdef Py_ssize_t values = send(
        span.entries, span.below, listed, numbers, left.entries, spare, below
    )
    cdef Py_ssize_t total = send(
        span.entries, listed, listed + span.missing, numbers, left.entries, spare, values
    )
    right.below, right.above, right.missing = below, values - below, total - values
    left.below, left.above = span.below - right.below, span.above - right.above
    left.missing = span.missing - right.missing


cdef void filter_span(
    const Span* span, const uint32_t* destination, uint32_t* spare, Span* left, Span* right
) noexcept nogil:
    """Write the left entries to `left.entries` and the right ones to `spare`."""
    send_span(span, <Listed>destination, spare, left, right)


cdef void divide_span(
    const Node* node, int slot, const uint32_t* destination, uint32_t* spare, Span* left,
    Span* right,
) noexcept nogil:
    """Partition a column in place, by the `destination` that `number_children` wrote."""
    left.entries = node.spans[slot].entries
    if node.count > MANY_ROWS:
        send_span(&node.spans[slot], grouped(destination, node.count), spare, left, right)
    else:
        filter_span(&node.spans[slot], destination, spare, left, right)
    right.entries = left.entries + left.below + left.above + left.missing
    memcpy(right.entries, spare, (right.below + right.above + right.missing) * sizeof(uint32_t))
