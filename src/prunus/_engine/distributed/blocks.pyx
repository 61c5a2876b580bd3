"""What a worker does to a block of rows: code its numbers, divide its rows, and sum up a node.

A block holds one array of codes for each column, with -1 for a missing value. A code's bin is the
code plus one.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from prunus._engine.core.memory cimport Arena
from prunus._engine.core.scoring cimport target
from prunus._engine.core.source cimport Sources, read_values
from prunus._engine.core.structs cimport GrowthParams, Keyed, Node, Scale
from prunus._engine.core.summary cimport Extent, Moments, encode, survey
from prunus._engine.divide.partition cimport move_indices
from prunus._engine.prepare.few_values cimport (
    NARROW_CODES, Dictionary, assign_codes, dictionary_words, put_in_order, start_dictionary,
)
from prunus._engine.prepare.sample cimport read_params
from prunus._engine.search.histogram cimport build_histogram

include "../core/dispatch.pxi"

ctypedef fused signed_code:
    int8_t
    int16_t
    int32_t

ctypedef fused item:
    uint16_t
    double

cdef enum:
    TILE = 256
    CELLS = 4096


cdef struct Request:  # to add a node's rows to one column's histogram
    const Node* node
    const void* codes
    int code_size
    int64_t* bins


cdef struct Grid:  # even cells from the first edge to the last
    double first, last, scale


cdef inline int cell_of(const Grid* grid, double value) noexcept nogil:
    """Never falls as the value rises."""
    value = value if value > grid.first else grid.first
    value = value if value < grid.last else grid.last
    return <int>((value - grid.first) * grid.scale)


def count_few_values(values):
    """The rising values that are not missing, and the rows of each; None if there are over 255."""
    cdef Sources sources = Sources([values], len(values), [0], ["number"])
    cdef Py_ssize_t start = 0, count, i
    cdef Arena arena = Arena()
    cdef Dictionary known = start_dictionary(
        <uint64_t*>arena.take(dictionary_words(NARROW_CODES), sizeof(uint64_t)), NARROW_CODES
    )
    cdef double tile[TILE]
    cdef uint16_t codes[TILE]
    cdef bint few = True
    cdef double[:, ::1] sizes = np.zeros((4, NARROW_CODES))  # so equal neighbours need not wait
    with nogil:
        while few and start < sources.n_rows:
            count = min(<Py_ssize_t>TILE, sources.n_rows - start)
            read_values(sources.columns, start, count, tile)
            few = assign_codes(&known, tile, 0, count, codes)
            for i in range(count if few else 0):
                sizes[i % 4, codes[i]] += 1
            start += count
    if not few:
        return None
    cdef uint16_t[::1] bins = np.zeros(NARROW_CODES, np.uint16)
    cdef double[::1] distinct = np.empty(NARROW_CODES)
    cdef Keyed* keyed = <Keyed*>arena.take(3 * NARROW_CODES, sizeof(Keyed))
    cdef int n_bins = put_in_order(&known, keyed, &bins[0], &distinct[0])
    rows = np.bincount(bins, np.sum(sizes, axis=0), n_bins)
    return np.asarray(distinct)[1:n_bins] + 0.0, rows[1:]


def count_edges_below(values, const double[::1] edges, signed_code[::1] codes):
    """Code each value by how many of the rising `edges` it exceeds.

    A value's cell settles all but the few edges in that cell, and bisection settles those.
    """
    cdef Sources sources = Sources([values], codes.shape[0], [0], ["number"])
    cdef Py_ssize_t n_edges = edges.shape[0], start = 0, count, i
    cdef Grid grid = Grid(0, 0, 0)
    if n_edges > 1 and 1e-300 < edges[n_edges - 1] - edges[0] < INFINITY:
        grid = Grid(edges[0], edges[n_edges - 1], (CELLS - 1) / (edges[n_edges - 1] - edges[0]))
    cdef int32_t[::1] before = np.zeros(CELLS + 1, np.int32)
    cdef int32_t window = 1, half
    for i in range(n_edges):
        before[cell_of(&grid, edges[i]) + 1] += 1
    for i in range(CELLS):
        while window <= before[i + 1]:
            window *= 2
        before[i + 1] += before[i]
    cdef const double[::1] padded = np.append(edges, np.full(window, INFINITY))
    cdef double tile[TILE]
    cdef int32_t below[TILE]
    with nogil:
        while start < codes.shape[0]:
            count = min(<Py_ssize_t>TILE, codes.shape[0] - start)
            read_values(sources.columns, start, count, tile)
            for i in range(count):
                below[i] = before[cell_of(&grid, tile[i])]
            half = window >> 1
            while half > 1:  # a step for all values at a time, so that none waits for its last one
                for i in range(count):
                    below[i] += half * (padded[below[i] + half - 1] < tile[i])
                half >>= 1
            for i in range(count):
                codes[start + i] = (below[i] + (padded[below[i]] < tile[i])) | -<int32_t>(
                    tile[i] != tile[i]
                )
            start += count


def take_rows(const item[::1] items, const uint32_t[::1] rows):
    """As `items[rows]`, for which NumPy would first widen the row numbers."""
    result = np.empty(rows.shape[0], np.float64 if item is double else np.uint16)
    cdef item[::1] taken = result
    cdef Py_ssize_t i
    with nogil:
        for i in range(rows.shape[0]):
            taken[i] = items[rows[i]]
    return result


def divide_rows(
    const signed_code[::1] codes, const uint8_t[::1] sides, uint32_t[::1] rows, uint32_t[::1] spare
):
    """Move the rows whose bin has side 0 to the front, in order. Return how many there are."""
    cdef Py_ssize_t i, count = rows.shape[0]
    if count == 0:
        return 0
    cdef uint8_t[::1] side_of_row = np.empty(count, np.uint8)
    with nogil:
        for i in range(count):
            side_of_row[i] = sides[codes[rows[i]] + 1]
        count = move_indices(&rows[0], &side_of_row[0], count, &spare[0])
    return count


cdef class NodeRows:
    """The `rows` that a block has in one node, with their own `targets` and `weights`."""

    cdef Arena arena
    cdef GrowthParams params
    cdef Node node
    cdef Moments moments
    cdef readonly Extent extent
    cdef readonly object total, class_squares

    def __cinit__(self, settings, int n_classes, Scale scale, double mean, rows, targets, weights):
        self.arena = Arena()
        self.params = read_params(settings, n_classes, weights is not None, self.arena)
        self.total, self.class_squares = np.zeros(self.params.width, np.int64), np.zeros(n_classes)
        cdef Node* node = &self.node
        node.params, node.scale, node.stats.mean, node.count = &self.params, scale, mean, len(rows)
        node.total = <int64_t*>self.arena.hold(self.total, np.int64)
        node.rows.index = <uint32_t*>self.arena.hold(rows, np.uint32)
        if n_classes:
            node.rows.label = <uint16_t*>self.arena.hold(targets, np.uint16)
            self.moments.class_squares = <double*>self.arena.hold(self.class_squares, np.float64)
        else:
            node.rows.y = <double*>self.arena.hold(targets, np.float64)
            node.rows.amount = <int64_t*>self.arena.take(node.count, sizeof(int64_t))
        if weights is not None:
            node.rows.w = <double*>self.arena.hold(weights, np.float64)
            node.rows.weight = <int64_t*>self.arena.take(node.count, sizeof(int64_t))
        with nogil:
            self.extent = survey(node)
            encode(node, &self.moments)

    def powers(self):
        """The fields of `Moments` in order, ending with the classes' squares."""
        cdef const Moments* sums = &self.moments
        return np.array([
            sums.weight_squares, sums.squares, sums.weighted_squares, sums.fourth_powers,
            sums.high_fourth_powers, sums.deviance, *self.class_squares,
        ])


def build_histograms(
    list nodes, list columns, const int64_t[::1] first_bin, int64_t[:, :, ::1] histograms
):
    """Overwrite each node's histogram with the histograms of all columns, end to end.

    A column is done for all the nodes while it is in the cache.
    """
    cdef Arena arena = Arena()
    cdef Py_ssize_t n_nodes = len(nodes), i, j
    cdef const Node** held = <const Node**>arena.take(n_nodes, sizeof(Node*))
    cdef Request request
    for i in range(n_nodes):
        held[i] = &(<NodeRows?>nodes[i]).node
        memset(&histograms[i, 0, 0], 0, histograms.shape[1] * histograms.shape[2] * sizeof(int64_t))
    for j in range(len(columns)):
        request.code_size = min(columns[j].itemsize, 4)
        request.codes = arena.hold(columns[j], np.dtype(f"i{request.code_size}"))
        with nogil:
            for i in range(n_nodes):
                request.node, request.bins = held[i], &histograms[i, first_bin[j] + 1, 0]
                dispatch(request.node.params, &request)


cdef int run(target* t, const Request* request) except -1 nogil:
    cdef const Node* node = request.node
    cdef uint32_t first = 0
    if request.code_size == 1:
        build_histogram(t, node, <const int8_t*>request.codes, 1, 1, &first, request.bins, NULL)
    elif request.code_size == 2:
        build_histogram(t, node, <const int16_t*>request.codes, 1, 1, &first, request.bins, NULL)
    else:
        build_histogram(t, node, <const int32_t*>request.codes, 1, 1, &first, request.bins, NULL)
    return 0
