"""The design effect of rows that come in clusters: how many are worth one independent row.

It is the sum of each cluster's squared total of residuals, over the sum of the rows' own squares.
Residuals are from a node's own mean, so they leave out what the splits above it explain.
A row's cluster is -1 if it is alone.
"""

import numpy as np

from libc.math cimport rint, sqrt
from libc.stdint cimport int32_t, int64_t, uint16_t, uint64_t
from libc.stdlib cimport free

from prunus._engine.core.memory cimport Arena, allocate
from prunus._engine.core.structs cimport Node, Rows, Split
from prunus._engine.stats.tails cimport log_chi2_tail

# In a small node the split to be tested makes much of the excess, so only what is significant at
# the safeguards' level counts.
cdef double CHANCE_DEVIATIONS = 2.75


cdef struct Residuals:
    Rows rows
    Py_ssize_t count
    int n_classes
    const int64_t* totals  # of each class, in any unit
    double mean, to_residual  # of a number, or of the label of two classes
    double to_share  # turns a weight into a share of them all
    bint frequency
    const double* scores  # if not NULL, the residual of each class


cdef struct Member:  # a row that is not alone
    int32_t cluster, label
    double weight, residual, square


cdef struct Cell:  # a cluster; or, with many classes, also one class in a cluster
    uint64_t key  # 0 if free
    double total, weight, squares


cdef struct Table:
    Cell* cells
    Py_ssize_t size
    int bits
    bint is_direct  # every key is a place


cdef struct Sums:
    double squares, linked_squares  # of the residuals of all rows, and of those not alone
    double products, square_products  # over the pairs of rows that share a cluster
    double weight_squares  # of the clusters' shares
    Py_ssize_t n_clusters  # counting each row that is alone


cdef int weigh_clusters(Node* node) except -1 nogil:
    """Fill in the node's design effect for each way in which its rows are clustered."""
    cdef Residuals residuals = Residuals(
        node.rows, node.count, node.params.n_classes, node.total, node.stats.mean,
        1 / node.scale.reach, node.scale.weight / node.weight, node.params.frequency, NULL,
    )
    cdef Sums sums
    cdef int i
    if node.params.n_classes == 2:
        residuals.mean, residuals.to_residual = <double>node.total[1] / node.weight, 1
    for i in range(node.params.n_clusterings):
        sum_clusters(&residuals, node.params.clusters[i], node.params.n_clusters[i], &sums)
        node.stats.design_effects[i] = effect_of(&sums, CHANCE_DEVIATIONS)
    return 0


cdef int weigh_contrast(Node* node, const Split* split) except -1 nogil:
    """Raise the design effects of many classes to those of what differs between a split's sides.

    Some classes may be far more clustered than the rest, and the search favours those.
    """
    cdef double* scores = <double*>allocate(node.params.n_classes * sizeof(double), False)
    cdef Residuals residuals = Residuals(
        node.rows, node.count, 0, NULL, 0, 1, node.scale.weight / node.weight,
        node.params.frequency, scores,
    )
    cdef Sums sums
    cdef int i
    for i in node.present[:node.n_present]:
        scores[i] = <double>split.left[i] / node.total[i] - <double>split.left_weight / node.weight
    try:
        for i in range(node.params.n_clusterings):
            sum_clusters(&residuals, node.params.clusters[i], node.params.n_clusters[i], &sums)
            node.stats.design_effects[i] = max(
                node.stats.design_effects[i], effect_of(&sums, CHANCE_DEVIATIONS)
            )
    finally:
        free(scores)
    return 0


def measure_clusters(const int32_t[::1] clusters, Py_ssize_t n_clusters, target, bint frequency):
    """The design effect of all the rows, and the log p-value of its excess over 1.

    For independent rows, the clusters' squared totals add up to a chi-square of matching variance.
    """
    cdef Arena arena = Arena()
    cdef Residuals residuals
    values, weights = target.values, target.weights
    if len(clusters) != len(values):
        raise ValueError("The clusters must have one item for each row.")
    total = len(values) if weights is None else weights.sum()
    residuals.rows, residuals.scores = Rows(NULL, NULL, NULL, NULL, NULL, NULL), NULL
    residuals.count, residuals.n_classes = len(values), target.kind.n_classes
    residuals.to_share, residuals.to_residual, residuals.frequency = 1 / total, 1, frequency
    if weights is not None:
        residuals.rows.w = <double*>arena.hold(weights, np.float64)
    if residuals.n_classes:
        residuals.rows.label = <uint16_t*>arena.hold(values, np.uint16)
    else:
        residuals.rows.y = <double*>arena.hold(values, np.float64)
        residuals.to_residual = 1 / max(values.max() - values.min(), 1e-280)
    if residuals.n_classes > 2:
        totals = (target.class_weights() / total * 2.0**60).astype(np.int64)
        residuals.totals = <const int64_t*>arena.hold(totals, np.int64)
    else:
        residuals.mean = values.sum(dtype=float) / total if weights is None else (
            (weights / total) @ values
        )
    cdef Sums sums
    sum_clusters(&residuals, &clusters[0], n_clusters, &sums)
    cdef double effect = effect_of(&sums, 0)
    if not (sums.square_products > 0 and sums.products > 0):
        return effect, 0.0
    cdef double df = sums.linked_squares ** 2 / (2 * sums.square_products)
    return effect, log_chi2_tail(df * (1 + 2 * sums.products / sums.linked_squares), df)


cdef double effect_of(const Sums* sums, double deviations) noexcept nogil:
    """Less so many of the standard `deviations` that it has on independent rows."""
    if sums.n_clusters < 2 or not sums.squares > 0:
        return 1
    cdef double effect = 1 + 2 * sums.products / sums.squares
    # A cluster that holds much of the weight pulls the mean its own way, and hides its residual.
    effect *= (1 - 1.0 / sums.n_clusters) / max(1 - sums.weight_squares, 1e-9)
    effect -= deviations * 2 * sqrt(sums.square_products) / sums.squares
    # Exact copies put counts right on thresholds, where the order of a sum must not tip them.
    return max(rint(effect * 1e7) / 1e7, 1.0)


cdef int sum_clusters(
    const Residuals* given, const int32_t* clusters, Py_ssize_t n_clusters, Sums* result
) except -1 nogil:
    """The rows that are not alone are listed first, so that no branch has to guess."""
    cdef Residuals of = given[0]
    cdef bint many = of.n_classes > 2
    cdef Table table = plan_table(of.count, n_clusters, of.n_classes if many else 0)
    table.cells = <Cell*>allocate(table.size * sizeof(Cell), True)
    cdef Sums sums = Sums(0, 0, 0, 0, 0, of.count)
    cdef double w = of.to_share, r, square, to_rate = 0, purity = 0
    cdef Py_ssize_t i, start, count, cluster
    cdef Member members[256]
    for i in range(of.n_classes if many else 0):
        to_rate, purity = to_rate + of.totals[i], purity + <double>of.totals[i] * of.totals[i]
    if many:
        to_rate = 1 / to_rate
        purity *= to_rate * to_rate
    for start in range(0, of.count, 256):
        count = 0
        for i in range(start, min(start + 256, of.count)):
            if of.rows.w:
                w = of.rows.w[i] * of.to_share
            if many:  # a residual is a vector: the row's class, less the shares of all classes
                r = of.totals[of.rows.label[i]] * to_rate
                square = 1 - 2 * r + purity
                members[count].label = of.rows.label[i]
            else:
                r = ((of.rows.y[i] if of.rows.y else of.rows.label[i]) - of.mean) * of.to_residual
                r = of.scores[of.rows.label[i]] if of.scores else r
                square = r * r
            square *= w * w
            sums.squares, sums.weight_squares = sums.squares + square, sums.weight_squares + w * w
            if of.frequency:  # each of the row's cases has its own square, and they make pairs
                sums.squares -= square - square * of.to_share / w
                sums.products += (square - square * of.to_share / w) / 2
            cluster = members[count].cluster = clusters[of.rows.index[i] if of.rows.index else i]
            members[count].weight, members[count].residual, members[count].square = w, r, square
            count += cluster >= 0
        sums = add_members(sums, table, members, count, n_clusters if many else 0, purity)
    free(table.cells)
    result[0] = sums
    return 0


cdef inline Sums add_members(
    Sums sums, Table table, const Member* members, Py_ssize_t count, Py_ssize_t class_step,
    double purity,
) noexcept nogil:
    """With many classes, the keys of a cluster's classes lie a `class_step` apart."""
    cdef double w, r
    cdef Cell* cell
    cdef Cell* same_class
    cdef Member row
    for row in members[:count]:
        w, r, cell = row.weight, row.residual, cell_of(&table, row.cluster + 1)
        sums.n_clusters -= cell.key > 0
        cell.key = row.cluster + 1
        if class_step:
            same_class = cell_of(&table, cell.key + (row.label + 1) * class_step)
            same_class.key = cell.key + (row.label + 1) * class_step
            sums.products += w * (same_class.weight - cell.total + cell.weight * (purity - r))
            same_class.weight += w
        else:
            sums.products += w * r * cell.total
        sums.weight_squares += 2 * w * cell.weight
        sums.linked_squares += row.square
        sums.square_products += row.square * cell.squares
        cell.total, cell.weight = cell.total + w * r, cell.weight + w
        cell.squares += row.square
    return sums


cdef Table plan_table(Py_ssize_t n_rows, Py_ssize_t n_clusters, int n_classes) noexcept nogil:
    cdef Py_ssize_t n_keys = 1 + n_clusters * (1 + n_classes)
    cdef Py_ssize_t room = n_rows * (3 if n_classes else 2)
    cdef Table table = Table(NULL, 2, 1, n_keys <= room)
    while table.size < room:
        table.size, table.bits = 2 * table.size, table.bits + 1
    table.size = n_keys if table.is_direct else table.size
    return table


cdef inline Cell* cell_of(const Table* table, uint64_t key) noexcept nogil:
    if table.is_direct:
        return table.cells + key
    cdef uint64_t place = key * 0x9E3779B97F4A7C15ULL >> (64 - table.bits)
    while (table.cells[place].key != 0) & (table.cells[place].key != key):
        place = (place + 1) & (table.size - 1)
    return table.cells + place
