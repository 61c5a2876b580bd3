"""Carries out a split on a node's rows: a stable partition that never branches on the data."""

from libc.math cimport INFINITY, NAN
from libc.stdint cimport uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy

from prunus._engine.core.scoring cimport direction_of
from prunus._engine.core.source cimport value_at
from prunus._engine.core.structs cimport (
    CATEGORY, SORTED, Column, Columns, Node, Rows, Span, Split,
)
from prunus._engine.divide.cuts cimport choose_cut

ctypedef fused item:
    uint16_t
    uint32_t
    double


cdef inline Py_ssize_t move(
    item* items, const uint8_t* sides, Py_ssize_t count, item* spare
) noexcept nogil:
    """Move the items of side 0 to the front, in order. Return how many there are."""
    cdef Py_ssize_t i, right = 0
    cdef item moved
    if items:
        for i in range(count):
            moved = items[i]
            items[i - right] = moved
            spare[right] = moved
            right += sides[i]
        memcpy(items + count - right, spare, right * sizeof(item))
    return count - right


cdef Py_ssize_t move_indices(
    uint32_t* index, const uint8_t* sides, Py_ssize_t count, uint32_t* spare
) noexcept nogil:
    return move(index, sides, count, spare)


cdef void move_rows(const Node* node, const uint8_t* sides, void* spare) noexcept nogil:
    move(node.rows.index, sides, node.count, <uint32_t*>spare)
    move(node.rows.label, sides, node.count, <uint16_t*>spare)
    move(node.rows.y, sides, node.count, <double*>spare)
    move(node.rows.w, sides, node.count, <double*>spare)


cdef void copy_rows(const Rows* rows, Py_ssize_t count, const Rows* copy) noexcept nogil:
    """Copy what a split moves. The integers are written afresh for each node."""
    memcpy(copy.index, rows.index, count * sizeof(uint32_t))
    if rows.label:
        memcpy(copy.label, rows.label, count * sizeof(uint16_t))
    if rows.y:
        memcpy(copy.y, rows.y, count * sizeof(double))
    if rows.w:
        memcpy(copy.w, rows.w, count * sizeof(double))


cdef void copy_node(
    const Node* node, int n_sorted, const Rows* rows, uint32_t* entries, Node* copy
) noexcept nogil:
    """Make `copy` a node that can be divided in place of this one, in `rows` and `entries`."""
    cdef Span* spans = copy.spans
    cdef Py_ssize_t slot, size
    copy[0] = node[0]
    copy.rows, copy.spans = rows[0], spans
    copy_rows(&node.rows, node.count, rows)
    for slot in range(n_sorted):
        spans[slot] = node.spans[slot]
        spans[slot].entries = entries
        size = spans[slot].below + spans[slot].above + spans[slot].missing
        memcpy(entries, node.spans[slot].entries, size * sizeof(uint32_t))
        entries += size


cdef Rows rows_from(const Rows* rows, Py_ssize_t start) noexcept nogil:
    cdef Rows rest = rows[0]
    rest.index += start
    if rest.label:
        rest.label += start
    if rest.y:
        rest.y += start
        rest.amount += start
    if rest.w:
        rest.w += start
        rest.weight += start
    return rest


cdef int split_direction(
    const Columns* columns, const Node* node, const Split* split
) noexcept nogil:
    """That of the split's column, unless it only parts the missing values from the rest."""
    cdef int direction = direction_of(node, split.column)
    if direction and cut_of(&columns.items[split.column], node, split) == INFINITY:
        return 0
    return direction


cdef double cut_of(const Column* column, const Node* node, const Split* split) noexcept nogil:
    """The number to store for a split that has not been carried out yet."""
    if column.meaning == CATEGORY:
        return NAN
    if column.layout != SORTED:
        return choose_cut(
            column.values[split.position],
            column.values[split.next_bin] if split.next_bin else NAN,
            column.meaning,
        )
    cdef const Span* span = &node.spans[column.slot]
    cdef Py_ssize_t listed = span.below + span.above, at = split.position
    cdef bint beside_frequent = listed + span.missing < node.count and at == span.below
    cdef double low = column.most_frequent, high = column.most_frequent
    if not (beside_frequent and split.frequent_left):
        low = value_at(&column.source, node.rows.index[span.entries[at - 1] >> 2])
    if not beside_frequent or split.frequent_left:
        high = value_at(
            &column.source, node.rows.index[span.entries[at] >> 2]
        ) if at < listed else NAN
    return choose_cut(low, high, column.meaning)
