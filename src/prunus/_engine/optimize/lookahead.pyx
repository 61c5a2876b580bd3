"""Chooses a node's split by the best two-level subtree under it.

Histograms of pairs of columns propose a few root columns. Each is cut exactly, and tried on a copy
of the node by an ordinary step of growth, as is the greedy split.
"""

cimport cython
from libc.math cimport INFINITY, M_LN2, log, log1p

from prunus._engine.core.structs cimport NONE, NOT_SIGNIFICANT, Column, GrowthParams, Node, Split
from prunus._engine.divide.dividing cimport Divider
from prunus._engine.divide.pending cimport PendingNode, free_pending, set_split
from prunus._engine.optimize.conditions cimport Step, condition_of
from prunus._engine.optimize.copies cimport NodeCopier
from prunus._engine.optimize.losses cimport BRIER, NUMERIC
from prunus._engine.optimize.measuring cimport Measurer
from prunus._engine.optimize.pairs cimport CAREFUL_DEPTH, Pairs
from prunus._engine.optimize.recutting cimport Recutter
from prunus._engine.prepare.sample cimport Sample
from prunus._engine.search.cut_counts cimport count_cuts
from prunus._engine.stats.multiplicity cimport log_column_trials, log_split_trials

# With the correction, a rival displaces the greedy split only if its subtree is this significant
# and twenty times less likely to be chance, after its search is paid for. Otherwise a noise column
# wins whenever its children merely find the greedy split again, with two cuts to fit.
cdef double LOG_RIVAL_SIGNIFICANCE = log(0.001)
cdef double LOG_RIVAL_MARGIN = log(20)


@cython.no_gc_clear
cdef class Lookahead:
    """Revises nodes that `divider` has searched."""

    def __cinit__(self, Sample sample, Divider divider):
        self.divider, self.copier, self.measurer = divider, NodeCopier(divider), Measurer(sample)
        self.pairs, self.recutter = Pairs(sample), Recutter(sample, 4)
        self.loss.kind = BRIER if sample.params.n_classes else NUMERIC
        self.loss.power = sample.params.power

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
        return revise(self, pending)


cdef int revise(Lookahead self, PendingNode* pending) except -1 nogil:
    cdef const Node* node = &pending.node
    cdef bint careful = node.depth < CAREFUL_DEPTH
    cdef int i, column
    count_all_cuts(self, node, &pending.split)
    start_trial(self, pending, &pending.split)
    cdef Outlook best = finish_trial(self, pending)
    if careful:
        refine(self, pending, pending.split.column, &best, 1, True)
    self.pairs.rank(pending, self.recutter)
    for i in range(min(3 if careful else 1, self.pairs.count)):
        column = self.pairs.propose(i, node.count, self.recutter)
        if column < 0:
            break
        refine(self, pending, column, &best, 1 + 2 * careful, False)
    self.end_trial()
    # The split has had two chances: on its own, and through its children.
    if best.log_p < pending.split.log_p:
        pending.split.log_p, pending.split.statistic = best.log_p, best.statistic
    pending.split.log_p += M_LN2
    pending.promise = max(pending.split.gain, best.gain / 3)  # the mean of the three splits
    pending.stop = NONE if pending.split.log_p <= node.params.log_significance else NOT_SIGNIFICANT
    return 0


cdef int refine(
    Lookahead self, PendingNode* pending, int column, Outlook* best, int rounds, bint from_trial
) except -1 nogil:
    """Fit the root to its children and the children to their root, for as long as that gains."""
    cdef Split* split
    cdef Outlook outlook
    cdef double last_gain = best.gain if from_trial else -1
    cdef int _round
    for _round in range(rounds):
        if from_trial:
            read_trial(self, &pending.node)
        if not (
            self.recutter.score(&pending.node, &self.loss)
            and self.recutter.search(column, &split)
            and self.measurer.measure(pending, split)
        ):
            break
        count_all_cuts(self, &pending.node, split)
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
    cdef const Column* column = &self.divider.columns.items[split.column]
    if column.n_ties:
        split.choices = count_cuts(node, column, INFINITY)


cdef int start_trial(
    Lookahead self, const PendingNode* pending, const Split* split
) except -1 nogil:
    """Carry the split out on a copy of the node."""
    self.end_trial()
    self.copier.copy(pending, &self.trial)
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
    cdef Step steps[7]
    cdef Step* step
    cdef int side
    for side in range(7):
        steps[side].size = 1
    steps[0].condition = condition_of(self.divider.columns, node, &self.trial.split)
    for side in range(2):
        child, step = self.children[side], &steps[steps[0].size]
        if child.split.column >= 0:
            step[0] = Step(condition_of(self.divider.columns, &child.node, &child.split), 3)
        steps[0].size += step.size
    self.recutter.route(node, steps)
