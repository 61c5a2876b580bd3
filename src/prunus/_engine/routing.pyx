"""Sends rows down a tree.

Rows descend in blocks, one level a pass, so that no step waits for another and none branches
on the data. The steps are laid out with siblings side by side; a leaf's step points at itself.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free, malloc

from prunus._engine.source cimport FLOAT32, FLOAT64, Source, Sources, read_values

cdef enum:
    BLOCK = 128


cdef struct Step:
    double cut
    int32_t left  # the right child's step follows it
    int32_t source
    int32_t position
    uint8_t missing_right
    uint8_t is_inner
    uint8_t by_level


cdef struct LevelSet:
    uint64_t small_codes  # a bit for each listed code below 64
    const int32_t* codes
    Py_ssize_t count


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
    """Routes rows through `nodes`, which split on the columns `features` of kinds `kinds`."""

    cdef Step* steps
    cdef LevelSet* level_sets
    cdef const int32_t[::1] levels
    cdef object features, kinds

    def __cinit__(self, nodes, features, kinds):
        self.features, self.kinds = features, kinds
        self.levels = np.append(nodes.levels, 0).astype(np.int32)
        cdef const int64_t[::1] right = nodes.right
        cdef const int64_t[::1] source = np.searchsorted(features, nodes.feature).astype(np.int64)
        cdef const uint8_t[::1] by_level = np.array([k == "category" for k in kinds], np.uint8)
        cdef const double[:] cut = nodes.cut
        cdef const uint8_t[:] missing_left = nodes.missing_left.view(np.uint8)
        cdef Py_ssize_t n = right.shape[0], node, n_steps = 1
        cdef int32_t[::1] step_of = np.zeros(n, np.int32)
        cdef Step* step
        self.steps = <Step*>malloc(n * sizeof(Step))
        if not self.steps:
            raise MemoryError
        for node in range(n):
            step = &self.steps[step_of[node]]
            step[0] = Step(INFINITY, step_of[node], 0, node, False, False, False)
            if right[node] >= 0:
                step[0] = Step(
                    cut[node], n_steps, source[node], node,
                    not missing_left[node], True, by_level[source[node]],
                )
                step_of[node + 1], step_of[right[node]] = n_steps, n_steps + 1
                n_steps += 2
        if "category" in kinds:
            self.index_levels(nodes.level_count.astype(np.int64), step_of)

    def __dealloc__(self):
        free(self.steps)
        free(self.level_sets)

    cdef int index_levels(self, const int64_t[::1] count, const int32_t[::1] step_of) except -1:
        cdef Py_ssize_t node, i, start = 0
        cdef LevelSet* levels
        self.level_sets = <LevelSet*>malloc(count.shape[0] * sizeof(LevelSet))
        if not self.level_sets:
            raise MemoryError
        for node in range(count.shape[0]):
            levels = &self.level_sets[step_of[node]]
            levels[0] = LevelSet(0, &self.levels[start], count[node])
            for i in range(count[node]):
                if levels.codes[i] < 64:
                    levels.small_codes |= (<uint64_t>1) << levels.codes[i]
            start += count[node]
        return 0

    def leaves(self, values, Py_ssize_t n_rows):
        """The position of the leaf of each row of a matrix or a list of columns."""
        positions = np.empty(n_rows, np.int64)
        self.fill(values, positions, 0, n_rows)
        return positions

    def fill(self, values, int64_t[::1] positions, Py_ssize_t start, Py_ssize_t stop):
        """Write the leaves of rows `start` to `stop` into `positions`."""
        cdef Sources sources = Sources(values, positions.shape[0], self.features, self.kinds)
        cdef Py_ssize_t n_columns = sources.n_columns, first, count, j
        if n_columns == 0:
            positions[start:stop] = 0
            return
        cdef const Source* columns = sources.columns
        cdef bint in_place = True
        for j in range(n_columns):
            in_place &= (
                columns[j].storage == columns[0].storage
                and columns[j].stride == columns[0].stride
                and not columns[j].negative_is_missing
            )
        in_place &= columns[0].storage == FLOAT32 or columns[0].storage == FLOAT64
        cdef Py_ssize_t tile_rows = 0 if in_place else min(<Py_ssize_t>BLOCK, stop - start)
        cdef double* tile = <double*>malloc(n_columns * (tile_rows + 1) * sizeof(double))
        if not tile:
            raise MemoryError
        cdef const char** cells = <const char**>(tile + n_columns * tile_rows)
        cdef Py_ssize_t stride = columns[0].stride
        with nogil:
            for j in range(n_columns):
                cells[j] = columns[j].data if in_place else <char*>(tile + j * tile_rows)
            first = start
            while first < stop:
                count = min(<Py_ssize_t>BLOCK, stop - first)
                if not in_place:
                    for j in range(n_columns):
                        read_values(&columns[j], first, count, tile + j * tile_rows)
                    descend[double](self, cells, 0, sizeof(double), count, &positions[first], 0)
                elif columns[0].storage == FLOAT32:
                    descend[float](self, cells, first, stride, count, &positions[first], 0)
                else:
                    descend[double](self, cells, first, stride, count, &positions[first], 0)
                first += count
        free(tile)


cdef void descend(
    Router router,
    const char** cells,
    Py_ssize_t first,
    Py_ssize_t stride,
    Py_ssize_t count,
    int64_t* positions,
    real value,
) noexcept nogil:
    cdef int32_t at[BLOCK]
    cdef int32_t moving[BLOCK]
    cdef const Step* steps = router.steps
    cdef const LevelSet* level_sets = router.level_sets
    cdef const Step* step
    cdef Py_ssize_t i, row, n_moving = count, n_still_moving
    cdef int32_t goes_right
    for i in range(count):
        at[i], moving[i] = 0, i
    while n_moving:
        n_still_moving = 0
        for i in range(n_moving):
            row = moving[i]
            step = &steps[at[row]]
            value = (<const real*>(cells[step.source] + (first + row) * stride))[0]
            if level_sets and step.by_level:
                goes_right = is_listed(&level_sets[at[row]], <int64_t>value) | (
                    (value == -1) & step.missing_right
                )
            else:
                goes_right = (value > step.cut) | ((value != value) & step.missing_right)
            at[row] = step.left + goes_right
            moving[n_still_moving] = row
            n_still_moving += steps[at[row]].is_inner
        n_moving = n_still_moving
    for i in range(count):
        positions[i] = steps[at[i]].position
