"""Sends rows down a tree."""

import numpy as np

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport INFINITY, NAN, nextafter, nextafterf
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memset

from prunus._engine.core.memory cimport Arena, allocate
from prunus._engine.core.source cimport Sources
from prunus._engine.predict.descent cimport (
    BLOCK, MISSING, UNSEEN, child_by_cut, child_of, with_index,
)
from prunus._engine.predict.passes cimport BY_TILE, Input, describe, route

cdef enum:
    # The steps' tables of levels share this many bytes, and get so many more for each listed level.
    TABLE_BYTES = 1 << 22
    TABLE_BYTES_A_LEVEL = 64


cdef class Router:
    """Routes rows through `nodes`, which split on some of the schema's `columns`."""

    def __cinit__(self, nodes, columns):
        self.arena = Arena()
        cdef const int64_t[::1] right = nodes.right, feature = nodes.feature.astype(np.int64)
        cdef const double[:] cut = nodes.cut
        cdef const uint8_t[:] missing_left = nodes.missing_left.view(np.uint8)
        cdef Py_ssize_t n = right.shape[0], node, n_steps = 1
        cdef const uint8_t* never = <const uint8_t*>self.arena.take_zeroed(1, 1)
        cdef char* memory = <char*>self.arena.take_zeroed(n + 1, sizeof(Step))
        cdef Step* step
        self.tree.steps = <Step*>(memory + sizeof(Step) - <size_t>memory % sizeof(Step))
        self.step_of = <int32_t*>self.arena.take_zeroed(n, sizeof(int32_t))
        self.list_features(feature, columns)
        for node in range(n):
            step = &self.tree.steps[self.step_of[node]]
            step.position, step.takes_second = node, never
            if right[node] < 0:
                step.first_child, step.feature = step, self.tree.used[0]
                set_cut(step, NAN, True)
                continue
            step.first_child, step.feature = self.tree.steps + n_steps, feature[node]
            by_level = self.tree.is_category[step.feature]
            set_cut(step, NAN if by_level else cut[node], missing_left[node])
            self.step_of[node + 1] = n_steps + (not missing_left[node])
            self.step_of[right[node]] = n_steps + (missing_left[node] != 0)
            n_steps += 2
        self.find_depths(nodes)
        if self.tree.has_levels:
            self.index_levels(nodes)

    cdef int list_features(self, const int64_t[::1] feature, columns) except -1:
        cdef Py_ssize_t node, j, n_columns = len(columns)
        cdef uint8_t* is_used = <uint8_t*>self.arena.take_zeroed(2, n_columns)
        for node in range(feature.shape[0]):
            if feature[node] >= n_columns:
                raise ValueError("A node splits on a column that the schema lacks.")
            if feature[node] >= 0:
                is_used[feature[node]] = True
        self.features, self.kinds, self.tree.is_category = [], [], is_used + n_columns
        self.tree.used = <int32_t*>self.arena.take_zeroed(feature.shape[0], sizeof(int32_t))
        for j in range(n_columns):
            if is_used[j]:
                self.tree.used[len(self.features)] = j
                self.features.append(j)
                self.kinds.append(columns[j].kind)
                self.tree.is_category[j] = columns[j].kind == "category"
                self.tree.has_levels |= self.tree.is_category[j]
        return 0

    cdef int find_depths(self, nodes) except -1:
        """Find the depth of the tree, and that by which two thirds of its rows have arrived."""
        cdef const int64_t[::1] right = nodes.right, depth = nodes.depth
        cdef const double[:] rows = np.asarray(nodes.rows, np.float64)
        cdef double[::1] arrive = np.zeros(depth.shape[0])
        cdef double arrived = 0
        cdef Py_ssize_t node
        for node in range(depth.shape[0]):
            self.tree.most_depth = max(self.tree.most_depth, depth[node])
            arrive[depth[node]] += rows[node] if right[node] < 0 else 0
        while self.tree.usual_depth < self.tree.most_depth:
            self.tree.usual_depth += 1
            arrived += arrive[self.tree.usual_depth]
            if 3 * arrived >= 2 * rows[0]:
                break
        return 0

    cdef int index_levels(self, nodes) except -1:
        cdef const int64_t[::1] count = nodes.level_count.astype(np.int64)
        cdef const int32_t* codes = <const int32_t*>self.arena.hold(
            nodes.levels.astype(np.int32), np.int32
        )
        cdef Py_ssize_t node, size = 0, room = TABLE_BYTES // max(np.count_nonzero(count), 1)
        cdef Step* step
        for node in range(count.shape[0]):
            step = &self.tree.steps[self.step_of[node]]
            if step.first_child != step and self.tree.is_category[step.feature]:
                step.takes_second, step.listed, step.n_listed = NULL, codes, count[node]
                step.last_index = (codes[count[node] - 1] + 1 if count[node] else 0) - UNSEEN
                size += table_size(step, room)
            codes += count[node]
        cdef uint8_t* table = <uint8_t*>self.arena.take(size, 1)
        for node in range(count.shape[0]):
            step = &self.tree.steps[node]
            if step.last_index and table_size(step, room):
                tabulate(step, table)
                table += table_size(step, room)
            self.tree.has_searches |= step.takes_second == NULL
        return 0

    cdef void mark_left(
        self, Py_ssize_t position, const double* values, Py_ssize_t count, double* out
    ) noexcept nogil:
        """Write 1 for each value that the split at `position` sends left, and otherwise 0."""
        cdef const Step* step = self.tree.steps + self.step_of[position]
        cdef const Step* left = self.tree.steps + self.step_of[position + 1]
        cdef Py_ssize_t i
        if step.last_index:
            for i in range(count):
                out[i] = child_of(step, with_index(values[i])) == left
        else:
            for i in range(count):
                out[i] = child_by_cut(step, values[i]) == left

    def leaves(self, values, Py_ssize_t n_rows, rows=None):
        """The position of the leaf of each row of a matrix or a list of columns.

        `rows` narrows them to a range or to an array of row numbers.
        """
        cdef Sources sources = Sources(values, n_rows, self.features, self.kinds)
        cdef Py_ssize_t start = 0, first = 0, count, j, stop = n_rows if rows is None else len(rows)
        if not self.features:
            return np.zeros(stop, np.int64)
        positions = np.empty(stop, np.int64)
        cdef int64_t* out = address_of(positions)
        cdef Input data = describe(&self.tree, sources)
        if isinstance(rows, range):
            first = rows.start
        elif rows is not None:
            rows = np.require(rows, np.int64, ["C", "A"])
            data.chosen = address_of(rows)
        data.tile_rows = min(<Py_ssize_t>BLOCK, stop) if data.reading == BY_TILE else 0
        cdef Py_ssize_t n_cells = data.n_columns * data.tile_rows
        cdef Py_ssize_t width = self.tree.used[data.n_columns - 1] + 1
        data.tile = <double*>allocate((n_cells + width) * sizeof(double), False)
        data.cells = <const char**>(data.tile + n_cells)
        with nogil:
            for j in range(data.n_columns):
                data.cells[self.tree.used[j]] = data.columns[j].data
            while start < stop:
                count = min(<Py_ssize_t>BLOCK, stop - start)
                route(&self.tree, &data, first + start, count, out + start)
                start += count
        free(data.tile)
        return positions


cdef int64_t* address_of(array) except? NULL:
    """Of a contiguous array. A typed view takes longer to make than one row takes to route."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_SIMPLE)
    cdef int64_t* address = <int64_t*>view.buf
    PyBuffer_Release(&view)
    return address


cdef void set_cut(Step* step, double cut, bint missing_left) noexcept:
    """No value takes the second child at a cut of NaN."""
    if missing_left:
        step.sign, step.limit = 1, nextafter(cut, INFINITY) if cut < INFINITY else NAN
    else:
        step.sign, step.limit = -1, -cut
    # Rounded up, so that each float32 takes the side that it would as a float64.
    step.sign32, step.limit32 = step.sign, step.limit
    if step.limit32 < step.limit:
        step.limit32 = nextafterf(step.limit32, INFINITY)


cdef inline Py_ssize_t table_size(const Step* step, Py_ssize_t room) noexcept:
    """0 if the listed codes are so far apart that they are searched."""
    cdef Py_ssize_t size = <Py_ssize_t>step.last_index + 1
    return size if size <= room + <Py_ssize_t>step.n_listed * TABLE_BYTES_A_LEVEL else 0


cdef void tabulate(Step* step, uint8_t* table) noexcept:
    cdef bint right_is_second = step.sign > 0
    cdef Py_ssize_t i
    memset(table, not right_is_second, step.last_index + 1)
    table[MISSING - UNSEEN] = False
    for i in range(step.n_listed):
        table[step.listed[i] - UNSEEN] = right_is_second
    step.takes_second = table
