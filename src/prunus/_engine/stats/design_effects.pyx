"""The design effect of each node's mean: its variance by its totals over units, over that by rows.

A unit is a group, a day or a set of copies. A node of few units cannot tell how alike their rows
are, so it leans on its parent's intraclass correlation: wholly for one unit, by a quarter for two.
"""

import numpy as np

from libc.stdint cimport int64_t

from prunus._engine.core.memory cimport Arena


cdef struct Row:
    double value, weight
    int64_t unit


cdef struct Unit:
    double total, weight


cdef struct Sums:  # with weights as shares of the node's, and residuals from its mean
    double by_rows, by_units  # of the squared weighted residuals, and of their squared totals
    double row_shares, unit_shares  # of the squared weights, likewise


def design_effects(
    nodes, const int64_t[::1] leaves, const int64_t[::1] units, const double[::1] values,
    const double[::1] weights, bint counted, const int64_t[::1] classes,
):
    """Each node's design effect, and the effective number of its units.

    With `classes`, a node's mean is the share of the `values` that equal its own class.
    """
    cdef const int64_t[::1] parent = nodes.parent, end = nodes.end
    cdef Py_ssize_t count = len(parent), node, i
    sizes = np.bincount(leaves, minlength=count)
    cdef int64_t[::1] starts = np.append(0, sizes.cumsum()), places = np.array(starts)
    cdef Arena arena = Arena()
    cdef Row* rows = <Row*>arena.take(len(leaves), sizeof(Row))
    cdef Unit* totals = <Unit*>arena.take_zeroed(np.max(units) + 1, sizeof(Unit))
    results = np.ones((3, count))
    cdef double[::1] effect = results[0], n_units = results[1], correlation = results[2]
    cdef double size, own, above
    cdef Sums sums
    with nogil:
        for i in range(leaves.shape[0]):  # in this order, each node's rows are one range
            rows[places[leaves[i]]] = Row(values[i], 1 if weights is None else weights[i], units[i])
            places[leaves[i]] += 1
        for node in range(count):
            above = correlation[node] = correlation[parent[node]] if node else 1
            if starts[node] == starts[end[node]]:
                continue
            sums = sum_node(
                rows + starts[node], starts[end[node]] - starts[node], totals, counted,
                -1 if classes is None else classes[node],
            )
            size, n_units[node] = sums.unit_shares / sums.row_shares, 1 / sums.unit_shares
            if sums.by_rows > 0 and min(size, n_units[node]) > 1 + 1e-9:
                # A unit pulls the mean its own way, which hides some of its residual.
                own = sums.by_units / sums.by_rows * (1 - sums.row_shares) / (1 - sums.unit_shares)
                own = min(max((own - 1) / (size - 1), 0.0), 1.0)
                correlation[node] = own + (above - own) * sums.unit_shares ** 2 if node else own
            effect[node] = 1 + max(size - 1, 0.0) * correlation[node]
    return results[0], results[1]


cdef Sums sum_node(
    const Row* rows, Py_ssize_t count, Unit* totals, bint counted, int64_t label
) noexcept nogil:
    """`totals` are left as zeros."""
    cdef double weight = 0, shift = 0, first = value_of(rows[0], label), w, case, residual
    cdef Sums sums = Sums(0, 0, 0, 0)
    cdef Row row
    for row in rows[:count]:
        weight, shift = weight + row.weight, shift + row.weight * (value_of(row, label) - first)
    shift, weight = shift / weight, 1 / weight
    for row in rows[:count]:
        w, residual = row.weight * weight, value_of(row, label) - first - shift
        case = weight if counted else w
        sums.by_rows += w * case * residual * residual
        sums.row_shares += w * case
        totals[row.unit].total += w * residual
        totals[row.unit].weight += w
    for row in rows[:count]:
        sums.by_units += totals[row.unit].total ** 2
        sums.unit_shares += totals[row.unit].weight ** 2
        totals[row.unit] = Unit(0, 0)
    return sums


cdef inline double value_of(Row row, int64_t label) noexcept nogil:
    return row.value if label < 0 else row.value == label
