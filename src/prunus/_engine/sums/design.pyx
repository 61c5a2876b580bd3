"""The loops over rows of a generalised linear model whose terms are splits and slopes.

cell    The rows that share a leaf in every tree. A split's column is the same for all of them, so
        the design is held as a line for each cell, and `cells` gives each row's.
slopes  The slopes' columns: slopes x rows.
"""

import numpy as np

from libc.math cimport exp, log2
from libc.stdint cimport int32_t, int64_t, uint8_t

from prunus._engine.core.source cimport Sources, read_values

cdef enum:
    TILE = 512  # rows, so that the slopes' values stay in the cache between their uses

# Its exponential, and the square of that, are finite.
cdef double MOST_SCORE = 300
# As a share of the weight. The engine divides by the curvature, and scales its sums by the result.
cdef double LEAST_CURVATURE = 1e-10


def divide_cells(
    int32_t[::1] cells, Py_ssize_t n_cells, const int64_t[::1] rows, const uint8_t[::1] goes_right
):
    """Renumber the cells for a split of some `rows`. Return each new cell's old one, and side."""
    cdef int32_t[::1] new = np.full(2 * n_cells, -1, np.int32)
    origins, sides = np.arange(2 * n_cells), np.full(2 * n_cells, -1)
    cdef int64_t[::1] origin = origins, side = sides
    cdef Py_ssize_t i, cell, way
    with nogil:
        for i in range(rows.shape[0]):
            cell, way = cells[rows[i]], goes_right[rows[i]]
            if new[2 * cell + way] < 0:  # the first side to occur keeps the number
                new[2 * cell + way] = cell if side[cell] < 0 else n_cells
                n_cells += side[cell] >= 0
                origin[new[2 * cell + way]], side[new[2 * cell + way]] = cell, way
            cells[rows[i]] = new[2 * cell + way]
    return origins[:n_cells], sides[:n_cells]


def combine(
    const int32_t[::1] cells, const double[::1] by_cell, const double[:, ::1] slopes,
    const double[:] by_slope, double[::1] out,
):
    """Write the product of the design with some coefficients."""
    cdef Py_ssize_t start = 0, stop, i, s
    with nogil:
        while start < out.shape[0]:
            stop = min(start + TILE, out.shape[0])
            for i in range(start, stop):
                out[i] = by_cell[cells[i]]
            for s in range(by_slope.shape[0]):
                add_multiple(&out[start], &slopes[s, start], by_slope[s], stop - start)
            start = stop


cdef inline void add_multiple(
    double* out, const double* values, double factor, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] += factor * values[i]


def respond(
    const double[::1] score, const double[::1] y, const double[::1] w, bint is_logistic,
    double power, double[::1] gradient, double[::1] curvature,
):
    """Write the log likelihood's gradient and expected curvature. A `power` implies a log link."""
    cdef Py_ssize_t i
    cdef double mean, factor
    with nogil:
        if is_logistic:
            for i in range(y.shape[0]):
                mean = 1 / (1 + exp(-max(score[i], -MOST_SCORE)))
                gradient[i] = w[i] * (y[i] - mean)
                curvature[i] = w[i] * max(mean * (1 - mean), LEAST_CURVATURE)
        elif power:
            for i in range(y.shape[0]):
                mean = exp(min(max(score[i], -MOST_SCORE), MOST_SCORE))
                factor = w[i] if power == 1 else w[i] * mean ** (1 - power)
                gradient[i] = factor * (y[i] - mean)
                curvature[i] = max(factor * mean, w[i] * LEAST_CURVATURE)
        else:
            for i in range(y.shape[0]):
                gradient[i], curvature[i] = w[i] * (y[i] - score[i]), w[i]


def cross(
    const int32_t[::1] cells, Py_ssize_t n_cells, const double[:, ::1] slopes,
    const double[::1] weights, const double[:, ::1] others, bint is_symmetric=False,
):
    """The weighted sums of each of the `others`: in each cell, times each slope, and squared.

    The first two have a column for each. If the others are the slopes, it `is_symmetric`.
    """
    cdef Py_ssize_t n_rows = cells.shape[0], m = others.shape[0], start = 0, count, i, j, s
    by_cell, by_slope = np.zeros((m, n_cells)), np.zeros((slopes.shape[0], m))
    squares = np.zeros(m)
    cdef double[::1] square_sums = squares
    cdef double[:, ::1] cell_sums = by_cell, slope_sums = by_slope
    cdef double tile[TILE]
    cdef double* sums
    with nogil:
        while start < n_rows:
            count = min(<Py_ssize_t>TILE, n_rows - start)
            for j in range(m):
                sums = &cell_sums[j, 0]
                for i in range(count):
                    tile[i] = weights[start + i] * others[j, start + i]
                for i in range(count):
                    sums[cells[start + i]] += tile[i]
                square_sums[j] += dot(tile, &others[j, start], count)
                for s in range(j + 1 if is_symmetric else slopes.shape[0]):
                    slope_sums[s, j] += dot(tile, &slopes[s, start], count)
                    if is_symmetric:
                        slope_sums[j, s] = slope_sums[s, j]
            start += count
    return by_cell.T, by_slope, squares


cdef inline double dot(const double* a, const double* b, Py_ssize_t count) noexcept nogil:
    """In eight sums, since each addition waits for the last."""
    cdef double sums[8]
    cdef Py_ssize_t i, j
    for j in range(8):
        sums[j] = 0
    for i in range(count // 8):
        for j in range(8):
            sums[j] += a[8 * i + j] * b[8 * i + j]
    for i in range(count - count % 8, count):
        sums[0] += a[i] * b[i]
    return (sums[0] + sums[1] + sums[2] + sums[3]) + (sums[4] + sums[5] + sums[6] + sums[7])


def add_slope(
    values, Py_ssize_t column, double low, double high, bint is_log, double centre, double effect,
    double[::1] out,
):
    """Add a slope's contributions. Values are held from `low` to `high`; a missing one adds 0."""
    cdef Sources sources = Sources(values, out.shape[0], [column], ["number"])
    cdef Py_ssize_t start = 0, count, i
    cdef double tile[TILE]
    cdef double value
    with nogil:
        while start < out.shape[0]:
            count = min(<Py_ssize_t>TILE, out.shape[0] - start)
            read_values(sources.columns, start, count, tile)
            for i in range(count):  # NaN passes through both comparisons
                value = low if tile[i] < low else tile[i]
                tile[i] = high if value > high else value
            for i in range(count if is_log else 0):
                tile[i] = log2(tile[i])
            for i in range(count):
                out[start + i] += effect * (tile[i] - centre) if tile[i] == tile[i] else 0
            start += count
