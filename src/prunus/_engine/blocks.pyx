"""What a worker does to a block of rows: code its numbers, divide its rows, and sum up a node.

A block holds one array of codes for each column, in which -1 is a gap. A code's bin is one higher.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy, memset

from prunus._engine.memory cimport Arena
from prunus._engine.sample cimport read_rules
from prunus._engine.scoring cimport Many, Mean, Two, WeightedMany, WeightedMean, WeightedTwo
from prunus._engine.source cimport Sources, read_values
from prunus._engine.structs cimport Node, Rules, Scale
from prunus._engine.summary cimport Extent, Moments, encode, survey
from prunus._engine.tally cimport tally

ctypedef fused signed_code:
    int8_t
    int16_t
    int32_t

cdef enum:
    TILE = 256
    ABREAST = 8


def count_edges_below(values, edges, signed_code[::1] codes):
    """Code each value by how many of the rising `edges` it exceeds."""
    cdef Sources sources = Sources([values], codes.shape[0], [0], ["number"])
    cdef Py_ssize_t size = 1 << len(edges).bit_length(), start = 0, count, half, group, i, j
    cdef const double[::1] padded = np.append(edges, np.full(size - len(edges), INFINITY))
    cdef const double* edge = &padded[0]
    cdef double tile[TILE]
    cdef Py_ssize_t below[ABREAST]
    memset(tile, 0, sizeof(tile))
    with nogil:
        while start < codes.shape[0]:
            count = min(<Py_ssize_t>TILE, codes.shape[0] - start)
            read_values(sources.columns, start, count, tile)
            # Several bisections advance together, so that none waits for its own last step.
            for group in range((count + ABREAST - 1) // ABREAST):
                i = group * ABREAST
                for j in range(ABREAST):
                    below[j] = 0
                half = size >> 1
                while half:
                    for j in range(ABREAST):
                        below[j] += half if edge[below[j] + half - 1] < tile[i + j] else 0
                    half >>= 1
                for j in range(min(<Py_ssize_t>ABREAST, count - i)):
                    codes[start + i + j] = below[j] if tile[i + j] == tile[i + j] else -1
            start += count


def divide_rows(
    const signed_code[::1] codes, const uint8_t[::1] sides, uint32_t[::1] rows, uint32_t[::1] spare
):
    """Move the rows whose bin has side 0 to the front, in order. Return how many there are."""
    cdef Py_ssize_t i, right = 0, count = rows.shape[0]
    cdef uint32_t row
    with nogil:
        for i in range(count):
            row = rows[i]
            rows[i - right] = row
            spare[right] = row
            right += sides[codes[row] + 1]
        if right:
            memcpy(&rows[count - right], &spare[0], right * sizeof(uint32_t))
    return count - right


cdef class NodeRows:
    """The `rows` that a block has in one node, with their own `targets` and `weights`."""

    cdef Arena arena
    cdef Rules rules
    cdef Node node
    cdef Moments moments
    cdef readonly Extent extent
    cdef readonly object total, class_squares

    def __cinit__(self, settings, int n_classes, Scale scale, double mean, rows, targets, weights):
        self.arena, self.rules = Arena(), read_rules(settings, n_classes, weights is not None)
        self.total, self.class_squares = np.zeros(self.rules.width, np.int64), np.zeros(n_classes)
        cdef Node* node = &self.node
        node.rules, node.scale, node.mean, node.count = &self.rules, scale, mean, len(rows)
        node.total = <int64_t*>self.arena.hold(self.total)
        node.rows.index = <uint32_t*>self.arena.hold(rows)
        if n_classes:
            node.rows.label = <uint16_t*>self.arena.hold(targets)
            self.moments.class_squares = <double*>self.arena.hold(self.class_squares)
        else:
            node.rows.y = <double*>self.arena.hold(targets)
            node.rows.amount = <int64_t*>self.arena.take(node.count, sizeof(int64_t))
        if weights is not None:
            node.rows.w = <double*>self.arena.hold(weights)
            node.rows.weight = <int64_t*>self.arena.take(node.count, sizeof(int64_t))
        with nogil:
            self.extent = survey(node)
            encode(node, &self.moments)

    def powers(self):
        """The fields of `Moments` in order, ending with the classes' squares."""
        cdef const Moments* sums = &self.moments
        return np.array([
            sums.weight_squares, sums.squares, sums.weighted_squares, sums.fourth_powers,
            sums.high_fourth_powers, *self.class_squares,
        ])

    def table(self, list columns, const int64_t[::1] first_bin):
        """The tables of all columns, end to end."""
        result = np.zeros((first_bin[len(columns)], self.rules.width), np.int64)
        cdef int64_t[:, ::1] table = result
        cdef Py_ssize_t j, size
        cdef const void* codes
        for j in range(len(columns)):
            codes, size = self.arena.hold(columns[j]), columns[j].itemsize
            with nogil:
                if size == 1:
                    tally_column(&self.node, <const int8_t*>codes, &table[first_bin[j] + 1, 0])
                elif size == 2:
                    tally_column(&self.node, <const int16_t*>codes, &table[first_bin[j] + 1, 0])
                else:
                    tally_column(&self.node, <const int32_t*>codes, &table[first_bin[j] + 1, 0])
        return result


cdef void tally_column(const Node* node, const signed_code* codes, int64_t* bins) noexcept nogil:
    cdef uint32_t first = 0
    cdef int n_classes = node.rules.n_classes
    if node.rules.weighted:
        if n_classes == 0:
            tally(<WeightedMean*>NULL, node, codes, 1, 1, &first, bins, NULL)
        elif n_classes <= 2:
            tally(<WeightedTwo*>NULL, node, codes, 1, 1, &first, bins, NULL)
        else:
            tally(<WeightedMany*>NULL, node, codes, 1, 1, &first, bins, NULL)
    elif n_classes == 0:
        tally(<Mean*>NULL, node, codes, 1, 1, &first, bins, NULL)
    elif n_classes <= 2:
        tally(<Two*>NULL, node, codes, 1, 1, &first, bins, NULL)
    else:
        tally(<Many*>NULL, node, codes, 1, 1, &first, bins, NULL)
