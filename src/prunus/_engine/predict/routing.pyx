"""Sends rows down a tree.

Rows descend in blocks, one depth a pass, so that no step waits for another and none branches
on the data. The steps are laid out with siblings side by side, and the one that takes missing
values first: any comparison with NaN is false. A leaf's step points at itself.
"""

import numpy as np

from libc.math cimport INFINITY, NAN, nextafter
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free

from prunus._engine.core.hints cimport prefetch
from prunus._engine.core.memory cimport Arena, allocate
from prunus._engine.core.source cimport FLOAT32, FLOAT64, Source, Sources, read_rows

cdef enum:
    BLOCK = 128


cdef struct Ahead:  # the next block of a row-major matrix, whose reading is too uneven to foresee
    const char* start
    Py_ssize_t size


ctypedef fused real:
    float
    double


cdef inline bint is_listed(const LevelSet* levels, int64_t code) noexcept nogil:
    if <uint64_t>code < 64:
        return (levels.small_codes >> code) & 1
    cdef const int32_t* first = levels.codes
    cdef Py_ssize_t count = levels.count, half
    while count > 1:
        half = count >> 1
        first += half if first[half] <= code else 0
        count -= half
    return count > 0 and first[0] == code


cdef class Router:
    """Routes rows through `nodes`, which split on some of the schema's `columns`."""

    def __cinit__(self, nodes, columns):
        self.arena = Arena()
        cdef const int64_t[::1] right = nodes.right, depth = nodes.depth
        cdef const int64_t[::1] feature = nodes.feature.astype(np.int64)
        cdef const double[:] cut = nodes.cut
        cdef const uint8_t[:] missing_left = nodes.missing_left.view(np.uint8)
        cdef Py_ssize_t n = right.shape[0], node, n_steps = 1
        cdef const Step* uses = self.list_features(feature, columns)
        cdef int32_t* step_of = <int32_t*>self.arena.take_zeroed(n, sizeof(int32_t))
        cdef Step* step
        self.steps, self.step_of = <Step*>self.arena.take(n, sizeof(Step)), step_of
        self.sure_depth = n
        for node in range(n):
            step = &self.steps[step_of[node]]
            if right[node] < 0:
                step[0] = Step(1, NAN, step_of[node], 0, node, False, False, False)
                self.sure_depth = min(self.sure_depth, depth[node])
                continue
            step[0] = uses[feature[node]]
            step.first_child, step.position = n_steps, node
            step.missing_right = not missing_left[node]
            if step.missing_right:
                step.sign, step.limit = -1, -cut[node]
            elif cut[node] < INFINITY:
                step.limit = nextafter(cut[node], INFINITY)
            step_of[node + 1] = n_steps + step.missing_right
            step_of[right[node]] = n_steps + 1 - step.missing_right
            n_steps += 2
        if "category" in self.kinds:
            self.index_levels(nodes.levels.astype(np.int32), nodes.level_count.astype(np.int64))

    cdef const Step* list_features(self, const int64_t[::1] feature, columns) except NULL:
        """Fill `features` and `kinds`. Return for each column what its steps have in common."""
        cdef Py_ssize_t node, j, n_columns = len(columns)
        cdef Step* uses = <Step*>self.arena.take_zeroed(n_columns, sizeof(Step))
        for node in range(feature.shape[0]):
            if feature[node] >= n_columns:
                raise ValueError("A node splits on a column that the schema lacks.")
            if feature[node] >= 0:
                uses[feature[node]].is_inner = True
        self.features, self.kinds = [], []
        for j in range(n_columns):
            if uses[j].is_inner:
                kind = columns[j].kind
                uses[j] = Step(1, NAN, 0, len(self.features), 0, False, True, kind == "category")
                self.features.append(j)
                self.kinds.append(kind)
        return uses

    cdef int index_levels(self, levels, const int64_t[::1] count) except -1:
        cdef const int32_t* codes = <const int32_t*>self.arena.hold(levels, np.int32)
        cdef Py_ssize_t node, i
        cdef LevelSet* listed
        self.level_sets = <LevelSet*>self.arena.take(count.shape[0], sizeof(LevelSet))
        for node in range(count.shape[0]):
            listed = &self.level_sets[self.step_of[node]]
            listed[0] = LevelSet(0, codes, count[node])
            for i in range(count[node]):
                if codes[i] < 64:
                    listed.small_codes |= (<uint64_t>1) << codes[i]
            codes += count[node]
        return 0

    cdef void mark_left(
        self, Py_ssize_t position, const double* values, Py_ssize_t count, double* out
    ) noexcept nogil:
        """Write 1 for each value that the split at `position` sends left, and otherwise 0."""
        cdef const Step* step = self.steps + self.step_of[position]
        cdef const Step* left = self.steps + self.step_of[position + 1]
        cdef Py_ssize_t i
        for i in range(count):
            out[i] = child_of(self.steps, self.level_sets, step, values[i]) == left

    def leaves(self, values, Py_ssize_t n_rows, rows=None):
        """The position of the leaf of each row of a matrix or a list of columns.

        `rows` narrows them to a range or to an array of row numbers.
        """
        cdef Sources sources = Sources(values, n_rows, self.features, self.kinds)
        cdef Py_ssize_t n_columns = sources.n_columns, start = 0, first = 0, count, i, j
        cdef Py_ssize_t stop = n_rows if rows is None else len(rows)
        cdef const Source* columns = sources.columns
        positions = np.empty(stop, np.int64)
        cdef Arena held = Arena()
        cdef int64_t* out = <int64_t*>held.hold(positions, np.int64)
        cdef const int64_t* chosen = NULL
        if isinstance(rows, range):
            first = rows.start
        elif rows is not None:
            chosen = <const int64_t*>held.hold(np.ascontiguousarray(rows, np.int64), np.int64)
        if n_columns == 0:
            positions[:] = 0
            return positions
        cdef bint in_place = is_float_matrix(columns, n_columns)
        cdef Py_ssize_t tile_rows = 0 if in_place else min(<Py_ssize_t>BLOCK, stop)
        cdef double* tile = <double*>allocate(n_columns * (tile_rows + 1) * sizeof(double), False)
        cdef const char** cells = <const char**>(tile + n_columns * tile_rows)
        cdef Py_ssize_t offsets[BLOCK]
        cdef Ahead ahead
        with nogil:
            for j in range(n_columns):
                cells[j] = columns[j].data if in_place else <char*>(tile + j * tile_rows)
            while start < stop:
                count = min(<Py_ssize_t>BLOCK, stop - start)
                for i in range(count):
                    offsets[i] = i * sizeof(double)
                    if in_place:
                        offsets[i] = (chosen[start + i] if chosen else first + i) * columns.stride
                if not in_place:
                    for j in range(n_columns):
                        read_block(&columns[j], chosen, first, count, tile + j * tile_rows)
                ahead = Ahead(columns.data + (first + BLOCK) * columns.stride, 0)
                if in_place and not chosen and start + 2 * BLOCK <= stop:
                    ahead.size = BLOCK * columns.stride if 32 <= columns.stride <= 512 else 0
                if in_place and columns.storage == FLOAT32:
                    descend[float](self, cells, offsets, count, ahead, out + start, 0)
                else:
                    descend[double](self, cells, offsets, count, ahead, out + start, 0)
                start, first = start + count, first + count
        free(tile)
        return positions


cdef inline void read_block(
    const Source* column, const int64_t* chosen, Py_ssize_t first, Py_ssize_t count, double* out
) noexcept nogil:
    if chosen:
        read_rows(column, 0, chosen + first, count, out)
    else:
        read_rows(column, first, NULL, count, out)


cdef inline void fetch_part(Ahead ahead, Py_ssize_t part, Py_ssize_t parts) noexcept nogil:
    """A part at a time, so that the rows arrive while others are routed."""
    cdef Py_ssize_t line, n_lines = ahead.size // 64
    for line in range(n_lines * part // parts, n_lines * (part + 1) // parts):
        prefetch(ahead.start + 64 * line)


cdef bint is_float_matrix(const Source* columns, Py_ssize_t count) noexcept:
    """Whether the columns can be read where they lie. Others are copied a block at a time."""
    cdef Py_ssize_t j
    for j in range(count):
        if (
            columns[j].storage != columns.storage
            or columns[j].stride != columns.stride
            or columns[j].negative_is_missing
        ):
            return False
    return columns.storage == FLOAT32 or columns.storage == FLOAT64


cdef void descend(
    Router router,
    const char** cells,
    const Py_ssize_t* offsets,
    Py_ssize_t count,
    Ahead ahead,
    int64_t* positions,
    real value,
) noexcept nogil:
    cdef const Step* at[BLOCK]
    cdef int32_t moving[BLOCK]
    cdef const Step* steps = router.steps
    cdef const LevelSet* level_sets = router.level_sets
    cdef Py_ssize_t i, row, n_moving = 0, n_still_moving, depth
    for i in range(count):
        at[i] = steps
    for depth in range(router.sure_depth):
        fetch_part(ahead, depth, router.sure_depth)
        for i in range(count):
            value = (<const real*>(cells[at[i].source] + offsets[i]))[0]
            at[i] = child_of(steps, level_sets, at[i], value)
    for i in range(count):
        moving[n_moving] = i
        n_moving += at[i].is_inner
    while n_moving:
        n_still_moving = 0
        for i in range(n_moving):
            row = moving[i]
            value = (<const real*>(cells[at[row].source] + offsets[row]))[0]
            at[row] = child_of(steps, level_sets, at[row], value)
            moving[n_still_moving] = row
            n_still_moving += at[row].is_inner
        n_moving = n_still_moving
    for i in range(count):
        positions[i] = at[i].position


cdef inline const Step* child_of(
    const Step* steps, const LevelSet* level_sets, const Step* step, double value
) noexcept nogil:
    if level_sets and step.by_level:
        return steps + step.first_child + (
            (value != -1)
            & (is_listed(&level_sets[step - steps], <int64_t>value) != step.missing_right)
        )
    return steps + step.first_child + (step.sign * value >= step.limit)
