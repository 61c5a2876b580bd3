"""A rough search of all two-level trees, from a histogram for each pair of banded columns."""

from cpython.ref cimport PyObject
from libc.math cimport INFINITY, rint
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memset

from prunus._engine.core.interrupts cimport check_interrupt
from prunus._engine.core.memory cimport Arena
from prunus._engine.core.ordering cimport sort_keyed
from prunus._engine.core.scoring cimport (
    bin_rows, bin_width, excess, is_large_enough, many, side_score, target, term, two, weighted,
)
from prunus._engine.core.structs cimport CATEGORY, IGNORED, Keyed, Node
from prunus._engine.divide.partition cimport rows_from
from prunus._engine.divide.pending cimport PendingNode
from prunus._engine.optimize.coarsening cimport coarsen
from prunus._engine.optimize.recutting cimport Recutter
from prunus._engine.prepare.sample cimport Sample
from prunus._engine.search.histogram cimport build_histogram
from prunus._engine.search.search cimport Searcher

include "../core/dispatch.pxi"

cdef enum:
    BLOCK = 512  # rows


cdef struct Request:
    PyObject* pairs
    const Node* node


cdef class Pairs:
    """Call `rank` for a node, and then `propose` as many of its `count` subtrees as are wanted."""

    def __cinit__(self, Sample sample):
        self.sample, self.arena = sample, Arena()
        cdef Py_ssize_t most = min(sample.columns.count, <int>MAX_PAIRED)
        cdef Py_ssize_t width = sample.params.width
        cdef Py_ssize_t n_bands = bands_for(sample.count, 0, width)
        cdef Py_ssize_t n_bins = sample.columns.most_bins + 1, i
        self.bands.by_bin = <uint32_t*>self.arena.take_zeroed(n_bins, sizeof(uint32_t))
        self.bands.keyed = <Keyed*>self.arena.take(2 * n_bins, sizeof(Keyed))
        self.matrix = <uint8_t*>self.arena.take(sample.count * most, 1)
        self.codes = <uint8_t*>self.arena.take(BLOCK * most, 1)
        self.identity = <uint32_t*>self.arena.take(sample.count, sizeof(uint32_t))
        for i in range(sample.count):
            self.identity[i] = i
        self.margins = <int64_t*>self.arena.take(most * n_bands * width, sizeof(int64_t))
        self.histograms = <int64_t*>self.arena.take(
            most * n_bands * n_bands * width, sizeof(int64_t)
        )
        self.cells = <int64_t*>self.arena.take(3 * width, sizeof(int64_t))
        self.subtrees = <Subtree*>self.arena.take(most * n_bands, sizeof(Subtree))
        self.merits = <double*>self.arena.take_zeroed(sample.columns.count, sizeof(double))
        self.ranking = <Keyed*>self.arena.take(2 * sample.columns.count, sizeof(Keyed))

    cdef int rank(self, const PendingNode* pending, Recutter recutter) except -1 nogil:
        """Order the columns by the best two-level tree that starts with each."""
        cdef Request request = Request(<PyObject*>self, &pending.node)
        cdef int i
        choose_paired(self, pending, recutter.searcher)
        dispatch(pending.node.params, &request)
        self.score_unit = 1e5 * pending.node.scoring.tolerance
        for i in range(self.count):
            self.ranking[i] = Keyed(-self.best_subtree(i).root.score, i)
        sort_keyed(self.ranking, self.ranking + self.count, self.count)
        return 0

    cdef int propose(self, int place, Py_ssize_t count, Recutter recutter) noexcept nogil:
        """Hand the tree at a place in the ranking to the recutter. Return its column, or -1."""
        cdef Subtree subtree = self.best_subtree(self.ranking[place].item)
        cdef Py_ssize_t i
        cdef int side
        if subtree.root.score == -INFINITY:
            return -1
        for side in range(2):
            self.answer(subtree.below[side], count, recutter.sides)
            for i in range(count):
                recutter.leaves[side][i] = 2 * side + recutter.sides[i]
        self.answer(subtree.root, count, recutter.sides)
        recutter.n_leaves = 4
        return self.paired[subtree.root.member]

    cdef Subtree best_subtree(self, int member) noexcept nogil:
        """Its root's score is its leaves' total, rounded so that ties break alike everywhere.

        It is minus infinity if the column cannot split.
        """
        cdef Subtree* subtrees = self.subtrees + member * self.bands.count
        cdef int band, best = 0
        for band in range(self.bands.count):
            subtrees[band].root.score = rint(
                (subtrees[band].below[0].score + subtrees[band].below[1].score) / self.score_unit
            )
            if subtrees[band].root.score > subtrees[best].root.score:
                best = band
        return subtrees[best]

    cdef void answer(self, Question question, Py_ssize_t count, uint8_t* sides) noexcept nogil:
        """1 for each position that is outside the question's set."""
        if question.member < 0:
            memset(sides, 0, count)
            return
        cdef const uint8_t* bands = self.matrix + question.member
        cdef int lowest = question.band if self.by_level[question.member] else 0
        cdef Py_ssize_t i, stride = self.count
        for i in range(count):
            sides[i] = (bands[i * stride] < lowest) | (bands[i * stride] > question.band)


cdef int choose_paired(Pairs self, const PendingNode* pending, Searcher searcher) except -1 nogil:
    """All the columns, or if there are many, those that do best on their own."""
    cdef int j, count = 0, n_columns = self.sample.columns.count
    if n_columns > MAX_PAIRED:
        searcher.first, searcher.last = 0, n_columns
        searcher.search(&pending.node, pending.histogram, &searcher.choices[0], self.merits)
    for j in range(n_columns):
        self.ranking[count] = Keyed(-self.merits[j], j)
        count += self.sample.columns.items[j].layout != IGNORED
    sort_keyed(self.ranking, self.ranking + count, count)
    self.count = min(count, <int>MAX_PAIRED)
    for j in range(self.count):
        self.paired[j] = self.ranking[j].item
    return 0


cdef inline int run(target* t, const Request* request) except -1 nogil:
    return score_pairs(t, <Pairs>request.pairs, request.node)


cdef int bands_for(Py_ssize_t rows, int depth, int width) noexcept nogil:
    """As many as keep the scoring of a histogram about as cheap as its filling."""
    cdef int count = MAX_BANDS
    while count > 2 and 8 * count * count * width > rows * (256 if depth < CAREFUL_DEPTH else 1):
        count //= 2
    return count


cdef int score_pairs(target* t, Pairs pairs, const Node* node) except -1 nogil:
    cdef int n_bands = bands_for(node.count, node.depth, node.params.width), i, j
    cdef Py_ssize_t width = bin_width(t, node), histogram_size = n_bands * n_bands * width
    pairs.bands.count, pairs.bands.stride = n_bands, pairs.count
    for i in range(pairs.count):
        pairs.by_level[i] = pairs.sample.columns.items[pairs.paired[i]].meaning == CATEGORY
        pairs.bands.out = pairs.matrix + i
        coarsen(
            pairs.sample.columns, &pairs.sample.columns.items[pairs.paired[i]], node, &pairs.bands
        )
    memset(pairs.margins, 0, pairs.count * n_bands * width * sizeof(int64_t))
    build_by_position(t, pairs, node, pairs.matrix, pairs.count, n_bands, pairs.margins)
    for i in range(pairs.count):
        start_subtrees(t, pairs, node, i)
    for i in range(pairs.count):
        memset(pairs.histograms, 0, (pairs.count - i) * histogram_size * sizeof(int64_t))
        build_pairs(t, pairs, node, i)
        for j in range(i, pairs.count):
            score_pair(t, pairs, node, i, j, pairs.histograms + (j - i) * histogram_size)
        if node.count > 100000:
            check_interrupt(pairs.sample.columns)
    return 0


cdef void build_by_position(
    target* t, Pairs pairs, const Node* node, const uint8_t* codes, int count, int n_bins,
    int64_t* histogram,
) noexcept nogil:
    """Build the histograms of `count` columns whose codes are laid out by position."""
    cdef Node view = node[0]
    cdef uint32_t first_bin[MAX_PAIRED]
    cdef int j
    for j in range(count):
        first_bin[j] = j * n_bins
    view.rows.index = pairs.identity
    build_histogram(t, &view, codes, count, count, first_bin, histogram, NULL)


cdef void build_pairs(target* t, Pairs pairs, const Node* node, int first) noexcept nogil:
    """Cross one column with itself and with each later one."""
    cdef Py_ssize_t stride = pairs.count, count = stride - first, start = 0, i, j
    cdef int n_bands = pairs.bands.count
    cdef const uint8_t* row
    cdef uint8_t* codes = pairs.codes
    cdef uint8_t own
    cdef Node block = node[0]
    while start < node.count:
        block.rows = rows_from(&node.rows, start)
        block.count = min(<Py_ssize_t>BLOCK, node.count - start)
        for i in range(block.count):
            row = pairs.matrix + (start + i) * stride + first
            own = row[0] * n_bands
            for j in range(count):
                codes[i * count + j] = own + row[j]
        build_by_position(t, pairs, &block, codes, count, n_bands * n_bands, pairs.histograms)
        start += block.count


cdef inline void accumulate(int64_t* histogram, Py_ssize_t count, Py_ssize_t step) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(step, count * step):
        histogram[i] += histogram[i - step]


cdef inline double bin_score(target* t, const Node* node, const int64_t* bin) noexcept nogil:
    """Minus the impurity, up to a constant; minus infinity if it is too small for a leaf."""
    cdef double terms = 0
    cdef int64_t weight = 0
    cdef int i, k
    if two(t) or many(t):
        for i in range(node.n_present if many(t) else 2):
            k = node.present[i] if many(t) else i
            terms += term(t, node, bin[k])
            weight += bin[k]
    else:
        weight = bin[1]
    if not is_large_enough(node, bin_rows(t, node, bin) if weighted(t) else weight, weight):
        return -INFINITY
    if two(t) or many(t):
        return side_score(t, node, terms, weight)
    return excess(node, bin[0], weight) ** 2 / weight


cdef void start_subtrees(target* t, Pairs pairs, const Node* node, int member) noexcept nogil:
    """Each set of the column's bands, with a leaf on either side."""
    cdef Py_ssize_t n_bands = pairs.bands.count, width = bin_width(t, node), band, k
    cdef int64_t* margin = pairs.margins + member * n_bands * width
    cdef Subtree* subtree
    if not pairs.by_level[member]:
        accumulate(margin, n_bands, width)
    for band in range(n_bands):
        for k in range(width):
            pairs.cells[k] = node.total[k] - margin[band * width + k]
        subtree = &pairs.subtrees[member * n_bands + band]
        subtree.root = Question(member, band, 0)
        subtree.below[0] = Question(-1, 0, bin_score(t, node, margin + band * width))
        subtree.below[1] = Question(-1, 0, bin_score(t, node, pairs.cells))


cdef inline bint can_split(const Subtree* subtree) noexcept nogil:
    return subtree.below[0].score + subtree.below[1].score > -INFINITY


cdef inline void improve(
    const Node* node, Question* question, int member, int band, double score
) noexcept nogil:
    if score > question.score + node.scoring.tolerance:
        question[0] = Question(member, band, score)


cdef void score_pair(
    target* t, Pairs pairs, const Node* node, int i, int j, int64_t* histogram
) noexcept nogil:
    """Two questions cut the rows into four cells, whichever of them is asked first."""
    cdef Py_ssize_t n_bands = pairs.bands.count, width = bin_width(t, node), a, b, k
    cdef Subtree* of_i = pairs.subtrees + i * n_bands
    cdef Subtree* of_j = pairs.subtrees + j * n_bands
    cdef int64_t* cells = pairs.cells
    cdef const int64_t* in_both
    cdef const int64_t* in_i
    cdef const int64_t* in_j
    cdef double both, only_i, only_j, neither
    if not pairs.by_level[j]:
        for a in range(n_bands):
            accumulate(histogram + a * n_bands * width, n_bands, width)
    if not pairs.by_level[i]:
        accumulate(histogram, n_bands, n_bands * width)
    for a in range(n_bands):
        in_i = pairs.margins + (i * n_bands + a) * width
        if not can_split(&of_i[a]):
            continue
        for b in range(n_bands):
            if not can_split(&of_j[b]):
                continue
            in_j = pairs.margins + (j * n_bands + b) * width
            in_both = histogram + (a * n_bands + b) * width
            for k in range(width):
                cells[k] = in_i[k] - in_both[k]
                cells[width + k] = in_j[k] - in_both[k]
                cells[2 * width + k] = node.total[k] - in_i[k] - in_j[k] + in_both[k]
            both, only_i = bin_score(t, node, in_both), bin_score(t, node, cells)
            only_j = bin_score(t, node, cells + width)
            neither = bin_score(t, node, cells + 2 * width)
            improve(node, &of_i[a].below[0], j, b, both + only_i)
            improve(node, &of_i[a].below[1], j, b, only_j + neither)
            improve(node, &of_j[b].below[0], i, a, both + only_j)
            improve(node, &of_j[b].below[1], i, a, only_i + neither)
