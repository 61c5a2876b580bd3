# The inner loop of routing. A few rows descend together with their places in registers, so that
# no step waits for another, and none branches on the data.
#
# step   A node. Siblings lie side by side, and the one that takes missing values comes first,
#        since any comparison with NaN is false. A leaf is its own first child, so a row that has
#        arrived can take further steps.
# lane   One of the rows that descend together.
# index  A level's code less UNSEEN. It travels in the low bits of a float64, so a step can read
#        any cell both as a number and as an index.

from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from prunus._engine.core.hints cimport prefetch
from prunus._engine.core.source cimport stored


cdef enum:
    LANES = 12  # as many as x86-64 has registers for
    BLOCK = 10 * LANES
    MISSING = -1  # codes, as in prunus.tree.labels
    UNSEEN = -2


cdef struct Step:  # one cache line
    const Step* first_child
    double sign, limit  # a row takes the second child if sign * value >= limit
    float sign32, limit32  # the same for float32 values
    uint32_t feature, position
    const uint8_t* takes_second  # by index; NULL if the listed codes are searched
    uint32_t last_index  # stands for all higher ones; 0 unless the step splits on levels
    int32_t n_listed
    const int32_t* listed


cdef struct Steps:  # a tree
    Step* steps
    int32_t* used  # the features that it splits on, rising
    uint8_t* is_category  # by feature
    int usual_depth, most_depth
    bint has_levels, has_searches


cdef struct Block:  # the rows that are still descending
    const Step* root  # where all rows are; NULL once `at` says
    const Step* at[BLOCK]
    Py_ssize_t offsets[BLOCK]
    Py_ssize_t count


# How a row's value is found. Each kind gets a loop of its own.
cdef struct ByRow:  # a row's offset is its address, and its cells are adjacent
    # Rows are read too unevenly for the processor to foresee, so each step asks for some lines.
    Py_ssize_t bytes_ahead, lines_a_step


cdef struct ByColumn:  # a row's offset counts from the start of each column
    const char** columns


cdef struct WithLevels:  # as ByColumn
    const char** columns


cdef struct WithSearches:  # as WithLevels, where some step has no table
    const char** columns


ctypedef fused layout:
    ByRow
    ByColumn
    WithLevels
    WithSearches


cdef inline const Step* child_by_cut(const Step* step, stored value) noexcept nogil:
    if stored is float:
        return step.first_child + (step.sign32 * value >= step.limit32)
    else:
        return step.first_child + (step.sign * value >= step.limit)


cdef inline double with_index(double code) noexcept nogil:
    return (code if code > UNSEEN else UNSEEN) + (2.0 ** 52 - UNSEEN)


cdef inline uint32_t index_in(double value) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &value, sizeof(double))
    return <uint32_t>bits


cdef inline const Step* child_by_table(const Step* step, double value) noexcept nogil:
    """Try both the cut and the table, since a branch on which the step has would be a guess."""
    cdef uint32_t index = index_in(value)
    cdef size_t by_level = step.takes_second[index if index < step.last_index else step.last_index]
    return step.first_child + (by_level | <size_t>(step.sign * value >= step.limit))


cdef inline const Step* child_of(const Step* step, double value) noexcept nogil:
    if step.takes_second:
        return child_by_table(step, value)
    cdef const int32_t* first = step.listed
    cdef Py_ssize_t code = <Py_ssize_t>index_in(value) + UNSEEN, count = step.n_listed, half
    while count > 1:
        half = count >> 1
        first += half if first[half] <= code else 0
        count -= half
    return step.first_child + ((code != MISSING) & ((first[0] == code) != (step.sign < 0)))


cdef inline void descend(Block* block, int depth, layout cells, stored value) noexcept nogil:
    """Move each row down by `depth` steps. `value` only gives the type of the cells."""
    cdef const Step* at[LANES]
    cdef const Step* step
    cdef const Py_ssize_t* offsets
    cdef Py_ssize_t ahead
    cdef Py_ssize_t group, lane, i
    for i in range(block.count, (block.count + LANES - 1) // LANES * LANES):
        block.at[i], block.offsets[i] = block.root if block.root else block.at[0], block.offsets[0]
    for group in range((block.count + LANES - 1) // LANES):
        offsets = block.offsets + group * LANES
        for lane in range(LANES):
            at[lane] = block.root if block.root else block.at[group * LANES + lane]
        if layout is ByRow:
            ahead = offsets[0] + cells.bytes_ahead
        for _ in range(depth):
            if layout is ByRow:
                for _line in range(cells.lines_a_step):
                    prefetch(<const char*>ahead)
                    ahead += 64
            for lane in range(LANES):
                step = at[lane]
                if layout is ByRow:
                    value = (<const stored*>offsets[lane])[step.feature]
                else:
                    value = (<const stored*>(cells.columns[step.feature] + offsets[lane]))[0]
                if layout is WithSearches:
                    at[lane] = child_of(step, value)
                elif layout is WithLevels:
                    at[lane] = child_by_table(step, value)
                else:
                    at[lane] = child_by_cut(step, value)
        for lane in range(LANES):
            block.at[group * LANES + lane] = at[lane]
