"""Chooses a node's split by the best two-level subtree under it.

Histograms of pairs of columns propose a few root columns. Each is cut exactly, and tried on a copy
of the node by an ordinary step of growth, as is the greedy split.
"""

cimport cython
from cpython.ref cimport PyObject
from libc.math cimport INFINITY, M_LN2, log, log1p
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memset

from prunus._engine.core.memory cimport Arena
from prunus._engine.core.ordering cimport sort_keyed
from prunus._engine.core.scoring cimport Sums, accept, add_bin, admissible, clear, refresh, target
from prunus._engine.core.structs cimport (
    IGNORED, NONE, NOT_SIGNIFICANT, Column, GrowthParams, Keyed, Node, Split, forget_levels,
)
from prunus._engine.grow.dividing cimport Divider
from prunus._engine.grow.partition cimport copy_node, cut_of, mark_sides, split_direction
from prunus._engine.grow.pending cimport PendingNode, free_pending, new_pending, set_split
from prunus._engine.optimize.pairs cimport (
    CAREFUL_DEPTH, MAX_PAIRED, Pairs, Subtree, build_by_position, score_pairs,
)
from prunus._engine.optimize.recutting cimport Recutter
from prunus._engine.prepare.sample cimport Sample
from prunus._engine.search.cut_counts cimport count_cuts
from prunus._engine.search.search cimport conclude
from prunus._engine.stats.multiplicity cimport allow_for_splits, log_column_trials, log_split_trials
from prunus._engine.stats.significance cimport likelihood_ratio

include "../core/dispatch.pxi"

# With the correction, a rival displaces the greedy split only if its subtree is this significant
# and twenty times less likely to be chance, after its search is paid for. Otherwise a noise column
# wins whenever its children merely find the greedy split again, with two cuts to fit.
cdef double LOG_RIVAL_SIGNIFICANCE = log(0.001)
cdef double LOG_RIVAL_MARGIN = log(20)


cdef struct Request:
    PyObject* lookahead
    PendingNode* pending


@cython.no_gc_clear
cdef class Lookahead:
    """Revises nodes that `divider` has searched."""

    def __cinit__(self, Sample sample, Divider divider):
        self.sample, self.divider, self.arena = sample, divider, Arena()
        self.pairs, self.recutter = Pairs(sample), Recutter(sample)
        cdef Py_ssize_t count = sample.count, n_columns = sample.columns.count
        self.rows = sample.spare_rows(self.arena)
        self.entries = <uint32_t*>self.arena.take(count * sample.columns.n_sorted, sizeof(uint32_t))
        self.halves = <int64_t*>self.arena.take(2 * sample.params.width, sizeof(int64_t))
        self.merits = <double*>self.arena.take_zeroed(n_columns, sizeof(double))
        self.ranking = <Keyed*>self.arena.take(2 * n_columns, sizeof(Keyed))

    def __dealloc__(self):
        self.end_trial()

    cdef void end_trial(self) noexcept nogil:
        free_pending(self.trial)
        free_pending(self.children[0])
        free_pending(self.children[1])
        self.trial = self.children[0] = self.children[1] = NULL

    cdef int improve(self, PendingNode* pending) except -1 nogil:
        cdef const GrowthParams* params = pending.node.params
        if pending.split.column < 0 or pending.node.depth + 2 > params.max_depth:
            return 0
        if pending.split.floor >= pending.node.scoring.impurity:
            return 0
        if pending.node.stats.size < 3 * params.min_leaf:
            return 0
        cdef Request request = Request(<PyObject*>self, pending)
        return dispatch(params, &request)


cdef inline int run(target* t, const Request* request) except -1 nogil:
    return revise(t, <Lookahead>request.lookahead, request.pending)


cdef int revise(target* t, Lookahead self, PendingNode* pending) except -1 nogil:
    cdef const Node* node = &pending.node
    cdef bint careful = node.depth < CAREFUL_DEPTH
    cdef double grain = 1e5 * node.scoring.tolerance
    cdef Subtree subtree
    cdef int i, side
    count_all_cuts(self, node, &pending.split)
    start_trial(self, pending, &pending.split)
    cdef Outlook best = finish_trial(self, pending)
    if careful:
        refine(t, self, pending, pending.split.column, &best, 1, True)
    choose_paired(self, pending)
    score_pairs(t, self.pairs, node)
    for i in range(self.pairs.count):
        self.ranking[i] = Keyed(-self.pairs.best_subtree(i, grain).root.score, i)
    sort_keyed(self.ranking, self.ranking + self.pairs.count, self.pairs.count)
    for i in range(min(3 if careful else 1, self.pairs.count)):
        subtree = self.pairs.best_subtree(self.ranking[i].item, grain)
        if subtree.root.score == -INFINITY:
            break
        self.pairs.answer(subtree.root, node.count, self.recutter.root_sides)
        for side in range(2):
            self.pairs.answer(subtree.below[side], node.count, self.recutter.child_sides[side])
        refine(
            t, self, pending, self.pairs.paired[subtree.root.member], &best, 1 + 2 * careful, False
        )
    self.end_trial()
    # The split has had two chances: on its own, and through its children.
    if best.log_p < pending.split.log_p:
        pending.split.log_p, pending.split.statistic = best.log_p, best.statistic
    pending.split.log_p += M_LN2
    pending.promise = max(pending.split.gain, best.gain / 3)  # the mean of the three splits
    pending.stop = NONE if pending.split.log_p <= node.params.log_significance else NOT_SIGNIFICANT
    return 0


cdef int choose_paired(Lookahead self, PendingNode* pending) except -1 nogil:
    """All the columns, or if there are many, those that do best on their own."""
    cdef int j, count = 0, n_columns = self.sample.columns.count
    if n_columns > MAX_PAIRED:
        self.recutter.searcher.first, self.recutter.searcher.last = 0, n_columns
        self.recutter.searcher.search(
            &pending.node, pending.histogram, &self.recutter.searcher.choices[0], self.merits
        )
    for j in range(n_columns):
        self.ranking[count] = Keyed(-self.merits[j], j)
        count += self.sample.columns.items[j].layout != IGNORED
    sort_keyed(self.ranking, self.ranking + count, count)
    self.pairs.count = min(count, <int>MAX_PAIRED)
    for j in range(self.pairs.count):
        self.pairs.paired[j] = self.ranking[j].item
    return 0


cdef int refine(
    target* t, Lookahead self, PendingNode* pending, int column, Outlook* best, int rounds,
    bint from_trial,
) except -1 nogil:
    """Fit the root to its children and the children to their root, for as long as that gains."""
    cdef Split* split
    cdef Outlook outlook
    cdef double last_gain = best.gain if from_trial else -1
    cdef int _round
    for _round in range(rounds):
        if from_trial:
            read_trial(self, &pending.node)
        if not self.recutter.recut(&pending.node, column, &split):
            break
        if not measure(t, self, pending, split):
            break
        start_trial(self, pending, split)
        outlook = finish_trial(self, pending)
        if outlook.gain <= last_gain + pending.node.scoring.tolerance:
            break
        if is_better(&pending.node, &outlook, best, column == pending.split.column):
            best[0] = outlook
            set_split(pending, &self.trial.split)
        last_gain, from_trial = outlook.gain, True
    return 0


cdef inline bint is_better(
    const Node* node, const Outlook* a, const Outlook* b, bint same_column
) noexcept nogil:
    cdef double margin = LOG_RIVAL_MARGIN + (0 if same_column else a.log_trials)
    if node.params.correction:
        return a.log_p <= LOG_RIVAL_SIGNIFICANCE and a.evidence > b.evidence + margin
    return a.gain > b.gain + 4 * node.scoring.tolerance


cdef void count_all_cuts(Lookahead self, const Node* node, Split* split) noexcept nogil:
    """The search counted only the cuts that matter to one split. A subtree's test needs more."""
    cdef const Column* column = &self.sample.columns.items[split.column]
    if column.n_ties:
        split.choices = count_cuts(node, column, INFINITY)


cdef bint measure(
    target* t, Lookahead self, const PendingNode* pending, Split* split
) noexcept nogil:
    """Give a split its sums and its test on the real target. Return whether it is allowed."""
    cdef const Node* node = &pending.node
    cdef Sums left
    mark_sides(self.sample.columns, node, split, self.recutter.root_sides)
    memset(self.halves, 0, 2 * node.params.width * sizeof(int64_t))
    build_by_position(t, self.pairs, node, self.recutter.root_sides, 1, 2, self.halves)
    clear(t, node, &left, self.halves + node.params.width)
    add_bin(t, node, &left, self.halves, 1)
    if not admissible(node, &left, split_direction(self.sample.columns, node, split)):
        return False
    refresh(t, node, &left)
    accept(t, node, left, split)
    count_all_cuts(self, node, split)
    forget_levels(split)  # they were tested on the recutter's scores
    if node.params.correction:
        split.statistic = likelihood_ratio(node, split)
        allow_for_splits(node, split)
    conclude(node, split, pending.tested)
    return True


cdef int start_trial(
    Lookahead self, const PendingNode* pending, const Split* split
) except -1 nogil:
    """Carry the split out on a copy of the node."""
    cdef const Node* node = &pending.node
    self.end_trial()
    self.trial = new_pending(node.params, self.sample.columns.n_sorted)
    copy_node(node, self.sample.columns.n_sorted, &self.rows, self.entries, &self.trial.node)
    set_split(self.trial, split)
    return self.divider.divide(self.trial, self.children)


cdef Outlook finish_trial(Lookahead self, const PendingNode* pending) noexcept nogil:
    cdef const Split* root = &self.trial.split
    cdef Outlook outlook = Outlook(root.gain, -root.log_p, 0, root.statistic, 0)
    cdef const PendingNode* child
    cdef double log_both = 0
    cdef int side
    for side in range(2):
        child = self.children[side]
        if child.split.column >= 0:
            outlook.gain += (
                child.split.gain * child.node.scoring.gain_unit / pending.node.scoring.gain_unit
            )
            outlook.statistic += child.split.statistic
            log_both += min(child.split.log_p, 0.0)
    outlook.evidence -= log_both
    outlook.log_trials = log_column_trials(&pending.node, root.column, pending.tested)
    outlook.log_trials += log_split_trials(&pending.node, root, min(outlook.statistic, 1e6))
    # Given the root, the children's tests are independent, so Fisher's method joins them.
    outlook.log_p = log_both + log1p(min(-log_both, 1e300)) + outlook.log_trials
    return outlook


cdef void read_trial(Lookahead self, const Node* node) noexcept nogil:
    """Hand the last trial's three splits to the recutter."""
    cdef const PendingNode* child
    cdef double cut = 0
    cdef int side
    mark_sides(self.sample.columns, node, &self.trial.split, self.recutter.root_sides)
    for side in range(2):
        child = self.children[side]
        if child.split.column >= 0:
            cut = cut_of(&self.sample.columns.items[child.split.column], &child.node, &child.split)
        self.recutter.apply(node, side, &child.split, cut)
