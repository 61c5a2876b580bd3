"""Which side of a split each of a node's rows goes to."""

from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memset

from prunus._engine.core.structs cimport (
    CATEGORY, NARROW, SORTED, Column, Columns, Node, Span, Split,
)


cdef void mark_sides(
    const Columns* columns, const Node* node, const Split* split, uint8_t* sides
) noexcept nogil:
    """Set each position's byte to 1 if it goes right. Past those, `sides` needs a byte a bin."""
    cdef const Column* column = &columns.items[split.column]
    if column.layout == SORTED:
        mark_entries(node, &node.spans[column.slot], split, sides)
    else:
        mark_bins(columns, node, split, sides)


cdef void mark_bins(
    const Columns* columns, const Node* node, const Split* split, uint8_t* sides
) noexcept nogil:
    cdef const Column* column = &columns.items[split.column]
    cdef uint8_t* side_of_bin = sides + node.count
    cdef const uint32_t* index = node.rows.index
    cdef Py_ssize_t i, count = node.count, width = columns.n_narrow
    cdef const uint8_t* narrow
    cdef const int32_t* wide
    memset(side_of_bin, column.meaning != CATEGORY, column.n_bins)
    if column.meaning == CATEGORY:
        for i in range(split.n_listed):
            side_of_bin[split.listed[i] + 1] = 1
    else:
        memset(side_of_bin, 0, split.position + 1)
    side_of_bin[0] = not split.missing_left
    if column.layout == NARROW:
        narrow = columns.narrow + column.slot
        for i in range(count):
            sides[i] = side_of_bin[narrow[index[i] * width]]
    else:
        wide = columns.wide + column.slot * columns.n_rows
        for i in range(count):
            sides[i] = side_of_bin[wide[index[i]]]


cdef void mark_entries(
    const Node* node, const Span* span, const Split* split, uint8_t* sides
) noexcept nogil:
    cdef Py_ssize_t listed = span.below + span.above, i
    cdef const uint32_t* entries = span.entries
    cdef bint usual = 2 * split.position < listed
    if listed + span.missing < node.count:
        usual = not split.frequent_left
    memset(sides, usual, node.count)
    for i in range(0 if usual else split.position, split.position if usual else listed):
        sides[entries[i] >> 2] = not usual
    if split.missing_left == usual:
        for i in range(listed, listed + span.missing):
            sides[entries[i] >> 2] = not usual
