"""Counts the admissible cuts of a sorted column, to the figure that its histogram would give.

The *items* are the node's entries in order of value, with the most frequent value as one more.
Cut k follows k items, and counts only if the values on its two sides differ. Entries do not
show that, and looking values up is slow, so the count stops as soon as the caller has enough.
"""

from libc.stdint cimport int64_t, uint32_t

from prunus._engine.core.gather cimport entry_value, read_entries
from prunus._engine.core.scoring cimport is_large_enough
from prunus._engine.core.structs cimport Column, Node, Span


cdef enum:
    STRIDE = 32  # items compared at a time, without a branch


cdef struct Items:
    const Node* node
    const Column* column
    const uint32_t* entries
    Py_ssize_t n_entries, count
    Py_ssize_t frequent  # the item that is the most frequent value; `count` if none is
    Py_ssize_t frequent_rows
    int64_t missing_weight


cdef double count_cuts(const Node* node, const Column* column, double enough) noexcept nogil:
    """The number of cuts, or else a lower bound that is at least `enough`."""
    cdef const Span* span = &node.spans[column.slot]
    cdef Items items = Items(node, column, span.entries, span.below + span.above, 0, 0, 0, 0)
    items.frequent_rows = node.count - items.n_entries - span.missing
    items.count = items.n_entries + (items.frequent_rows > 0)
    items.frequent = span.below if items.frequent_rows else items.count
    items.missing_weight = weight_of(node, span.entries + items.n_entries, span.missing)
    cdef Py_ssize_t first = items_for_leaf(&items, 0, 0, False)
    cdef Py_ssize_t last = items.count - items_for_leaf(&items, 0, 0, True)
    if not span.missing:
        return count_between(&items, first, last, enough)
    cdef double cuts = first <= items.count and is_large_enough(
        node, span.missing, items.missing_weight
    )
    cdef Py_ssize_t beside_missing
    beside_missing = items_for_leaf(&items, span.missing, items.missing_weight, True)
    cuts += count_between(&items, first, items.count - beside_missing, enough - cuts)
    beside_missing = items_for_leaf(&items, span.missing, items.missing_weight, False)
    return cuts + count_between(&items, beside_missing, last, enough - cuts)


cdef inline int64_t weight_of(
    const Node* node, const uint32_t* entries, Py_ssize_t count
) noexcept nogil:
    """Zero where no limit on weight needs it."""
    cdef int64_t weight = 0
    cdef Py_ssize_t i
    if node.limits.min_weight:
        for i in range(count):
            weight += node.rows.weight[entries[i] >> 2]
    return weight


cdef inline Py_ssize_t items_for_leaf(
    const Items* items, Py_ssize_t rows, int64_t weight, bint from_end
) noexcept nogil:
    """How many items, at least one, a side needs beside the `rows` and `weight` that it has."""
    cdef const Node* node = items.node
    cdef Py_ssize_t needed = max(node.limits.min_rows - rows, 1), taken = 0, item
    cdef Py_ssize_t before = items.count - 1 - items.frequent if from_end else items.frequent
    if items.frequent_rows and needed > before:
        needed = max(needed - items.frequent_rows, before) + 1
    while weight < node.limits.min_weight:
        if taken == items.count:
            return taken + 1
        item = items.count - 1 - taken if from_end else taken
        if item == items.frequent:
            weight += node.weight - items.missing_weight
            weight -= weight_of(node, items.entries, items.n_entries)
        else:
            weight += weight_of(node, items.entries + item - (item > items.frequent), 1)
        taken += 1
    return max(needed, taken)


cdef inline double value_of(const Items* items, Py_ssize_t item) noexcept nogil:
    if item == items.frequent:
        return items.column.most_frequent
    cdef uint32_t entry = items.entries[item - (item > items.frequent)]
    return entry_value(&items.column.source, items.node.rows.index, entry)


cdef double count_between(
    const Items* items, Py_ssize_t first, Py_ssize_t last, double enough
) noexcept nogil:
    """The cuts from `first` to `last` that part different values."""
    cdef const Column* column = items.column
    cdef Py_ssize_t places = max(last - first + 1, 0), cuts, step, stop, i
    if places == 0 or column.n_ties == 0:
        return places
    cuts = (first <= items.frequent <= last) + (first <= items.frequent + 1 <= last)
    if cuts >= enough or column.tie_share == 1:  # the cuts beside the most frequent value
        return cuts
    cuts = max(places - column.n_ties, <uint32_t>places // <uint32_t>column.longest_tie)
    if cuts >= enough:
        return cuts
    if enough <= 1:
        return value_of(items, first - 1) != value_of(items, last)
    cdef double values[STRIDE + 1]
    values[0], cuts, step = value_of(items, first - 1), 0, STRIDE
    while first <= last and cuts < enough:
        stop = min(first + step, last + 1)
        if value_of(items, stop - 1) == values[0]:  # gallop through a long tie
            first, step = stop, 2 * step
        elif step > STRIDE:
            step = max(step // 4, <Py_ssize_t>STRIDE)
        else:
            if first <= items.frequent < stop:
                stop = max(items.frequent, first + 1)
            read_items(items, first, stop - first, values + 1)
            for i in range(stop - first):
                cuts += values[i] != values[i + 1]
            values[0], first = values[stop - first], stop
    return cuts


cdef inline void read_items(
    const Items* items, Py_ssize_t first, Py_ssize_t count, double* out
) noexcept nogil:
    """The most frequent value alone, or else items on one side of it."""
    if first == items.frequent:
        out[0] = items.column.most_frequent
    else:
        read_entries(
            &items.column.source, items.node.rows.index,
            items.entries + first - (first > items.frequent), count, out,
        )
