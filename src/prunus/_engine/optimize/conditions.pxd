# A split as the finished tree stores it. Unlike a `Split`, it can be put to any rows.

from libc.math cimport isnan
from libc.stdint cimport int32_t, uint8_t, uint32_t

from prunus._engine.core.source cimport value_at
from prunus._engine.core.sides cimport mark_bins
from prunus._engine.core.structs cimport CATEGORY, SORTED, Column, Columns, Node, Span, Split
from prunus._engine.divide.partition cimport cut_of
from prunus._engine.divide.pending cimport PendingNode
from prunus._engine.stats.multiplicity cimport log_column_trials


cdef struct Condition:
    int column
    double cut
    bint missing_left
    int32_t* listed  # the levels on the right, rising
    int n_listed


cdef struct Step:  # a node of a tree in preorder, so that its left child is the next step
    Condition condition
    int size  # the steps in its subtree; 1 for a leaf, which has no condition


cdef inline const Step* child_step(const Step* step, bint right) noexcept nogil:
    return step + 1 + (step[1].size if right else 0)


cdef inline Condition condition_of(
    const Columns* columns, const Node* node, const Split* split
) noexcept nogil:
    """It borrows the split's levels."""
    return Condition(
        split.column, cut_of(&columns.items[split.column], node, split), split.missing_left,
        split.listed, split.n_listed,
    )


cdef inline bint same_condition(const Condition* a, const Condition* b) noexcept nogil:
    cdef int i
    if a.column != b.column or a.missing_left != b.missing_left or a.n_listed != b.n_listed:
        return False
    for i in range(a.n_listed):
        if a.listed[i] != b.listed[i]:
            return False
    return a.cut == b.cut or isnan(a.cut)


cdef inline bint place_condition(
    const Columns* columns, const Node* node, const Condition* condition, Split* split
) noexcept nogil:
    """Fill in enough of a split to divide the node. Return False if no value can go left."""
    cdef const Column* column = &columns.items[condition.column]
    cdef Py_ssize_t low = 0, high, middle
    cdef const Span* span = NULL
    cdef double value
    split.column, split.missing_left = condition.column, condition.missing_left
    split.listed, split.n_listed, split.n_left_levels = condition.listed, condition.n_listed, 0
    if column.meaning == CATEGORY:
        return True
    high = column.n_bins - 1
    if column.layout == SORTED:
        span = &node.spans[column.slot]
        high = span.below + span.above
    while low < high:
        middle = (low + high) // 2
        if span:
            value = value_at(&column.source, node.rows.index[span.entries[middle] >> 2])
        else:
            value = column.values[middle + 1]
        if value <= condition.cut:
            low = middle + 1
        else:
            high = middle
    split.position, split.frequent_left = low, column.most_frequent <= condition.cut
    split.next_bin = low + 1 if low + 1 < column.n_bins else 0
    return low > 0 or span and split.frequent_left and (
        span.below + span.above + span.missing < node.count
    )


cdef inline void mark_rows(
    const Columns* columns, const Condition* condition, uint32_t* rows, Py_ssize_t count,
    uint8_t* sides,
) noexcept nogil:
    """Set a byte to 1 for each of any rows that goes right. Past those, it needs a byte a bin."""
    cdef const Column* column = &columns.items[condition.column]
    cdef Py_ssize_t i
    cdef double value, cut = condition.cut
    cdef bint missing_right = not condition.missing_left
    cdef Node view
    cdef Split split
    if column.layout == SORTED:
        for i in range(count):
            value = value_at(&column.source, rows[i])
            sides[i] = (value > cut) | (missing_right & (value != value))
    else:
        view.rows.index, view.count = rows, count
        place_condition(columns, &view, condition, &split)
        mark_bins(columns, &view, &split, sides)


cdef inline double log_search_trials(const PendingNode* pending, const Split* split) noexcept nogil:
    """How many splits could have stood here."""
    if not pending.node.params.correction:
        return 0
    return split.log_trials + log_column_trials(&pending.node, split.column, pending.tested)


cdef inline bint is_allowed(const Split* split, double log_significance) noexcept nogil:
    """A significance of 1 only ends greedy growth where noise would do as well; it bars nothing."""
    return log_significance >= 0 or split.log_p <= log_significance
