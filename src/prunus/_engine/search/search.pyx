"""The search of one node: each column's best split, and the best of those."""

from libc.math cimport exp, fabs, log
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from prunus._engine.core.memory cimport Arena
from prunus._engine.core.scoring cimport (
    Many, Mean, Two, WeightedMany, WeightedMean, WeightedTwo, bin_width, clear_bin, target,
)
from prunus._engine.core.structs cimport (
    CATEGORY, NARROW, SORTED, WIDE, Column, Columns, GrowthParams, Keyed, Node, Span, Split,
    no_floor,
)
from prunus._engine.prepare.sample cimport Sample
from prunus._engine.search.histogram cimport MARK_WORDS, build_histogram, list_occupied
from prunus._engine.search.histogram_scan cimport scan_histogram
from prunus._engine.search.scratch cimport CHUNK, MIN_BLOCK, SPARE_BINS, Scratch, block_rows
from prunus._engine.search.sorted_scan cimport scan_sorted
from prunus._engine.stats.significance cimport (
    corrected_test, gain_to_rival, prior_of, textbook_test,
)

cdef Py_ssize_t CELLS_BETWEEN_CHECKS = 1 << 23


cdef struct Request:
    const Node* node
    int64_t* histogram  # of every narrow column, or NULL to build as the search goes
    Choice* choice  # NULL to do nothing but fill the histogram
    double* merits  # if not NULL, receives a figure that ranks each column


cdef struct Chunk:  # the slots of the narrow columns that were built last
    int start, end
    bint marked


cdef class Searcher:
    """Searches the columns `first` to `last`, with memory of its own."""

    def __cinit__(self, Sample sample):
        self.sample, self.columns, self.arena = sample, sample.columns, Arena()
        cdef int width = sample.params.width
        cdef Py_ssize_t n_blocks = sample.count // block_rows(width) + 2
        make_scratch(&self.scratch, self.arena, self.columns, width)
        self.scratch.prefix = <int64_t*>self.arena.take(n_blocks * width, sizeof(int64_t))
        # Recutting scans with narrower bins, whose blocks are shorter.
        self.scratch.spread = <double*>self.arena.take(
            sample.count // MIN_BLOCK + 2, sizeof(double)
        )
        make_split(&self.trial, self.arena, self.columns, width)
        make_split(&self.choices[0].split, self.arena, self.columns, width)
        make_split(&self.choices[1].split, self.arena, self.columns, width)

    cdef int count_work(self, Py_ssize_t cells) except -1 nogil:
        self.work += cells + 16
        if self.work > CELLS_BETWEEN_CHECKS:
            self.work = 0
            self.sample.presort.check_interrupt()
        return 0

    cdef int fill_histogram(
        self, const Node* node, int64_t* histogram, int64_t* whole
    ) except -1 nogil:
        """Add the rows to an empty `histogram`, and take the same rows out of `whole`."""
        cdef Request request = Request(node, histogram, NULL, NULL)
        cdef Py_ssize_t j, i, start, width = node.params.width
        cdef const Column* column
        dispatch(self, &request)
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
        cdef Request request = Request(node, histogram, choice, merits)
        start_choice(choice)
        return dispatch(self, &request)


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
    scratch.member = <uint8_t*>arena.take(n_bins, 1)
    scratch.keyed = <Keyed*>arena.take(2 * n_bins, sizeof(Keyed))
    return 0


cdef int make_split(Split* split, Arena arena, const Columns* columns, int width) except -1:
    split.left = <int64_t*>arena.take_zeroed(width + columns.most_bins, sizeof(int64_t))
    split.listed = <int32_t*>(split.left + width)
    return 0


cdef inline int dispatch(Searcher self, const Request* request) except -1 nogil:
    cdef const GrowthParams* params = request.node.params
    if params.n_classes == 0:
        if params.weighted:
            return visit(<WeightedMean*>NULL, self, request)
        return visit(<Mean*>NULL, self, request)
    if params.n_classes <= 2:
        if params.weighted:
            return visit(<WeightedTwo*>NULL, self, request)
        return visit(<Two*>NULL, self, request)
    if params.weighted:
        return visit(<WeightedMany*>NULL, self, request)
    return visit(<Many*>NULL, self, request)


cdef int visit(target* t, Searcher self, const Request* request) except -1 nogil:
    cdef Chunk chunk = Chunk(0, 0, False)
    cdef Py_ssize_t j
    if request.choice:
        return search_columns(t, self, request)
    for j in range(self.first, self.last):
        build_chunk(t, self, request, j, &chunk)
    return 0


cdef inline int search_columns(target* t, Searcher self, const Request* request) except -1 nogil:
    cdef const Node* node = request.node
    cdef const Columns* columns = self.columns
    cdef const Column* column
    cdef Choice* choice = request.choice
    cdef Py_ssize_t j
    cdef bint found, scratch_in_use = False
    # Marking bins pays when a node has too few rows to occupy most of them.
    cdef Chunk chunk = Chunk(
        0, 0, node.count * columns.n_narrow < 2 * columns.first_bin[columns.n_narrow]
    )
    for j in range(self.first, self.last):
        column = &columns.items[j]
        start_trial(node, &choice.split, &self.trial)
        if request.merits:
            self.trial.floor = no_floor()
        elif column.layout != SORTED and has_rival(request):
            self.trial.floor = gain_to_rival(node, &choice.split, j, False)
        if column.layout == SORTED:
            found = search_sorted(t, self, request, column)
        elif column.layout == NARROW:
            if not request.histogram:
                build_chunk(t, self, request, j, &chunk)
                scratch_in_use = column.slot + 1 < chunk.end
            found = search_narrow(t, self, request, column, &chunk)
        elif column.layout == WIDE:
            found = search_wide(t, self, node, column)
        else:
            found, self.trial.choices = False, 0
        if self.trial.choices > 0:
            choice.tested += prior_of(node, j)
        if found:
            weigh(node, columns, j, &self.trial, &choice.split)
        if request.merits:
            request.merits[j] = merit(node, &choice.split, &self.trial, j) if found else -1e300
        elif is_perfect(node, &choice.split) and not scratch_in_use:
            break
        self.count_work(node.count if column.layout != NARROW else column.n_bins)
    return 0


cdef inline bint has_rival(const Request* request) noexcept nogil:
    """Whether a column matters only if its corrected p-value beats one already found."""
    return (
        request.node.params.correction and request.choice.split.column >= 0 and not request.merits
    )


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
    cdef const Span* span = &node.spans[column.slot]
    cdef const Split* best = &request.choice.split
    cdef Split* trial = &self.trial
    cdef Py_ssize_t n_values = span.below + span.above + 1 if column.mostly_frequent else (
        node.count - span.missing
    )
    trial.has_missing = span.missing > 0
    trial.choices = min(n_values - 1, node.count - 2 * node.limits.min_rows + 1)
    if trial.has_missing:
        trial.choices = 2 * trial.choices + 1
    if has_rival(request):
        trial.floor = gain_to_rival(
            node,
            best,
            column - self.columns.items,
            self.columns.items[best.column].meaning != CATEGORY
            and trial.has_missing >= best.has_missing
            and trial.choices >= min(best.choices, exp(best.log_trials)),
        )
    return trial.choices > 0 and scan_sorted(t, node, column, &self.scratch, trial)


cdef inline bint search_narrow(
    target* t, Searcher self, const Request* request, const Column* column, const Chunk* chunk
) noexcept nogil:
    cdef const uint32_t* first_bin = self.columns.first_bin
    cdef Py_ssize_t width = bin_width(t, request.node)
    if request.histogram:
        return search_histogram(
            t, self, request.node, column, request.histogram + first_bin[column.slot] * width, NULL,
            False,
        )
    return search_histogram(
        t, self, request.node, column,
        self.scratch.histogram + (first_bin[column.slot] - first_bin[chunk.start]) * width,
        self.scratch.marks + (column.slot - chunk.start) * MARK_WORDS if chunk.marked else NULL,
        True,
    )


cdef bint search_wide(
    target* t, Searcher self, const Node* node, const Column* column
) noexcept nogil:
    cdef uint32_t first_bin = 0
    cdef uint64_t* marks = self.scratch.marks + CHUNK * MARK_WORDS
    if node.count > 2 * column.n_bins:
        marks = NULL
    build_histogram(
        t, node, self.columns.wide + column.slot * self.columns.n_rows, 1, 1, &first_bin,
        self.scratch.wide_histogram, marks,
    )
    return search_histogram(t, self, node, column, self.scratch.wide_histogram, marks, True)


cdef inline bint search_histogram(
    target* t, Searcher self, const Node* node, const Column* column, int64_t* histogram,
    uint64_t* marks, bint wipe,
) noexcept nogil:
    cdef uint32_t* occupied = self.scratch.occupied
    cdef int i, count = list_occupied(t, node, histogram, column.n_bins, marks, occupied)
    cdef bint found = scan_histogram(t, node, column, histogram, count, &self.scratch, &self.trial)
    if wipe:
        for i in range(count):
            clear_bin(t, node, histogram + <Py_ssize_t>occupied[i] * bin_width(t, node))
    return found


cdef inline double merit(
    const Node* node, const Split* best, const Split* trial, int column
) noexcept nogil:
    cdef const Split* split = best if best.column == column else trial
    return -split.log_p if node.params.correction else split.gain


cdef inline bint is_perfect(const Node* node, const Split* split) noexcept nogil:
    return not node.params.correction and split.column >= 0 and split.floor >= node.scoring.impurity


cdef void start_choice(Choice* choice) noexcept nogil:
    choice.split.column, choice.tested = -1, 0


cdef void start_trial(const Node* node, const Split* best, Split* trial) noexcept nogil:
    trial.floor = no_floor() if node.params.correction or best.column < 0 else best.floor
    trial.n_listed = 0


cdef void weigh(
    const Node* node, const Columns* columns, int column, Split* trial, Split* best
) noexcept nogil:
    """Keep the better of a column's split and the best so far. They swap buffers."""
    trial.column = column
    if node.params.correction:
        corrected_test(node, trial, columns.items[column].meaning == CATEGORY)
        trial.log_p -= log(prior_of(node, column))
    if is_better(node, trial, best):
        trial[0], best[0] = best[0], trial[0]


cdef bint is_better(const Node* node, const Split* a, const Split* b) noexcept nogil:
    """Whether `a` beats `b`, which comes from an earlier column and so wins a tie."""
    if a.column < 0 or b.column < 0:
        return a.column >= 0
    if node.params.correction and fabs(a.log_p - b.log_p) > 1e-9 * (1 + fabs(b.log_p)):
        return a.log_p < b.log_p
    return a.gain > b.gain + node.scoring.tolerance


cdef bint conclude(const Node* node, Split* split, int64_t tested) noexcept nogil:
    """Finish the winning split. Return whether it is significant."""
    if not split.has_missing:
        split.missing_left = 2 * split.left_weight >= node.weight
    if node.params.correction:
        split.log_p += log(max(tested, 1))
    else:
        textbook_test(node, split)
    return split.log_p <= node.params.log_significance
