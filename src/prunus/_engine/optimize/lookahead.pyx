"""Chooses a node's split by the best two-level subtree under it.

Pair tables propose a few root columns. Each is cut exactly, and tried on a copy of the node by an
ordinary step of growth, as is the greedy split.
"""

cimport cython
from libc.math cimport INFINITY, M_LN2, log, log1p
from libc.stdint cimport int64_t, uint16_t, uint32_t
from libc.string cimport memcpy, memset

from prunus._engine.grow.dividing cimport Divider
from prunus._engine.core.memory cimport Arena
from prunus._engine.core.ordering cimport sort_keyed
from prunus._engine.optimize.pairs cimport (
    CAREFUL_DEPTH, MAX_PAIRED, Pairs, Sketch, sketch_pairs, tally_positions,
)
from prunus._engine.grow.partition cimport cut_of, mark_sides
from prunus._engine.optimize.recutting cimport Recutter
from prunus._engine.prepare.sample cimport Sample
from prunus._engine.core.scoring cimport (
    Many, Mean, Sums, Two, WeightedMany, WeightedMean, WeightedTwo, accept, add_bin, clear, refresh,
    task,
)
from prunus._engine.search.search cimport conclude
from prunus._engine.stats.significance cimport (
    corrected_test, log_cut_trials, log_groupings, prior_of,
)
from prunus._engine.core.structs cimport (
    CATEGORY, IGNORED, NONE, NOT_SIGNIFICANT, Keyed, Node, Rules, Span, Split,
)
from prunus._engine.grow.pending cimport Task, free_task, new_task, set_split

# With the correction, a rival displaces the greedy split only if its subtree is this significant
# and twenty times less likely to be chance, after its search is paid for. Otherwise a noise column
# wins whenever its children merely find the greedy split again, with two cuts to fit.
cdef double LOG_RIVAL_LEVEL = log(0.001)
cdef double LOG_RIVAL_MARGIN = log(20)


@cython.no_gc_clear
cdef class Lookahead:
    """Revises tasks that `divider` has searched."""

    def __cinit__(self, Sample sample, Divider divider):
        self.sample, self.divider, self.arena = sample, divider, Arena()
        self.pairs, self.recutter = Pairs(sample), Recutter(sample)
        cdef Py_ssize_t count = sample.count, n_columns = sample.columns.count
        self.rows.index = <uint32_t*>self.arena.take(count, sizeof(uint32_t))
        if sample.rows.label:
            self.rows.label = <uint16_t*>self.arena.take(count, sizeof(uint16_t))
        else:
            self.rows.y = <double*>self.arena.take(count, sizeof(double))
            self.rows.amount = <int64_t*>self.arena.take(count, sizeof(int64_t))
        if sample.rows.w:
            self.rows.w = <double*>self.arena.take(count, sizeof(double))
            self.rows.weight = <int64_t*>self.arena.take(count, sizeof(int64_t))
        self.entries = <uint32_t*>self.arena.take(count * sample.columns.n_sorted, sizeof(uint32_t))
        self.halves = <int64_t*>self.arena.take(2 * sample.rules.width, sizeof(int64_t))
        self.merits = <double*>self.arena.take_zeroed(n_columns, sizeof(double))
        self.ranking = <Keyed*>self.arena.take(2 * n_columns, sizeof(Keyed))

    def __dealloc__(self):
        self.end_trial()

    cdef void end_trial(self) noexcept nogil:
        free_task(self.trial)
        free_task(self.children[0])
        free_task(self.children[1])
        self.trial = self.children[0] = self.children[1] = NULL

    cdef int improve(self, Task* job) except -1 nogil:
        cdef const Rules* rules = job.node.rules
        if job.split.column < 0 or job.node.depth + 2 > rules.max_depth:
            return 0
        if job.split.floor >= job.node.impurity or job.node.size < 3 * rules.min_leaf:
            return 0
        if rules.n_classes == 0 and rules.weighted:
            return revise(<WeightedMean*>NULL, self, job)
        if rules.n_classes == 0:
            return revise(<Mean*>NULL, self, job)
        if rules.n_classes <= 2 and rules.weighted:
            return revise(<WeightedTwo*>NULL, self, job)
        if rules.n_classes <= 2:
            return revise(<Two*>NULL, self, job)
        if rules.weighted:
            return revise(<WeightedMany*>NULL, self, job)
        return revise(<Many*>NULL, self, job)


cdef int revise(task* t, Lookahead self, Task* job) except -1 nogil:
    cdef const Node* node = &job.node
    cdef bint careful = node.depth < CAREFUL_DEPTH
    cdef double grain = 1e5 * node.tolerance
    cdef Sketch sketch
    cdef int i, side
    start_trial(self, job, &job.split)
    cdef Outlook best = finish_trial(self, job)
    if careful:
        refine(t, self, job, job.split.column, &best, 1, True)
    choose_paired(self, job)
    sketch_pairs(t, self.pairs, node)
    for i in range(self.pairs.count):
        self.ranking[i] = Keyed(-self.pairs.best_sketch(i, grain).root.score, i)
    sort_keyed(self.ranking, self.ranking + self.pairs.count, self.pairs.count)
    for i in range(min(3 if careful else 1, self.pairs.count)):
        sketch = self.pairs.best_sketch(self.ranking[i].item, grain)
        if sketch.root.score == -INFINITY:
            break
        self.pairs.answer(sketch.root, node.count, self.recutter.root_sides)
        for side in range(2):
            self.pairs.answer(sketch.below[side], node.count, self.recutter.child_sides[side])
        refine(t, self, job, self.pairs.paired[sketch.root.member], &best, 1 + 2 * careful, False)
    self.end_trial()
    # The split has had two chances: on its own, and through its children.
    if best.log_p < job.split.log_p:
        job.split.log_p, job.split.statistic = best.log_p, best.statistic
    job.split.log_p += M_LN2
    job.promise = max(job.split.gain, best.gain / 3)  # the mean gain of the subtree's splits
    job.stop = NONE if job.split.log_p <= node.rules.log_level else NOT_SIGNIFICANT
    return 0


cdef int choose_paired(Lookahead self, Task* job) except -1 nogil:
    """All the columns, or of a wide table those that do best on their own."""
    cdef int j, count = 0, n_columns = self.sample.columns.count
    if n_columns > MAX_PAIRED:
        self.recutter.searcher.first, self.recutter.searcher.last = 0, n_columns
        self.recutter.searcher.search(
            &job.node, job.table, &self.recutter.searcher.choices[0], self.merits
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
    task* t, Lookahead self, Task* job, int column, Outlook* best, int rounds, bint from_trial
) except -1 nogil:
    """Fit the root to its children and the children to their root, for as long as that gains."""
    cdef Split* split
    cdef Outlook outlook
    cdef double last_gain = best.gain if from_trial else -1
    cdef int _round
    for _round in range(rounds):
        if from_trial:
            read_trial(self, &job.node)
        if not self.recutter.recut(&job.node, column, &split):
            break
        measure(t, self, job, split)
        start_trial(self, job, split)
        outlook = finish_trial(self, job)
        if outlook.gain <= last_gain + job.node.tolerance:
            break
        if is_better(&job.node, &outlook, best, column == job.split.column):
            best[0] = outlook
            set_split(job, &self.trial.split)
        last_gain, from_trial = outlook.gain, True
    return 0


cdef inline bint is_better(
    const Node* node, const Outlook* a, const Outlook* b, bint same_column
) noexcept nogil:
    cdef double margin = LOG_RIVAL_MARGIN + (0 if same_column else a.log_trials)
    if node.rules.correction:
        return a.log_p <= LOG_RIVAL_LEVEL and a.evidence > b.evidence + margin
    return a.gain > b.gain + 4 * node.tolerance


cdef void measure(task* t, Lookahead self, const Task* job, Split* split) noexcept nogil:
    """Give a split its sums and its test on the real target."""
    cdef const Node* node = &job.node
    cdef Sums left
    mark_sides(self.sample.columns, node, split, self.recutter.root_sides)
    memset(self.halves, 0, 2 * node.rules.width * sizeof(int64_t))
    tally_positions(t, self.pairs, node, self.recutter.root_sides, 1, 2, self.halves)
    clear(t, node, &left, self.halves + node.rules.width)
    add_bin(t, node, &left, self.halves, 1)
    refresh(t, node, &left)
    accept(t, node, left, split)
    if node.rules.correction:
        corrected_test(node, split, self.sample.columns.items[split.column].meaning == CATEGORY)
    conclude(node, split, job.tested)


cdef int start_trial(Lookahead self, const Task* job, const Split* split) except -1 nogil:
    """Carry the split out on a copy of the node."""
    cdef const Node* node = &job.node
    cdef Py_ssize_t slot, size, used = 0, count = node.count
    self.end_trial()
    self.trial = new_task(node.rules, self.sample.columns.n_sorted)
    cdef Span* spans = self.trial.node.spans
    self.trial.node = node[0]
    self.trial.node.rows, self.trial.node.spans = self.rows, spans
    memcpy(self.rows.index, node.rows.index, count * sizeof(uint32_t))
    if node.rows.label:
        memcpy(self.rows.label, node.rows.label, count * sizeof(uint16_t))
    else:
        memcpy(self.rows.y, node.rows.y, count * sizeof(double))
    if node.rows.w:
        memcpy(self.rows.w, node.rows.w, count * sizeof(double))
    for slot in range(self.sample.columns.n_sorted):
        spans[slot] = node.spans[slot]
        spans[slot].entries = self.entries + used
        size = spans[slot].below + spans[slot].above + spans[slot].missing
        memcpy(spans[slot].entries, node.spans[slot].entries, size * sizeof(uint32_t))
        used += size
    set_split(self.trial, split)
    return self.divider.divide(self.trial, self.children)


cdef Outlook finish_trial(Lookahead self, const Task* job) noexcept nogil:
    cdef const Split* root = &self.trial.split
    cdef Outlook outlook = Outlook(root.gain, -root.log_p, 0, root.statistic, 0)
    cdef const Task* child
    cdef double log_both = 0
    cdef int side
    for side in range(2):
        child = self.children[side]
        if child.split.column >= 0:
            outlook.gain += child.split.gain * child.node.gain_unit / job.node.gain_unit
            outlook.statistic += child.split.statistic
            log_both += min(child.split.log_p, 0.0)
    outlook.evidence -= log_both
    outlook.log_trials = log(<double>max(job.tested, 1) / prior_of(&job.node, root.column))
    if self.sample.columns.items[root.column].meaning == CATEGORY:
        outlook.log_trials += log_groupings(root.choices)
    else:
        outlook.log_trials += log_cut_trials(&job.node, root, min(outlook.statistic, 1e6))
    # Given the root, the children's tests are independent, so Fisher's method joins them.
    outlook.log_p = log_both + log1p(min(-log_both, 1e300)) + outlook.log_trials
    return outlook


cdef void read_trial(Lookahead self, const Node* node) noexcept nogil:
    """Hand the last trial's three splits to the recutter."""
    cdef const Task* child
    cdef double cut = 0
    cdef int side
    mark_sides(self.sample.columns, node, &self.trial.split, self.recutter.root_sides)
    for side in range(2):
        child = self.children[side]
        if child.split.column >= 0:
            cut = cut_of(&self.sample.columns.items[child.split.column], &child.node, &child.split)
        self.recutter.apply(node, side, &child.split, cut)
