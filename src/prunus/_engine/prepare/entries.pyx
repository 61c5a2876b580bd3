"""Carries out a split on the entries of sorted columns, by a stable, branch-free partition.

Rows are renumbered from zero in each child, so whatever an entry looks up lies within its own
node's range, and small nodes run from the cache.
"""

from libc.stdint cimport uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy

from prunus._engine.core.hints cimport AHEAD, CACHED_ROWS, STREAM_AHEAD, prefetch
from prunus._engine.core.spans cimport span_size
from prunus._engine.core.structs cimport Node, Span

cdef enum:
    MANY_ROWS = 1 << 21  # above this, four bytes a row would no longer fit the cache
    GROUP = 32  # rows
    TILE = 256  # entries


cdef struct Group:  # says where its rows go, in two bits a row
    uint32_t sides
    uint32_t right_before  # the rows of earlier groups that go right


cdef void number_children(
    const Node* node, const uint8_t* sides, uint32_t* destination
) noexcept nogil:
    """Write each position's entry in its child, with the side in the scratch bit."""
    if node.count > MANY_ROWS:
        number_groups(sides, node.count, <Group*>destination)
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


cdef void number_groups(const uint8_t* sides, Py_ssize_t count, Group* groups) noexcept nogil:
    cdef Py_ssize_t group, i
    cdef uint32_t before = 0, bits
    for group in range((count + GROUP - 1) // GROUP):
        bits = 0
        for i in range(min(<Py_ssize_t>GROUP, count - group * GROUP)):
            bits |= <uint32_t>sides[group * GROUP + i] << i
        groups[group] = Group(bits, before)
        before += count_bits(bits)


cdef inline uint32_t count_bits(uint32_t bits) noexcept nogil:
    """In pairs, fours and bytes, since not every processor has an instruction for it."""
    bits -= bits >> 1 & 0x55555555u
    bits = (bits & 0x33333333u) + (bits >> 2 & 0x33333333u)
    bits = (bits + (bits >> 4)) & 0x0F0F0F0Fu
    bits += bits >> 8
    return (bits + (bits >> 16)) & 0x3F


cdef void renumber(uint32_t* entries, Py_ssize_t count, const Group* groups) noexcept nogil:
    """Give the entries their new numbers, in two loops so that the second can use vectors."""
    cdef uint32_t bits[TILE]
    cdef uint32_t before[TILE]
    cdef uint32_t position, side, right, left
    cdef Py_ssize_t i, size
    while count:
        size = min(count, <Py_ssize_t>TILE)
        for i in range(size):
            prefetch(groups + (entries[min(i + 2 * AHEAD, count - 1)] >> 2) // GROUP)
            position = entries[i] >> 2
            bits[i] = groups[position // GROUP].sides << (~position % GROUP)  # up to its own side
            before[i] = groups[position // GROUP].right_before
        for i in range(size):
            side, right = bits[i] >> 31, before[i] + count_bits(bits[i])
            left = (entries[i] >> 2) - right
            entries[i] = (left ^ ((left ^ (right - 1)) & (0 - side))) << 2 | entries[i] & 2 | side
        entries, count = entries + size, count - size


cdef inline uint32_t renumbered(const uint32_t* numbers, uint32_t entry) noexcept nogil:
    """`numbers` holds each position's new entry, or is NULL if the entries are new already."""
    return numbers[entry >> 2] if numbers else entry


cdef inline Py_ssize_t send(
    const uint32_t* entries, Py_ssize_t start, Py_ssize_t stop, const uint32_t* numbers,
    uint32_t* left, uint32_t* right, Py_ssize_t n_right,
) noexcept nogil:
    """Return the entries now on the right. Those on the left follow from the position."""
    cdef Py_ssize_t i = start, j
    cdef uint32_t entry
    while numbers and stop > CACHED_ROWS and i + AHEAD + 4 <= stop:
        if i + STREAM_AHEAD < stop:
            prefetch(entries + i + STREAM_AHEAD)
        for j in range(4):
            prefetch(numbers + (entries[i + AHEAD + j] >> 2))
        n_right, i = send_four(entries + i, numbers, left + i, right, n_right), i + 4
    while i + 4 <= stop:
        n_right, i = send_four(entries + i, numbers, left + i, right, n_right), i + 4
    for j in range(i, stop):
        entry = renumbered(numbers, entries[j])
        left[j - n_right] = right[n_right] = entry
        n_right += entry & 1
    return n_right


cdef inline Py_ssize_t send_four(
    const uint32_t* entries, const uint32_t* numbers, uint32_t* left, uint32_t* right,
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
    const Span* span, const uint32_t* numbers, uint32_t* spare, Span* left, Span* right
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
    send_span(span, destination, spare, left, right)


cdef void divide_span(
    const Node* node, int slot, const uint32_t* destination, uint32_t* spare, Span* left,
    Span* right,
) noexcept nogil:
    """Partition a column in place, by the `destination` that `number_children` wrote."""
    left.entries = node.spans[slot].entries
    if node.count > MANY_ROWS:
        renumber(left.entries, span_size(&node.spans[slot]), <const Group*>destination)
        send_span(&node.spans[slot], NULL, spare, left, right)
    else:
        filter_span(&node.spans[slot], destination, spare, left, right)
    right.entries = left.entries + left.below + left.above + left.missing
    memcpy(right.entries, spare, (right.below + right.above + right.missing) * sizeof(uint32_t))
