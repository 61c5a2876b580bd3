"""The search of one node: each column's best split, and the best of those."""

from cpython.ref cimport PyObject
from libc.math cimport fabs, log
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from prunus._engine.core.interrupts cimport check_interrupt
from prunus._engine.core.memory cimport Arena
from prunus._engine.core.scoring cimport bin_width, clear_bin, target
from prunus._engine.core.sides cimport mark_sides
from prunus._engine.core.spans cimport span_size
from prunus._engine.core.structs cimport (
    CATEGORY, NARROW, NONE, NOT_SIGNIFICANT, NO_SPLIT, SORTED, WIDE, Column, Columns,
    GrowthParams, Keyed, Node, Split, forget_levels, no_floor,
)
from prunus._engine.search.cut_counts cimport count_cuts
from prunus._engine.search.histogram cimport CHUNK, MARK_WORDS, build_histogram, list_occupied
from prunus._engine.search.histogram_scan cimport scan_histogram
from prunus._engine.search.scratch cimport MIN_BLOCK, SPARE_BINS, Scratch, block_rows
from prunus._engine.search.sorted_scan cimport scan_sorted
from prunus._engine.stats.multiplicity cimport (
    allow_for_splits, cuts_that_matter, degrees_of_freedom, log_column_trials, prior_of,
    spare_log_trials, statistic_to_rival,
)
from prunus._engine.stats.sandwich cimport Group, allow_for_groups
from prunus._engine.stats.significance cimport gain_to_match, likelihood_ratio, textbook_test
from prunus._engine.stats.tails cimport log_chi2_tail

include "../core/dispatch.pxi"

cdef Py_ssize_t CELLS_BETWEEN_CHECKS = 1 << 23
# The splits that pass the check on the groups at this level compete by their rows' p-values. The
# check alone would favour a slight step that all groups share over a large one that varies.
cdef double LOG_CHECK_LEVEL = log(0.01)


cdef struct Request:
    PyObject* searcher
    const Node* node
    int64_t* histogram  # of every narrow column, or NULL to build as the search goes
    Choice* choice  # NULL to do nothing but fill the histogram
    double* merits  # if not NULL, receives a figure that ranks each column


cdef struct Chunk:  # the slots of the narrow columns that were built last
    int start, end
    bint marked


cdef class Searcher:
    """Searches the columns `first` to `last`, with memory of its own."""

    cdef int count_work(self, Py_ssize_t cells) except -1 nogil:
        self.work += cells + 16
        if self.work > CELLS_BETWEEN_CHECKS:
            self.work = 0
            check_interrupt(self.columns)
        return 0

    cdef int fill_histogram(
        self, const Node* node, int64_t* histogram, int64_t* whole
    ) except -1 nogil:
        """Add the rows to an empty `histogram`, and take the same rows out of `whole`."""
        cdef Request request = Request(<PyObject*>self, node, histogram, NULL, NULL)
        cdef Py_ssize_t j, i, start, width = node.params.width
        cdef const Column* column
        dispatch(node.params, &request)
        if not whole:
            return 0
        for j in range(self.first, self.last):
            column = &self.columns.items[j]
            if column.layout == NARROW:
                start = self.columns.first_bin[column.slot] * width
                for i in range(start, start + column.n_bins * width):
                    whole[i] -= histogram[i]
        return 0

    cdef int search(
        self, const Node* node, int64_t* histogram, Choice* choice, double* merits
    ) except -1 nogil:
        cdef Request request = Request(<PyObject*>self, node, histogram, choice, merits)
        choice.split.column, choice.tested = -1, 0
        cdef Node even
        if node.params.groups:
            # A column's best cut may part off too few groups to pass, where one in its middle
            # third would. The correction for the search covers both.
            even = node[0]
            even.limits.min_rows = max(even.limits.min_rows, node.count // 3)
            request.node = &even
            dispatch(node.params, &request)
            request.node, choice.tested = node, 0
        return dispatch(node.params, &request)


cdef Searcher new_searcher(const Columns* columns, const GrowthParams* params, Py_ssize_t n_rows):
    """A searcher of all `columns`, which must outlive it, for nodes of up to `n_rows`."""
    cdef Searcher self = Searcher()
    self.columns, self.arena, self.last = columns, Arena(), columns.count
    cdef int width = params.width
    cdef Py_ssize_t n_blocks = n_rows // block_rows(width) + 2
    make_scratch(&self.scratch, self.arena, columns, width)
    self.scratch.prefix = <int64_t*>self.arena.take(n_blocks * width, sizeof(int64_t))
    # Recutting scans with narrower bins, whose blocks are shorter.
    self.scratch.spread = <double*>self.arena.take(n_rows // MIN_BLOCK + 2, sizeof(double))
    self.scratch.blocks = <int32_t*>self.arena.take(n_rows // MIN_BLOCK + 2, sizeof(int32_t))
    if params.groups:
        self.scratch.sides = <uint8_t*>self.arena.take(n_rows + columns.most_bins, 1)
        self.scratch.groups.sums = <Group*>self.arena.take_zeroed(params.n_groups, sizeof(Group))
        self.scratch.groups.scores = <double*>self.arena.take(width, sizeof(double))
    make_split(&self.trial, self.arena, columns, width)
    make_split(&self.choices[0].split, self.arena, columns, width)
    make_split(&self.choices[1].split, self.arena, columns, width)
    return self


cdef int make_scratch(Scratch* scratch, Arena arena, const Columns* columns, int width) except -1:
    cdef Py_ssize_t n_bins = columns.most_bins + 1
    cdef Py_ssize_t chunk_bins = min(<uint32_t>CHUNK * 256, columns.first_bin[columns.n_narrow])
    scratch.bins = <int64_t*>arena.take(SPARE_BINS * width, sizeof(int64_t))
    scratch.by_class = <double*>arena.take(2 * width, sizeof(double))
    scratch.histogram = <int64_t*>arena.take_zeroed((chunk_bins + n_bins) * width, sizeof(int64_t))
    scratch.wide_histogram = scratch.histogram + chunk_bins * width
    scratch.marks = <uint64_t*>arena.take_zeroed(
        CHUNK * MARK_WORDS + n_bins // 64 + 1, sizeof(uint64_t)
    )
    scratch.occupied = <uint32_t*>arena.take(2 * n_bins, sizeof(uint32_t))
    scratch.order = scratch.occupied + n_bins
    scratch.ceilings = <double*>arena.take(max(n_bins, 4 * block_rows(width)), sizeof(double))
    scratch.member = <uint8_t*>arena.take(n_bins, 1)
    scratch.keyed = <Keyed*>arena.take(2 * n_bins, sizeof(Keyed))
    return 0


cdef int make_split(Split* split, Arena arena, const Columns* columns, int width) except -1:
    split.left = <int64_t*>arena.take_zeroed(width + columns.most_bins, sizeof(int64_t))
    split.listed = <int32_t*>(split.left + width)
    return 0


cdef int run(target* t, const Request* request) except -1 nogil:
    cdef Chunk chunk = Chunk(0, 0, False)
    cdef Py_ssize_t j
    if request.choice:
        return search_columns(t, <Searcher>request.searcher, request)
    for j in range((<Searcher>request.searcher).first, (<Searcher>request.searcher).last):
        build_chunk(t, <Searcher>request.searcher, request, j, &chunk)
    return 0


cdef inline int search_columns(target* t, Searcher self, const Request* request) except -1 nogil:
    cdef const Node* node = request.node
    cdef const Columns* columns = self.columns
    cdef const Column* column
    cdef Choice* choice = request.choice
    cdef Py_ssize_t j, work
    cdef bint found, scratch_in_use = False
    cdef Chunk chunk = Chunk(
        0, 0, is_worth_marking(node, columns.n_narrow, columns.first_bin[columns.n_narrow])
    )
    for j in range(self.first, self.last):
        column = &columns.items[j]
        work = count_cells(node, column)
        if work == 0 and not request.merits:
            continue
        start_trial(request, column, j, &self.trial)
        if column.layout == SORTED:
            found = search_sorted(t, self, request, column)
        elif column.layout == NARROW:
            if not request.histogram:
                build_chunk(t, self, request, j, &chunk)
                scratch_in_use = column.slot + 1 < chunk.end
            found = search_narrow(t, self, request, column, &chunk)
        elif column.layout == WIDE:
            found = search_wide(t, self, request, column)
        else:
            found, self.trial.choices = False, 0
        if self.trial.choices > 0:
            choice.tested += prior_of(node, j)
        if found:
            weigh(self, request, column, &self.trial)
        if request.merits:
            request.merits[j] = merit(node, &choice.split, &self.trial, j) if found else -1e300
        elif is_perfect(node, &choice.split) and not scratch_in_use:
            break
        self.count_work(work)
    return 0


cdef inline bint is_worth_marking(
    const Node* node, Py_ssize_t n_columns, Py_ssize_t n_bins
) noexcept nogil:
    """Whether noting each row's bin costs less than reading the sums of every bin."""
    return 3 * node.count * n_columns < n_bins * max(node.n_present, 2)


cdef inline Py_ssize_t count_cells(const Node* node, const Column* column) noexcept nogil:
    """What the column's search reads. It is 0 if every row has the most frequent value."""
    if column.layout == SORTED:
        return span_size(&node.spans[column.slot])
    return column.n_bins if column.layout == NARROW else node.count


cdef inline bint must_beat_best(const Request* request) noexcept nogil:
    """Whether a split was found already, and only the winner is wanted."""
    return request.choice.split.column >= 0 and not request.merits


cdef inline bint has_rival(const Request* request) noexcept nogil:
    """Whether a column matters only if its statistic beats one already found."""
    cdef const GrowthParams* params = request.node.params
    return params.correction and not params.groups and must_beat_best(request)


cdef inline int build_chunk(
    target* t, Searcher self, const Request* request, Py_ssize_t j, Chunk* chunk
) except -1 nogil:
    """If column `j` is narrow and past the chunk, start a new chunk there and build it."""
    cdef const Columns* columns = self.columns
    cdef int slot = columns.items[j].slot, count = 0
    cdef int64_t* histogram = self.scratch.histogram
    if columns.items[j].layout != NARROW or slot < chunk.end:
        return 0
    while j < self.last and count < CHUNK:
        count += columns.items[j].layout == NARROW
        j += 1
    chunk.start, chunk.end = slot, slot + count
    if request.histogram:
        histogram = request.histogram + (
            <Py_ssize_t>columns.first_bin[slot] * bin_width(t, request.node)
        )
    build_histogram(
        t, request.node, columns.narrow + slot, columns.n_narrow, count, columns.first_bin + slot,
        histogram, self.scratch.marks if chunk.marked else NULL,
    )
    return self.count_work(request.node.count * count)


cdef inline bint search_sorted(
    target* t, Searcher self, const Request* request, const Column* column
) noexcept nogil:
    cdef const Node* node = request.node
    cdef Split* trial = &self.trial
    trial.has_missing, trial.choices = node.spans[column.slot].missing > 0, 1
    if node.params.correction or node.params.lookahead:  # nothing else reads the count
        trial.choices = count_cuts(node, column, 1)
    if trial.choices == 0:
        return False
    if has_rival(request):
        trial.floor = gain_to_rival(request, trial.column, trial.choices, trial.has_missing)
    return scan_sorted(t, node, column, &self.scratch, trial)


cdef inline bint search_narrow(
    target* t, Searcher self, const Request* request, const Column* column, const Chunk* chunk
) noexcept nogil:
    cdef const uint32_t* first_bin = self.columns.first_bin
    cdef Py_ssize_t width = bin_width(t, request.node)
    if request.histogram:
        return search_histogram(
            t, self, request, column, request.histogram + first_bin[column.slot] * width, NULL,
            False,
        )
    return search_histogram(
        t, self, request, column,
        self.scratch.histogram + (first_bin[column.slot] - first_bin[chunk.start]) * width,
        self.scratch.marks + (column.slot - chunk.start) * MARK_WORDS if chunk.marked else NULL,
        True,
    )


cdef bint search_wide(
    target* t, Searcher self, const Request* request, const Column* column
) noexcept nogil:
    cdef const Node* node = request.node
    cdef uint32_t first_bin = 0
    cdef uint64_t* marks = self.scratch.marks + CHUNK * MARK_WORDS
    if not is_worth_marking(node, 1, column.n_bins):
        marks = NULL
    build_histogram(
        t, node, self.columns.wide + column.slot * self.columns.n_rows, 1, 1, &first_bin,
        self.scratch.wide_histogram, marks,
    )
    return search_histogram(t, self, request, column, self.scratch.wide_histogram, marks, True)


cdef inline bint search_histogram(
    target* t, Searcher self, const Request* request, const Column* column, int64_t* histogram,
    uint64_t* marks, bint wipe,
) noexcept nogil:
    cdef const Node* node = request.node
    cdef uint32_t* occupied = self.scratch.occupied
    cdef int i, count = list_occupied(t, node, histogram, column.n_bins, marks, occupied)
    if count > 1 and has_rival(request):
        self.trial.floor = gain_to_rival(request, self.trial.column, 1, False)
    cdef bint found = scan_histogram(t, node, column, histogram, count, &self.scratch, &self.trial)
    if wipe:
        for i in range(count):
            clear_bin(t, node, histogram + <Py_ssize_t>occupied[i] * bin_width(t, node))
    return found


cdef inline double merit(
    const Node* node, const Split* best, const Split* trial, int column
) noexcept nogil:
    cdef const Split* split = best if best.column == column else trial
    return -split.rank if node.params.correction else split.gain


cdef inline bint is_perfect(const Node* node, const Split* split) noexcept nogil:
    return not node.params.correction and split.column >= 0 and split.floor >= node.scoring.impurity


cdef inline double gain_to_rival(
    const Request* request, int column, double cuts, bint has_missing
) noexcept nogil:
    return gain_to_match(
        request.node,
        statistic_to_rival(request.node, &request.choice.split, column, cuts, has_missing),
    )


cdef inline void start_trial(
    const Request* request, const Column* column, int j, Split* trial
) noexcept nogil:
    trial.column, trial.is_grouping, trial.n_listed = j, column.meaning == CATEGORY, 0
    trial.is_arc, trial.floor, trial.n_left_levels = column.is_cyclic, no_floor(), 0
    forget_levels(trial)
    if not request.node.params.correction and must_beat_best(request):
        trial.floor = request.choice.split.floor


cdef void weigh(
    Searcher self, const Request* request, const Column* column, Split* trial
) noexcept nogil:
    """Keep the better of a column's split and the best so far. They swap buffers."""
    cdef const Node* node = request.node
    cdef Split* best = &request.choice.split
    cdef double ratio, df
    if node.params.correction:
        trial.statistic = ratio = likelihood_ratio(node, trial)
        if has_rival(request) and not trial.is_grouping and trial.statistic < (
            1 - 1e-6  # more than counts as a tie
        ) * statistic_to_rival(node, best, trial.column, trial.choices, trial.has_missing):
            return
        if node.params.groups:  # for each column, or one that the groups share would always win
            if must_beat_best(request) and spare_log_trials(node, trial, best) < 0:
                return  # the check could only lower it
            mark_sides(self.columns, node, trial, self.scratch.sides)
            allow_for_groups(node, trial, self.scratch.sides, &self.scratch.groups)
        if column.n_ties:
            trial.choices = count_cuts(
                node, column, cuts_that_matter(node, trial, best if has_rival(request) else NULL)
            )
        allow_for_splits(node, trial)
        if node.params.groups and trial.log_p + log(self.columns.count) < LOG_CHECK_LEVEL:
            df = degrees_of_freedom(node)
            trial.rank += log_chi2_tail(ratio, df) - log_chi2_tail(trial.statistic, df)
    if is_better(node, trial, best):
        trial[0], best[0] = best[0], trial[0]


cdef bint is_better(const Node* node, const Split* a, const Split* b) noexcept nogil:
    """Whether `a` beats `b`, which comes from an earlier column and so wins a tie."""
    if a.column < 0 or b.column < 0:
        return a.column >= 0
    if node.params.correction and fabs(a.rank - b.rank) > 1e-9 * (1 + fabs(b.rank)):
        return a.rank < b.rank
    return a.gain > b.gain + node.scoring.tolerance


cdef int conclude(const Node* node, Split* split, int64_t tested) except -1 nogil:
    """Finish the test of the winning split. Return the `Stop` that refuses it, or NONE."""
    if split.column < 0:
        return NO_SPLIT
    if not split.has_missing:
        split.missing_left = 2 * split.left_weight >= node.weight
    if node.params.correction:
        split.log_p += log_column_trials(node, split.column, tested)
    else:
        textbook_test(node, split)
    return NONE if split.log_p <= node.params.log_significance else NOT_SIGNIFICANT
