"""Finds columns of whole numbers that behave as codes, and not as amounts.

Their values differ in the target, and two neighbouring values differ about as much as any two.
Von Neumann's ratio measures that: half the mean squared difference of neighbours' means, over the
variance of the means. It is near 1 for shuffled codes, and near 0 for a trend or a step.
"""

from libc.math cimport floor
from libc.stdint cimport int32_t, uint16_t, uint64_t
from libc.string cimport memset

from prunus._engine.core.memory cimport Arena
from prunus._engine.core.structs cimport NARROW, NUMBER, WIDE, Column, Columns
from prunus._engine.prepare.presort cimport Presort


cdef enum:
    FEWEST_VALUES = 5  # in effect. Among fewer, one step between them makes neighbours unlike.
    FEWEST_ROWS = 384  # of a first look
    ROWS_A_VALUE = 12
    SECOND_LOOK = 8  # times as many rows, for the columns that came halfway to being codes
    MOST_OUTPUTS = 8  # further classes share them

cdef double LEAST_SHARE = 0.08  # of the target's variance that lies between the values
cdef double LEAST_RATIO = 0.4
# Codes fill this share of their range, or have so even sizes. Few amounts do either.
cdef double LEAST_EVENNESS = 0.8


cdef struct Draw:  # a row of the sample, and what it adds to one output
    int32_t row, output
    double amount


def find_codes(Presort presort, targets, int n_classes, const double[:] weights):
    """Each such column, with an F statistic of its neighbours, and the degrees of freedom.

    Only coded columns are looked at, each in a sample of the rows. Growth reorders their codes, so
    this must come first.
    """
    if presort.spent:
        raise ValueError("The presort has been used up.")
    whole = [j for j in range(presort.columns.count) if is_candidate(&presort.columns.items[j])]
    likely = look(&presort.columns, whole, targets, n_classes, weights, 1)
    return look(&presort.columns, [x[0] for x in likely], targets, n_classes, weights, SECOND_LOOK)


cdef list look(
    const Columns* columns, list candidates, targets, int n_classes, const double[:] weights,
    int scale,
):
    cdef Py_ssize_t j, count = 0, width = min(max(n_classes, 1), <int>MOST_OUTPUTS)
    for j in candidates:
        count = max(count, sample_size(columns, j, scale))
    if not count:
        return []
    cdef Arena arena = Arena()
    cdef Draw* draws = <Draw*>arena.take(count, sizeof(Draw))
    cdef double* bins = <double*>arena.take(columns.most_bins * (width + 2), sizeof(double))
    draw_rows(draws, count, columns.n_rows)
    if n_classes:
        read_classes(draws, count, targets)
    else:
        read_numbers(draws, count, targets, weights)
    found = []
    for j in candidates:
        sum_bins(columns, j, draws, sample_size(columns, j, scale), width, bins)
        if test := test_of_code(&columns.items[j], bins, width, 0.5 if scale == 1 else 1):
            found.append((j, *test))
    return found


cdef bint is_candidate(const Column* column) noexcept:
    cdef int i
    if column.meaning != NUMBER or column.layout not in (NARROW, WIDE):
        return False
    for i in range(1, column.n_bins):
        if column.values[i] - floor(column.values[i]) != 0:
            return False
    return column.n_bins > FEWEST_VALUES


cdef Py_ssize_t sample_size(const Columns* columns, Py_ssize_t j, int scale) noexcept:
    cdef Py_ssize_t wanted = max(<int>FEWEST_ROWS, ROWS_A_VALUE * columns.items[j].n_bins)
    return min(columns.n_rows, scale * wanted)


cdef void draw_rows(Draw* draws, Py_ssize_t count, uint64_t n_rows) noexcept:
    """Distinct rows, of which any first few are spread over the table, however it is sorted."""
    cdef uint64_t step = <uint64_t>(0.6180339887 * n_rows), row = 0
    while not is_coprime(step, n_rows):
        step += 1
    cdef Py_ssize_t i
    for i in range(count):
        draws[i].row = row
        row += step
        row -= n_rows if row >= n_rows else 0


cdef bint is_coprime(uint64_t a, uint64_t b) noexcept:
    while b:
        a, b = b, a % b
    return a == 1


cdef void read_classes(Draw* draws, Py_ssize_t count, const uint16_t[:] y) noexcept:
    cdef Py_ssize_t i
    for i in range(count):
        draws[i].output, draws[i].amount = y[draws[i].row] % MOST_OUTPUTS, 1


cdef void read_numbers(
    Draw* draws, Py_ssize_t count, const double[:] y, const double[:] weights
) noexcept:
    """Weighted residuals, since a rate on a tiny exposure says little."""
    cdef Py_ssize_t i
    cdef double total = 0, weight = 0
    for i in range(count):
        draws[i].output, draws[i].amount = 0, 1 if weights is None else weights[draws[i].row]
        total, weight = total + draws[i].amount * y[draws[i].row], weight + draws[i].amount
    for i in range(count):
        draws[i].amount *= y[draws[i].row] - total / weight


cdef void sum_bins(
    const Columns* columns, Py_ssize_t j, const Draw* draws, Py_ssize_t count, Py_ssize_t width,
    double* bins,
) noexcept:
    """Each bin gets its rows, its sum of squares, and the sum of each output."""
    cdef const Column* column = &columns.items[j]
    cdef Py_ssize_t i, row, code, slot = column.slot
    cdef double* own
    memset(bins, 0, column.n_bins * (width + 2) * sizeof(double))
    for i in range(count):
        row = draws[i].row
        if column.layout == NARROW:
            code = columns.narrow[row * columns.n_narrow + slot]
        else:
            code = columns.wide[slot * columns.n_rows + row]
        own = bins + code * (width + 2)
        own[0] += 1
        own[1] += draws[i].amount * draws[i].amount
        own[2 + draws[i].output] += draws[i].amount


cdef tuple test_of_code(const Column* column, const double* bins, Py_ssize_t width, double rigour):
    """That test, if the values are like codes; else None. Bin 0 is for missing values."""
    cdef double totals[MOST_OUTPUTS]
    cdef double rows = 0, row_pairs = 0, squares = 0, between = 0, steps = 0, step_weight = 0, pair
    cdef const double* own
    cdef const double* last = NULL
    cdef Py_ssize_t i, k, count = 0
    memset(totals, 0, sizeof(totals))
    for i in range(1, column.n_bins):
        own = bins + i * (width + 2)
        if not own[0]:
            continue
        count, rows, row_pairs = count + 1, rows + own[0], row_pairs + own[0] * own[0]
        pair = own[0] * last[0] / (own[0] + last[0]) if last else 0
        for k in range(2, width + 2):
            totals[k - 2] += own[k]
            between += own[k] * own[k] / own[0]
            steps += pair * (own[k] / own[0] - last[k] / last[0]) ** 2 if last else 0
        squares, step_weight, last = squares + own[1], step_weight + pair, own
    if rows <= count or rows * rows < FEWEST_VALUES * row_pairs:
        return None
    cdef double noise = max(squares - between, 0) / (rows - count), of_mean = 0
    for k in range(width):
        of_mean += totals[k] * totals[k] / rows
    # Both variances are less what the noise within the values adds to them.
    cdef double variance = (between - of_mean - (count - 1) * noise) / (rows - row_pairs / rows)
    cdef double of_neighbours = (steps - (count - 1) * noise) / (2 * step_weight)
    cdef double span = column.values[column.n_bins - 1] - column.values[1] + 1
    cdef double evenness = max((column.n_bins - 1) / span, rows * rows / row_pairs / count)
    if not variance > rigour * LEAST_SHARE * (squares - of_mean) / rows:
        return None
    if of_neighbours < rigour * LEAST_RATIO * variance or evenness < LEAST_EVENNESS:
        return None
    # Successive steps share a value, so they have only two thirds of the degrees of freedom.
    return steps / (count - 1) / noise, (count - 1) / 1.5, rows - count
