"""The best cut of a sorted column.

A node's entries form one run, or two either side of the most frequent value, and then come the
missing values. Long runs are summed in blocks, and only blocks that could hold a better cut are
swept row by row. The most promising cut is tried first, only to raise the floor, so that few of
the others need a closer look.
"""

from libc.math cimport NAN, fabs
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.stdlib cimport llabs

from prunus._engine.core.gather cimport entry_value, read_entries
from prunus._engine.core.hints cimport AHEAD, CACHED_ROWS, LINE, STREAM_AHEAD, prefetch
from prunus._engine.core.scoring cimport (
    Sums, Two, accept, add_bin, add_entry, admissible, balance, bin_width, clear, clear_bin,
    direction_of, excess, gain, is_in_order, many, passes_quadratic, prefetch_entry, refresh, step,
    store_bin, target, two,
)
from prunus._engine.core.structs cimport Column, Node, Rows, Span, Split, no_floor
from prunus._engine.search.bounds cimport (
    cut_ceiling, is_gain_cheap, is_within_reach, may_be_in_order, may_lie_between, passes_screen,
    position_of, set_screens,
)
from prunus._engine.search.scratch cimport MIN_BLOCK, Scratch, block_rows, spare_bin


cdef enum:
    FEW_BLOCKS = 3  # not worth sifting twice


cdef struct Run:
    const Node* node
    const Column* column
    Scratch* scratch
    Split* split
    const uint32_t* entries
    Py_ssize_t count
    Py_ssize_t offset  # entries in the run before it
    bint follows_frequent
    const int64_t* missing  # the missing values' bin while they are tried on the left
    Py_ssize_t block
    Py_ssize_t first, last  # the cuts that leave enough rows; cut i follows i entries
    bint checks_ties
    int direction  # of a monotone column
    bint found, found_inside  # the second: between two entries of one run


cdef bint scan_sorted(
    target* t, const Node* node, const Column* column, Scratch* scratch, Split* split
) noexcept nogil:
    """Put the best cut that exceeds `split.floor` into `split`; return whether there is one."""
    cdef double floor = split.floor
    cdef Run run
    run.node, run.column, run.scratch, run.split = node, column, scratch, split
    # In a large node a block moves the gain so little that longer ones bound it as well.
    run.block = block_rows(node.params.width) << ((node.count > 16384) + (node.count > 131072))
    # Looking values up is slow, so where ties are rare only the winning cut is checked.
    run.checks_ties = column.tie_share > 0.1
    scan_runs(t, &run)
    if run.found_inside and column.tie_share and not run.checks_ties:
        run.entries = node.spans[column.slot].entries
        if is_constant(&run, split.position - 1, split.position):
            run.checks_ties, split.floor = True, floor
            scan_runs(t, &run)
    return run.found


cdef void scan_runs(target* t, Run* run) noexcept nogil:
    cdef const Node* node = run.node
    cdef Scratch* scratch = run.scratch
    cdef Span span = node.spans[run.column.slot]
    cdef Py_ssize_t listed = span.below + span.above
    cdef bint has_frequent = listed + span.missing < node.count
    cdef int64_t* missing = spare_bin(node, scratch, 2)
    cdef Sums sums
    cdef int side
    run.found = run.found_inside = False
    run.direction = direction_of(node, run.split.column)
    if span.missing:
        clear(t, node, &sums, spare_bin(node, scratch, 0))
        add_entries(t, &node.rows, &sums, span.entries + listed, span.missing)
        store_bin(t, node, &sums, missing)
    for side in range(2 if span.missing else 1):
        run.missing = missing if side else NULL
        run.entries, run.offset, run.follows_frequent = span.entries, 0, False
        run.count = span.below if has_frequent else listed
        clear_bin(t, node, scratch.prefix)
        if run.count:
            scan_run(t, run, has_frequent or side == 0)
        if has_frequent:
            run.entries, run.count = span.entries + span.below, span.above
            run.offset, run.follows_frequent = span.below, True
            start_after_frequent(t, run, span.missing)
            scan_run(t, run, True)


cdef inline void add_entries(
    target* t, const Rows* rows, Sums* sums, const uint32_t* entries, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint32_t ones = 0
    if target is Two:  # the same sums, in a form that the compiler can vectorise
        for i in range(count):
            ones += entries[i] & 2
        sums.rows += count
        sums.weight += count
        sums.sum += ones // 2
    else:
        for i in range(count):
            add_entry(t, rows, sums, entries[i])


cdef void start_after_frequent(target* t, Run* run, Py_ssize_t n_missing) noexcept nogil:
    """Sum the rows up to the most frequent value. It has no entries, so subtract those after it."""
    cdef const Node* node = run.node
    cdef Sums sums
    clear(t, node, &sums, spare_bin(node, run.scratch, 0))
    add_entries(t, &node.rows, &sums, run.entries, run.count + n_missing)
    store_bin(t, node, &sums, run.scratch.prefix)
    clear(t, node, &sums, sums.classes)
    add_bin(t, node, &sums, node.total, 1)
    add_bin(t, node, &sums, run.scratch.prefix, -1)
    store_bin(t, node, &sums, run.scratch.prefix)


cdef inline void scan_run(target* t, Run* run, bint needs_blocks) noexcept nogil:
    """`scratch.prefix[0]` holds the rows before the run."""
    cdef Sums sums
    load(t, run, 0, &sums, 0)
    run.first = run.node.limits.min_rows - sums.rows
    run.last = min(run.count, run.node.count - run.node.limits.min_rows - sums.rows)
    if run.follows_frequent and run.first <= 0 <= run.last:
        offer(t, run, &sums, 0, False)
    if run.column.tie_share == 1:  # as in a one-hot column: the only other cut is at the end
        if max(run.first, 1) <= run.count <= run.last:
            load(t, run, 0, &sums, 0)
            add_entries(t, &run.node.rows, &sums, run.entries, run.count)
            offer(t, run, &sums, run.count, False)
        return
    if run.count < 4 * block_rows(run.node.params.width):
        sweep(t, run, 0, run.count, 0)
        return
    if needs_blocks:
        sum_blocks(t, run)
    cdef Py_ssize_t count = list_blocks(t, run)
    if count:
        bisect(t, run, run.scratch.blocks, count)


cdef inline void load(target* t, Run* run, Py_ssize_t block, Sums* sums, int spare) noexcept nogil:
    cdef const Node* node = run.node
    clear(t, node, sums, spare_bin(node, run.scratch, spare))
    add_bin(t, node, sums, run.scratch.prefix + block * bin_width(t, node), 1)
    if run.missing:
        add_bin(t, node, sums, run.missing, 1)


cdef void sum_blocks(target* t, Run* run) noexcept nogil:
    cdef const Node* node = run.node
    cdef Rows rows = node.rows
    cdef const uint32_t* entries = run.entries
    cdef Py_ssize_t block = 0, start = 0, count, i
    cdef double spread = 0, block_spread
    # No amount of a deviance is negative, so a row's excess is at most its amount plus the expected
    # one. That needs only the sums, and is close if most rows lie far from the mean.
    cdef bint mostly_small = node.params.power > 0 and node.stats.variance > node.stats.mean ** 2
    # On the node's own scale the rate is all but 0, so the amounts are nearly their own excesses.
    cdef bint is_centred = node.rescaled and not node.params.power
    cdef int64_t before
    cdef Sums sums
    clear(t, node, &sums, spare_bin(node, run.scratch, 0))
    add_bin(t, node, &sums, run.scratch.prefix, 1)
    run.scratch.spread[0] = 0
    while start < run.count:
        count, block_spread = min(run.block, run.count - start), 0
        if node.count > CACHED_ROWS and start + STREAM_AHEAD + count < run.count:
            for i in range(count // LINE):
                prefetch(entries + start + STREAM_AHEAD + i * LINE)
        if target is not Two and node.count > CACHED_ROWS:
            for i in range(start + AHEAD, min(start + AHEAD + count, run.count)):
                prefetch_entry(t, &rows, entries[i])
        if two(t) or many(t):
            add_block(t, &rows, &sums, entries + start, count)
        elif mostly_small:
            block_spread = -(sums.sum + node.scoring.rate * sums.weight)
            add_block(t, &rows, &sums, entries + start, count)
            block_spread += sums.sum + node.scoring.rate * sums.weight
        elif is_centred:
            before = sums.weight
            block_spread = add_centred(t, &rows, &sums, entries + start, count)
            block_spread += fabs(node.scoring.rate) * (sums.weight - before)
        else:
            for i in range(count // 2):  # in pairs, since each addition waits for the last
                block_spread += add_sized(t, node, &sums, entries[start + 2 * i]) + add_sized(
                    t, node, &sums, entries[start + 2 * i + 1]
                )
            if count % 2:
                block_spread += add_sized(t, node, &sums, entries[start + count - 1])
        start, block, spread = start + count, block + 1, spread + block_spread
        store_bin(t, node, &sums, run.scratch.prefix + block * bin_width(t, node))
        run.scratch.spread[block] = spread


cdef inline void add_block(
    target* t, const Rows* rows, Sums* sums, const uint32_t* entries, Py_ssize_t count
) noexcept nogil:
    """As `add_entries`, but in the steps that compile to the quickest loops."""
    cdef Py_ssize_t done = 0
    while target is Two and done + MIN_BLOCK <= count:
        add_entries(t, rows, sums, entries + done, MIN_BLOCK)
        done += MIN_BLOCK
    while done + 2 <= count:
        add_entry(t, rows, sums, entries[done])
        add_entry(t, rows, sums, entries[done + 1])
        done += 2
    add_entries(t, rows, sums, entries + done, count - done)


cdef inline int64_t add_centred(
    target* t, const Rows* rows, Sums* sums, const uint32_t* entries, Py_ssize_t count
) noexcept nogil:
    """Add rows of a numeric target, and return the sum of their absolute amounts."""
    cdef int64_t sizes = 0
    cdef Py_ssize_t i
    for i in range(count):
        add_entry(t, rows, sums, entries[i])
        sizes += llabs(rows.amount[entries[i] >> 2])
    return sizes


cdef inline double add_sized(
    target* t, const Node* node, Sums* sums, uint32_t entry
) noexcept nogil:
    """Add a row of a numeric target, and return its absolute excess."""
    cdef int64_t weight = add_entry(t, &node.rows, sums, entry)
    return fabs(excess(node, node.rows.amount[entry >> 2], weight))


cdef Py_ssize_t list_blocks(target* t, Run* run) noexcept nogil:
    """Fill `scratch.blocks` with those that need a closer look, and return how many do.

    Most do not, and a loop without branches drops them sooner than bisecting would. The bounds of
    many classes cost too much for that.
    """
    cdef Py_ssize_t first = max(run.first - 1, 0) // run.block, block, count = 0
    cdef const double* spread = run.scratch.spread
    cdef double floor = run.split.floor
    cdef Sums start, end
    if run.first > run.last:
        return 0
    load(t, run, first, &end, 0)
    for block in range(first, (run.last + run.block - 1) // run.block):
        run.scratch.blocks[count] = block
        if not many(t):
            start = end
            load(t, run, block + 1, &end, 0)
        count += many(t) or is_within_reach(
            t, run.node, &start, &end, spread[block + 1] - spread[block], floor, False
        )
    if many(t) or count <= FEW_BLOCKS:
        return count
    raise_floor(t, run, most_promising_block(t, run, count))
    return sift_closely(t, run, count)


cdef inline Py_ssize_t sift_closely(target* t, Run* run, Py_ssize_t count) noexcept nogil:
    """Keep the listed blocks that are still within reach of the floor."""
    cdef const double* spread = run.scratch.spread
    cdef int32_t* blocks = run.scratch.blocks
    cdef Py_ssize_t i, block, kept = 0
    cdef Sums start, end
    for i in range(count):
        block = blocks[kept] = blocks[i]
        load(t, run, block, &start, 0)
        load(t, run, block + 1, &end, 1)
        kept += is_within_reach(
            t, run.node, &start, &end, spread[block + 1] - spread[block], run.split.floor, True
        )
    return kept


cdef inline Py_ssize_t most_promising_block(target* t, Run* run, Py_ssize_t count) noexcept nogil:
    """The listed block, after the first, whose start best parts the means."""
    cdef const int32_t* blocks = run.scratch.blocks
    cdef Py_ssize_t i, best = blocks[1]
    cdef double top = 0, score
    cdef Sums start
    for i in range(1, count):
        load(t, run, blocks[i], &start, 0)
        score = excess(run.node, start.sum, start.weight)
        score *= score / balance(run.node, start.weight)
        best = blocks[i] if score > top else best
        top = max(top, score)
    return best


cdef inline void raise_floor(target* t, Run* run, Py_ssize_t block) noexcept nogil:
    """Try the cut at a block's start, since a good one spares most of the blocks before it."""
    cdef Sums left
    load(t, run, block, &left, 1)
    if is_gain_cheap(t, run.node):
        refresh(t, run.node, &left)
    if (many(t) or passes_quadratic(run.node, &left, run.split.floor)) and (
        cut_ceiling(t, run.node, &left) > run.split.floor
    ):
        offer(t, run, &left, block * run.block, True)


cdef inline int direction_up_to(const Run* run, Py_ssize_t cut) noexcept nogil:
    """None for a cut that may part only the missing values, which have no place in the order."""
    return 0 if cut >= run.count and run.node.spans[run.column.slot].missing else run.direction


cdef void bisect(target* t, Run* run, const int32_t* blocks, Py_ssize_t count) noexcept nogil:
    """Search some rising blocks, from left to right."""
    cdef Py_ssize_t low = blocks[0], high = blocks[count - 1] + 1, half = count // 2
    cdef const double* spread = run.scratch.spread
    cdef Sums start, end
    load(t, run, low, &start, 0)
    load(t, run, high, &end, 1)
    if not may_lie_between(t, run.node, &start, &end, spread[high] - spread[low], run.split.floor):
        return
    cdef int direction = direction_up_to(run, high * run.block)
    if not many(t) and direction and not may_be_in_order(
        t, run.node, &start, &end, spread[high] - spread[low], direction, run.split.floor
    ):
        return
    if count == 1:
        sweep(t, run, low, high * run.block, run.node.weight - end.weight)
        return
    raise_floor(t, run, blocks[half])
    bisect(t, run, blocks, half)
    bisect(t, run, blocks + half, count - half)


cdef void sweep(
    target* t, Run* run, Py_ssize_t block, Py_ssize_t stop, int64_t least_right
) noexcept nogil:
    """Try each cut from the start of a block to `stop`. `least_right` is the weight after it."""
    cdef Py_ssize_t start = block * run.block, first = max(start, run.first - 1), i
    cdef Py_ssize_t last = min(stop, run.last), added = start
    cdef double* ceilings = run.scratch.ceilings
    cdef Sums left
    cdef bint may_all_tie = run.column.tie_share > 0.9 and stop < run.count
    if first >= last or (may_all_tie and is_constant(run, first, last)):
        return
    load(t, run, block, &left, 0)
    add_entries(t, &run.node.rows, &left, run.entries + start, first - start)
    cdef double top = list_ceilings(t, run, left, &first, last, least_right)
    if top >= run.split.floor and run.checks_ties:
        if first < last < run.count and is_constant(run, first, last):
            return
        top = drop_ties(run, first, last)
    if top < run.split.floor or top == no_floor():
        return
    load(t, run, block, &left, 0)
    i = first + position_of(top, ceilings, 0)
    add_entries(t, &run.node.rows, &left, run.entries + start, i + 1 - start)
    offer(t, run, &left, i + 1, True)
    load(t, run, block, &left, 0)
    for i in range(first, last):
        if ceilings[i - first] >= run.split.floor and ceilings[i - first] > no_floor():
            add_entries(t, &run.node.rows, &left, run.entries + added, i + 1 - added)
            added = i + 1
            offer(t, run, &left, i + 1, False)


cdef inline double list_ceilings(
    target* t, Run* run, Sums left, Py_ssize_t* first, Py_ssize_t last, int64_t least_right
) noexcept nogil:
    """Fill `scratch.ceilings` and return the highest. Hopeless cuts move `first` on instead.

    No branch depends on which cut is the best so far, since the processor cannot foresee that.
    """
    cdef const Node* node = run.node
    cdef const uint32_t* entries = run.entries
    cdef double* ceilings = run.scratch.ceilings
    cdef double top = no_floor()
    cdef double screens[2]
    cdef bint cheap = is_gain_cheap(t, node), constrained = not many(t) and run.direction
    cdef Py_ssize_t start = first[0], i
    cdef Sums next = left
    if not many(t):
        set_screens(t, node, run.split.floor, left.weight, least_right, screens)
        while start < last:
            add_entry(t, &node.rows, &next, entries[start])
            if passes_screen(node, &next, screens) and (
                not constrained or is_in_order(node, &next, direction_up_to(run, start + 1))
            ):
                break
            left, start = next, start + 1
    elif cheap:
        refresh(t, node, &left)
    for i in range(start, last):
        if cheap:
            step(t, node, &left, entries[i])
        else:
            add_entry(t, &node.rows, &left, entries[i])
        ceilings[i - start] = no_floor()
        if cheap or many(t) or passes_screen(node, &left, screens):
            ceilings[i - start] = cut_ceiling(t, node, &left)
        if constrained and not is_in_order(node, &left, direction_up_to(run, i + 1)):
            ceilings[i - start] = no_floor()
        top = max(top, ceilings[i - start])
    first[0] = start
    return top


cdef inline double drop_ties(Run* run, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    """Strike out the cuts between equal values, and return the highest ceiling that is left."""
    cdef double* ceilings = run.scratch.ceilings
    cdef double top = no_floor(), floor = run.split.floor
    cdef double values[MIN_BLOCK + 1]
    cdef double kept[2]
    cdef Py_ssize_t count, i
    while last > first and ceilings[last - 1 - first] < floor:
        last -= 1
    kept[0] = no_floor()
    while first < last:
        count = min(<Py_ssize_t>MIN_BLOCK, last - first)
        values[count] = NAN  # the cut after the run's last entry parts no tie
        read_entries(
            &run.column.source, run.node.rows.index, run.entries + first,
            min(count + 1, run.count - first), values,
        )
        for i in range(count):
            kept[1] = ceilings[i]
            ceilings[i] = kept[values[i] != values[i + 1]]
            top = max(top, ceilings[i])
        first, ceilings = first + count, ceilings + count
    return top


cdef inline double value_of(const Run* run, Py_ssize_t i) noexcept nogil:
    return entry_value(&run.column.source, run.node.rows.index, run.entries[i])


cdef inline bint is_constant(const Run* run, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    return value_of(run, first) == value_of(run, last)


cdef void offer(target* t, Run* run, Sums* left, Py_ssize_t cut, bint only_floor) noexcept nogil:
    """Take a cut if it beats the floor and falls between two different values."""
    cdef Split* split = run.split
    cdef int direction = run.direction
    if not run.missing and left.rows + run.node.spans[run.column.slot].missing == run.node.count:
        direction = 0  # missing values have no place in the order
    if not admissible(run.node, left, direction):
        return
    refresh(t, run.node, left)
    cdef double found = gain(t, run.node, left)
    if found <= split.floor:
        return
    if run.checks_ties and 0 < cut < run.count and is_constant(run, cut - 1, cut):
        return
    if only_floor:
        # The sweep will come back to it, so the first of equal cuts still wins.
        split.floor = max(split.floor, found - 2 * run.node.scoring.tolerance)
    else:
        accept(t, run.node, left[0], split)
        split.position, split.frequent_left = run.offset + cut, run.follows_frequent
        split.missing_left = run.missing != NULL
        run.found, run.found_inside = True, 0 < cut < run.count
