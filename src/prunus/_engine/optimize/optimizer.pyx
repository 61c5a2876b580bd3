"""The search for the best tree of at most a given number of leaves. See docs/methods.md.

It goes in rounds. Each walks down a promising tree and tries a few more splits at every node, so
whatever has been found below a split is kept and built on.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, hypot, log

from prunus._engine.core.interrupts cimport check_interrupt
from prunus._engine.core.memory cimport Arena
from prunus._engine.core.structs cimport Node
from prunus._engine.divide.dividing cimport Divider
from prunus._engine.divide.pending cimport free_pending
from prunus._engine.optimize.conditions cimport Condition, Step, child_step
from prunus._engine.optimize.copies cimport NodeCopier
from prunus._engine.optimize.graph cimport (
    Best, Graph, Option, Subset, best_below, best_of, write_tree,
)
from prunus._engine.optimize.losses cimport BRIER, ERRORS, LOG_LOSS, NUMERIC, Loss
from prunus._engine.optimize.plans cimport PlannedTree
from prunus._engine.optimize.proposals cimport Proposer
from prunus._engine.optimize.rollouts cimport Explorer, Place
from prunus._engine.prepare.sample cimport Sample

cdef dict CLASS_LOSSES = {"brier": BRIER, "log_loss": LOG_LOSS, "error": ERRORS}
# A subset's first proposals gain ten times as much as its later ones, so later visits make fewer.
cdef int FIRST_PROPOSALS = 5
cdef int LATER_PROPOSALS = 2
# An option that has not been worked on gets a head start: this share of its subset's gain, for each
# of the subset's proposals. So a long search turns to ever less promising ones.
cdef double HEAD_START = 0.0017
# Rollouts stop at this share of the best tree's weakest gain, since weaker splits cannot join it.
cdef double LEAST_GAIN = 0.5
# Most splits leave the errors as they are. With the correction, this much of the Brier score also
# steadies the choice among trees of nearly equal errors; without it, it only breaks ties.
cdef double BRIER_SHARE = 0.1
cdef double TIE_BREAK = 1e-7
# Penalties are rough, and a search seeks out their errors, which add up like independent ones. On
# real sets, trees that saved less than this share of that sum were no better on new rows. With few
# rows or events it took more: twice as much at FEW_ROWS for each leaf.
cdef double CHANCE_SAVING = 0.4
cdef double FEW_ROWS = 100
# The search is still gaining when it saves this share of what chance would.
cdef double PROGRESS = 0.25


@cython.final
@cython.no_gc_clear
cdef class Optimizer:
    """Searches `sample`, whose criterion should match the `loss`, and leaves its rows in order."""

    cdef Arena arena
    cdef Explorer explorer
    cdef Proposer proposer
    cdef Graph graph
    cdef NodeCopier copier
    cdef Place root
    cdef Place* path  # the round's copy of the root, and then two children for each depth
    cdef int max_leaves
    cdef double budget, greedy_cost

    def __cinit__(self, Sample sample, int max_leaves, loss, costs, significance, workers):
        cdef Divider divider = Divider(sample, workers.count, workers.map)
        self.arena, self.copier = Arena(), NodeCopier(divider)
        self.path = <Place*>self.arena.take_zeroed(2 * max_leaves + 1, sizeof(Place))
        self.max_leaves = max_leaves
        self.explorer = Explorer(divider, max_leaves)
        self.graph, self.proposer = self.explorer.graph, Proposer(self.explorer)
        self.explorer.log_significance = INFINITY if significance is None else log(significance)
        cdef Loss* own = &self.explorer.loss
        own.kind = CLASS_LOSSES[loss] if sample.params.n_classes else NUMERIC
        own.power = sample.params.power
        own.weights = <double*>self.arena.take(sample.params.width, sizeof(double))
        own.brier_share = BRIER_SHARE if sample.params.correction else TIE_BREAK
        if costs is not None:
            own.costs = <double*>self.arena.hold(np.ascontiguousarray(costs), np.float64)

    def __dealloc__(self):
        free_pending(self.root.pending)
        for i in range(2 * self.max_leaves + 1 if self.path else 0):
            free_pending(self.path[i].pending)

    def search(self, PlannedTree greedy, double effort, double patience):
        """The best tree found from the `greedy` one, with the work of up to `effort` such trees.

        It stops sooner once the work of `patience` trees has gained next to nothing.
        """
        cdef PlannedTree found = PlannedTree(self.graph.arena, 2 * self.max_leaves)
        cdef double tree_work, last_cost = INFINITY
        with nogil:
            self.explorer.open_root(&self.root)
            if self.root.option:
                self.start(greedy.steps)
            tree_work = max(self.explorer.work / 2, 2.0 * self.root.pending.node.count)
            while self.root.option:
                if self.best().cost < last_cost - PROGRESS * self.chance_saving():
                    last_cost = self.best().cost
                    self.budget = min(effort * tree_work, self.explorer.work + patience * tree_work)
                if self.explorer.work >= self.budget:
                    break
                self.make_round()
            write_tree(self.best(), found.steps)
        return found

    def is_clearly_better(self):
        """Whether the tree found saves more, over the greedy one, than a search saves by chance."""
        return self.best().option != NULL and (
            self.greedy_cost - self.best().cost > self.chance_saving()
        )

    cdef const Best* best(self) noexcept nogil:
        return best_of(self.root.subset, self.max_leaves)

    cdef double chance_saving(self) noexcept nogil:
        cdef double rows = max(capped_sample_size(&self.root.pending.node), 1.0)
        return CHANCE_SAVING * (1 + FEW_ROWS * self.max_leaves / rows) * joint_penalty(self.best())

    cdef int start(self, const Step* greedy) except -1 nogil:
        """Put the greedy tree in the graph, and then the one that the search's criterion gives."""
        cdef Condition first = self.root.option.condition
        self.explorer.seeding = True
        if greedy.size > 1 and self.explorer.impose(&self.root, &greedy.condition):
            self.explorer.roll_out(
                &self.root, child_step(greedy, False), child_step(greedy, True), self.max_leaves
            )
        self.explorer.seeding = False
        self.greedy_cost = self.best().cost
        if self.explorer.impose(&self.root, &first):
            self.explorer.roll_out(&self.root, NULL, NULL, self.max_leaves)
        return 0

    cdef int make_round(self) except -1 nogil:
        cdef Place* place = &self.path[0]
        check_interrupt(self.explorer.columns)
        self.explorer.least_gain = LEAST_GAIN * weakest_gain(self.best())
        place.subset, place.option = self.root.subset, self.root.option
        self.copier.copy(self.root.pending, &place.pending)
        self.explorer.work += place.pending.node.count
        self.visit(place, self.max_leaves)
        free_pending(place.pending)
        place.pending = NULL
        return 0

    cdef int visit(self, Place* place, int size) except -1 nogil:
        """Improve the subset's trees of about `size` leaves, and then those of its children."""
        cdef const Node* node = &place.pending.node
        cdef Place* children = &self.path[2 * node.depth + 1]
        cdef int side, _turn
        if not place.option or size < 2 or self.explorer.work >= self.budget:
            return 0
        if node.depth + 1 == node.params.max_depth:
            size = 2
        if size == 2 and self.explorer.loss.kind != ERRORS:
            return 0
        for _turn in range(LATER_PROPOSALS if place.subset.proposals else FIRST_PROPOSALS):
            self.proposer.propose(place, size)
        cdef Best best = self.choose(place.subset, size)
        if best.cost == INFINITY:
            return 0
        if best.option.recut_at != best.cost:
            best.option.recut_at = best.cost
            self.proposer.recut(place, &best, size)
            best = self.choose(place.subset, size)
        best.option.visits += 1
        if size == 2 or not self.explorer.impose(place, &best.option.condition):
            return 0
        self.explorer.divide(place, children)
        for side in range(2):
            self.visit(&children[side], size - best.sizes[1 - side])
            free_pending(children[side].pending)
            children[side].pending = NULL
        return self.graph.update(place.subset, best.option)

    cdef Best choose(self, const Subset* subset, int size) noexcept nogil:
        """The option to work on. Those that have had few visits are expected to gain from more."""
        cdef double head_start = subset.best[1].cost - best_of(subset, size).cost
        cdef double least = INFINITY, outlook
        cdef Option* option = subset.options
        cdef Best best, rival
        best.cost = INFINITY
        head_start *= HEAD_START * subset.proposals
        while option:  # the oldest comes last, and wins a tie
            rival = self.graph.best_with(option, size)
            outlook = rival.cost - head_start / (1 + option.visits)
            if outlook <= least + self.graph.tolerance:
                least, best = outlook, rival
            option = option.next
        return best


cdef double capped_sample_size(const Node* node) noexcept nogil:
    """The node's independent rows, but no more than twice those outside its commonest class."""
    cdef double most = 0
    cdef int k
    for k in range(node.params.n_classes):
        most = max(most, <double>node.total[k])
    return node.stats.test_rows * min(2 - 2 * most / node.weight, 1.0)


cdef double joint_penalty(const Best* best) noexcept nogil:
    """The root of the sum of the squared penalties of a tree's splits."""
    if not best or not best.option:
        return 0
    cdef double left = joint_penalty(best_below(best, 0))
    return hypot(best.option.penalty, hypot(left, joint_penalty(best_below(best, 1))))


cdef double weakest_gain(const Best* best) noexcept nogil:
    """The least net gain of the splits whose children are both leaves."""
    cdef double least = INFINITY
    cdef const Best* below
    cdef int side
    if not best.option:
        return 0
    for side in range(2):
        below = best_below(best, side)
        if below and below.option:
            least = min(least, weakest_gain(below))
    return least if least < INFINITY else max(best.option.net_gain, 0.0)
