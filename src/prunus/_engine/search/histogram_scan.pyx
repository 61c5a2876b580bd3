"""The best split of a histogram: a cut between its bins, or a grouping of its levels."""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

from prunus._engine.core.ordering cimport sort_spread
from prunus._engine.core.scoring cimport (
    Sums, accept, add_bin, admissible, beats, bin_width, clear, clear_bin, direction_of, gain,
    leaves_enough, many, refresh, store_bin, target,
)
from prunus._engine.core.structs cimport (
    CATEGORY, FEW_LEVELS, THIN_LEVEL, Column, Node, Split, forget_levels, no_floor,
)
from prunus._engine.search.bounds cimport cut_ceiling, is_gain_cheap, position_of
from prunus._engine.search.scratch cimport Scratch, spare_bin
from prunus._engine.stats.levels cimport test_all_levels
from prunus._engine.stats.multiplicity cimport allow_for_splits, log_extreme_trials
from prunus._engine.stats.significance cimport likelihood_ratio

cdef enum:
    POWER_ITERATIONS = 5
    MOST_EXTREMES = 16  # levels; more than that show in the test of all the levels


cdef struct Scan:
    const Node* node
    int64_t* bins
    Py_ssize_t width
    Scratch* scratch
    Split* split
    bint blocked  # a better grouping was not admissible


cdef bint scan_histogram(
    target* t,
    const Node* node,
    const Column* column,
    int64_t* histogram,
    int n_occupied,
    Scratch* scratch,
    Split* split,
) noexcept nogil:
    """Put the best split that exceeds `split.floor` into `split`; return whether there is one.

    `scratch.occupied` lists the bins that hold rows.
    """
    cdef Scan scan = Scan(node, histogram, bin_width(t, node), scratch, split, False)
    split.choices = 0
    if n_occupied < 2:
        return False
    split.has_missing = scratch.occupied[0] == 0
    if column.is_cyclic:
        return cut_circle(t, &scan, n_occupied, column.n_bins - 2)
    if column.meaning == CATEGORY:
        return group_levels(t, &scan, n_occupied, column.n_bins - 1)
    return cut_bins(t, &scan, scratch.occupied, n_occupied)


cdef inline int64_t* bin_at(const Scan* scan, uint32_t index) noexcept nogil:
    return scan.bins + index * scan.width


cdef inline bint consider(target* t, Scan* scan, Sums* left, int direction) noexcept nogil:
    refresh(t, scan.node, left)
    if not beats(t, scan.node, left, scan.split.floor):
        return False
    if not admissible(scan.node, left, direction):
        scan.blocked = True
        return False
    accept(t, scan.node, left[0], scan.split)
    return True


cdef inline int best_prefix(
    target* t, Scan* scan, const uint32_t* order, int count, int fewest
) noexcept nogil:
    """How many bins, and at least `fewest`, are best sent left; 0 if no cut beats the floor."""
    cdef const Node* node = scan.node
    cdef double* ceilings = scan.scratch.ceilings
    cdef double top = no_floor(), top_allowed = 0
    cdef int i, best = 0, choices = 0, added = 0
    cdef bint allowed, cheap = is_gain_cheap(t, node)
    cdef Sums left
    # No branch depends on which cut is the best so far, since the processor cannot foresee that.
    start_prefix(t, scan, &left, order, fewest - 1)
    for i in range(fewest, count):
        add_bin(t, node, &left, bin_at(scan, order[i - 1]), 1)
        if cheap:
            refresh(t, node, &left)
        ceilings[i], allowed = cut_ceiling(t, node, &left), leaves_enough(node, &left)
        top, top_allowed = max(top, ceilings[i]), max(top_allowed, ceilings[i] * allowed)
        choices += allowed
    scan.split.choices += choices
    if top < scan.split.floor:
        return 0
    if top_allowed > max(scan.split.floor, 0.0):
        raise_floor(t, scan, order, fewest, top_allowed)
    start_prefix(t, scan, &left, order, 0)
    for i in range(fewest, count):
        if ceilings[i] >= scan.split.floor:
            while added < i:
                add_bin(t, node, &left, bin_at(scan, order[added]), 1)
                added += 1
            # Missing values alone on the right have no place in the order.
            if consider(t, scan, &left, direction_of(node, scan.split.column) if order[i] else 0):
                best = i
    return best


cdef inline void start_prefix(
    target* t, Scan* scan, Sums* left, const uint32_t* order, int count
) noexcept nogil:
    cdef int i
    clear(t, scan.node, left, spare_bin(scan.node, scan.scratch, 0))
    for i in range(count):
        add_bin(t, scan.node, left, bin_at(scan, order[i]), 1)


cdef inline void raise_floor(
    target* t, Scan* scan, const uint32_t* order, int fewest, double top
) noexcept nogil:
    """To just under the gain of the cut of ceiling `top`, so that the first of equal cuts wins."""
    cdef const Node* node = scan.node
    cdef Sums left
    if node.params.directions or node.params.power or not is_gain_cheap(t, node):
        start_prefix(t, scan, &left, order, position_of(top, scan.scratch.ceilings, fewest))
        refresh(t, node, &left)
        if not admissible(node, &left, direction_of(node, scan.split.column)):
            return
        top = gain(t, node, &left)
    scan.split.floor = max(scan.split.floor, top - 2 * node.scoring.tolerance)


cdef bint cut_bins(target* t, Scan* scan, uint32_t* occupied, int count) noexcept nogil:
    cdef Split* split = scan.split
    cdef uint32_t* order = occupied + split.has_missing
    occupied[count] = 0  # so the missing values come last in `order` and first in `occupied`
    cdef int best = best_prefix(t, scan, order, count, 1), with_missing = 0
    if split.has_missing and count > 2:
        with_missing = best_prefix(t, scan, occupied, count, 2)
    split.missing_left = with_missing > 0
    if with_missing:
        order, best = occupied, with_missing
    if best:
        split.position, split.next_bin = order[best - 1], order[best]
    return best > 0


cdef bint cut_circle(target* t, Scan* scan, int n_occupied, int n_levels) noexcept nogil:
    """Try every arc that leaves out the last level. Each other arc is the rest of one of those."""
    cdef Split* split = scan.split
    cdef const uint32_t* levels = scan.scratch.occupied + split.has_missing
    cdef uint32_t* order = scan.scratch.order
    cdef int count = n_occupied - split.has_missing, start = 0, stop = -1, first, size, i
    cdef bint with_missing = False
    for first in range(max(count - 1, 1)):
        size = best_prefix(t, scan, levels + first, count - first, 1)
        if size:
            start, stop, with_missing = first, first + size, False
        if split.has_missing:
            order[0] = 0
            memcpy(order + 1, levels + first, (count - first) * sizeof(uint32_t))
            size = best_prefix(t, scan, order, count - first + 1, 2 if first else 1)
            if size:
                start, stop, with_missing = first, first + size - 1, True
    split.choices = n_occupied
    if stop < 0:
        return False
    scan.scratch.member[0] = with_missing
    for i in range(count):
        scan.scratch.member[levels[i]] = start <= i < stop
    list_levels(t, scan, n_occupied, 0)
    fill_arc(split, scan.scratch.member, levels, count, n_levels)
    return True


cdef void fill_arc(
    Split* split, const uint8_t* member, const uint32_t* occupied, int count, int n_levels
) noexcept nogil:
    """List also the levels without rows that lie inside the listed arc."""
    if not split.n_listed:
        return
    cdef uint8_t listed = member[split.listed[0] + 1]
    cdef uint32_t before = occupied[count - 1], after
    cdef int level, passed = 0
    split.n_listed = 0
    for level in range(n_levels):
        after = occupied[passed if passed < count else 0]
        if after == <uint32_t>level + 1:
            before, passed = after, passed + 1
        if member[before] == listed and member[after] == listed:
            split.listed[split.n_listed] = level
            split.n_listed += 1


cdef bint group_levels(target* t, Scan* scan, int n_occupied, uint32_t pool) noexcept nogil:
    """For two classes and for numbers the best grouping is a prefix in order of rate."""
    cdef const Node* node = scan.node
    cdef uint32_t* order = scan.scratch.order
    cdef uint8_t* member = scan.scratch.member
    cdef int count = pool_thin_levels(t, scan, n_occupied, pool), best = 0, i
    cdef bint pooled = order[count - 1] == pool, found
    cdef bint exact_order = not many(t) or node.n_present == 2
    if count > 2 and (exact_order or count > FEW_LEVELS):
        order_levels(t, scan, count)
    if exact_order or count > FEW_LEVELS:
        best = best_prefix(t, scan, order, count, 1)
    found = best > 0
    if found:
        for i in range(count):
            member[order[i]] = i < best
    if count <= FEW_LEVELS and (scan.blocked and count > 2 or not exact_order):
        found |= try_every_grouping(t, scan, count)
    scan.split.choices = count if count > 1 else 0
    if found and count > FEW_LEVELS and node.params.correction:
        test_all_levels(t, node, scan.bins, order, count, scan.split)
        try_extremes(t, scan, count)
    if found:
        list_levels(t, scan, n_occupied, pool if pooled else 0)
    clear_bin(t, node, bin_at(scan, pool))
    return found


cdef void try_extremes(target* t, Scan* scan, int count) noexcept nogil:
    """Prefer a few levels from one end of the order against the rest, if that is surer."""
    cdef const Node* node = scan.node
    cdef const uint32_t* order = scan.scratch.order
    cdef Split* split = scan.split
    cdef Split tested = split[0], few = split[0]
    tested.statistic = likelihood_ratio(node, &tested)
    allow_for_splits(node, &tested)
    # Candidates are ranked as if the statistic were in proportion to the gain.
    cdef double slope = tested.statistic / max(tested.gain, node.scoring.tolerance) / 2
    cdef double merit, best = -INFINITY
    cdef int end, size, best_end = 0, i
    cdef Sums sums
    forget_levels(&few)
    few.left = spare_bin(node, scan.scratch, 2)
    for end in range(2):
        clear(t, node, &sums, spare_bin(node, scan.scratch, 0))
        for size in range(1, min(<int>MOST_EXTREMES, count // 4) + 1):
            add_bin(t, node, &sums, bin_at(scan, order[count - size if end else size - 1]), 1)
            refresh(t, node, &sums)
            merit = slope * gain(t, node, &sums) - log_extreme_trials(count, size)
            if merit > best and admissible(node, &sums, 0):
                accept(t, node, sums, &few)
                best, best_end, few.n_extreme = merit, end, size
    if not few.n_extreme:
        return
    few.statistic = likelihood_ratio(node, &few)
    allow_for_splits(node, &few)
    if few.log_p >= min(tested.log_p, 0.0):
        return
    memcpy(split.left, few.left, scan.width * sizeof(int64_t))
    few.left = split.left
    split[0] = few
    for i in range(count):
        scan.scratch.member[order[count - 1 - i if best_end else i]] = i < few.n_extreme


cdef inline bint is_thin(target* t, Scan* scan, uint32_t index) noexcept nogil:
    cdef Sums sums
    clear(t, scan.node, &sums, spare_bin(scan.node, scan.scratch, 1))
    add_bin(t, scan.node, &sums, bin_at(scan, index), 1)
    return index > 0 and (
        sums.weight if scan.node.params.frequency else sums.rows
    ) < THIN_LEVEL * scan.node.params.copies * scan.node.limits.row_size


cdef int pool_thin_levels(target* t, Scan* scan, int n_occupied, uint32_t pool) noexcept nogil:
    """Fill `scratch.order` with the bins to group. No test can judge a level of a row or two."""
    cdef const Node* node = scan.node
    cdef Scratch* scratch = scan.scratch
    cdef bint pooling = node.params.correction and n_occupied > FEW_LEVELS
    cdef int i, count = 0
    cdef Sums thin
    clear(t, node, &thin, spare_bin(node, scratch, 0))
    for i in range(n_occupied):
        if pooling and is_thin(t, scan, scratch.occupied[i]):
            add_bin(t, node, &thin, bin_at(scan, scratch.occupied[i]), 1)
        else:
            scratch.order[count] = scratch.occupied[i]
            count += 1
    if thin.rows:
        store_bin(t, node, &thin, bin_at(scan, pool))
        scratch.order[count] = pool
        count += 1
    return count


cdef void order_levels(target* t, Scan* scan, int count) noexcept nogil:
    cdef const Node* node = scan.node
    cdef Scratch* scratch = scan.scratch
    cdef Sums level
    cdef int i
    if many(t):
        find_principal_axis(scan, count)
    for i in range(count):
        scratch.keyed[i].item = scratch.order[i]
        if many(t):
            scratch.keyed[i].key = project(node, bin_at(scan, scratch.order[i]), scratch.by_class)
        else:
            clear(t, node, &level, NULL)
            add_bin(t, node, &level, bin_at(scan, scratch.order[i]), 1)
            scratch.keyed[i].key = <double>level.sum / level.weight
    sort_spread(scratch.keyed, scratch.keyed + count, count, scratch.order)
    for i in range(count):
        scratch.order[i] = scratch.keyed[i].item


cdef inline double project(const Node* node, const int64_t* bin, const double* axis) noexcept nogil:
    """The class shares of a bin, along an axis."""
    cdef double weight = 0, along = 0
    cdef int i
    for i in range(node.n_present):
        weight += bin[node.present[i]]
        along += bin[node.present[i]] * axis[i]
    return along / weight


cdef void find_principal_axis(Scan* scan, int count) noexcept nogil:
    """Leave in `scratch.by_class` the direction in which the levels' class shares vary most."""
    cdef const Node* node = scan.node
    cdef double* axis = scan.scratch.by_class
    cdef double* image = axis + node.n_present
    cdef const int64_t* bin
    cdef double centre, along, length
    cdef int i, k, _round
    for k in range(node.n_present):
        axis[k] = k if node.n_present == 2 else sqrt(k + 1.0) * (1 if k % 2 else -1)
    if node.n_present == 2:
        return
    for _round in range(POWER_ITERATIONS):
        centre, length = project(node, node.total, axis), 0
        for k in range(node.n_present):
            image[k] = 0
        for i in range(count):
            bin = bin_at(scan, scan.scratch.order[i])
            along = project(node, bin, axis) - centre
            for k in range(node.n_present):
                image[k] += along * bin[node.present[k]]
        for k in range(node.n_present):
            length += image[k] * image[k]
        if length == 0:
            return
        for k in range(node.n_present):
            axis[k] = image[k] / sqrt(length)


cdef bint try_every_grouping(target* t, Scan* scan, int count) noexcept nogil:
    """In Gray-code order, so that each grouping differs from the last by one level."""
    cdef const Node* node = scan.node
    cdef const uint32_t* order = scan.scratch.order
    cdef unsigned int turn, group = 0, best = 0
    cdef int i
    cdef Sums left
    clear(t, node, &left, spare_bin(node, scan.scratch, 0))
    for turn in range(1, 1u << (count - 1)):
        i = 0
        while not (turn >> i) & 1:
            i += 1
        group ^= 1u << i
        add_bin(t, node, &left, bin_at(scan, order[i]), 1 if (group >> i) & 1 else -1)
        if consider(t, scan, &left, 0):
            best = group
    if not best:
        return False
    for i in range(count):
        scan.scratch.member[order[i]] = (best >> i) & 1
    return True


cdef void list_levels(target* t, Scan* scan, int n_occupied, uint32_t pool) noexcept nogil:
    """Turn `scratch.member` into the levels that go right.

    Unseen levels go left, so the left is the side with the pooled rare levels, or else the heavier.
    """
    cdef const Node* node = scan.node
    cdef Split* split = scan.split
    cdef const uint8_t* member = scan.scratch.member
    cdef bint left = member[pool] if pool else 2 * split.left_weight >= node.weight
    cdef uint32_t index
    cdef Sums sums
    cdef int i
    if not left:
        clear(t, node, &sums, spare_bin(node, scan.scratch, 0))
        add_bin(t, node, &sums, node.total, 1)
        add_bin(t, node, &sums, split.left, -1)
        store_bin(t, node, &sums, split.left)
        split.left_rows, split.left_weight = sums.rows, sums.weight
    split.missing_left = split.has_missing and member[0] == left
    split.n_listed = 0
    for i in range(split.has_missing, n_occupied):
        index = scan.scratch.occupied[i]
        if not (pool and is_thin(t, scan, index)) and member[index] != left:
            split.listed[split.n_listed] = index - 1
            split.n_listed += 1
    if not split.is_arc:
        list_left_levels(
            split, scan.scratch.occupied + split.has_missing, n_occupied - split.has_missing
        )


cdef void list_left_levels(Split* split, const uint32_t* occupied, int count) noexcept nogil:
    """Add the other levels that have rows, unless no rule would be the shorter for naming them."""
    cdef int i, passed = 0
    split.n_left_levels = count - split.n_listed
    if split.n_left_levels > max(split.n_listed, <int>FEW_LEVELS):
        split.n_left_levels = 0
        return
    for i in range(count):
        if passed < split.n_listed and <uint32_t>split.listed[passed] + 1 == occupied[i]:
            passed += 1
        else:
            split.listed[split.n_listed + i - passed] = occupied[i] - 1
