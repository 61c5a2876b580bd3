"""Tries splits on the rows, and adds what it learns to the graph.

A *rollout* carries out a split on a copy of a node, and then grows both sides by ordinary steps of
growth: greedily, or by the conditions of a guiding tree for as long as they last.
"""

cimport cython
from libc.math cimport exp, fabs
from libc.stdint cimport int64_t, uint64_t

from prunus._engine.core.memory cimport Arena
from prunus._engine.core.sides cimport mark_sides
from prunus._engine.core.structs cimport NONE, Node, Split
from prunus._engine.divide.dividing cimport Divider
from prunus._engine.divide.pending cimport PendingNode, free_pending, set_split
from prunus._engine.grow.frontier cimport Frontier
from prunus._engine.optimize.conditions cimport (
    Condition, Step, child_step, condition_of, is_allowed, log_search_trials, place_condition,
    same_condition,
)
from prunus._engine.optimize.copies cimport NodeCopier
from prunus._engine.optimize.graph cimport Graph, Key, Option, find_option
from prunus._engine.optimize.losses cimport ERRORS, leaf_loss, split_loss
from prunus._engine.optimize.measuring cimport Measurer
from prunus._engine.stats.multiplicity cimport degrees_of_freedom

# A gain that puts a guided split before any greedy one.
cdef double FIRST = 1e300
# Scanning a node's histograms costs about as much as visiting this many rows, for each class.
cdef double NODE_ROWS = 60
# What measuring a split costs, as a share of dividing the node.
cdef double IMPOSING_WORK = 0.3
# The same for a child that needs no search.
cdef double KNOWN_WORK = 0.35
# Chance adds about twice the log of its trials to the statistic of the best split.
cdef double PENALTY_PER_TRIAL = 2


@cython.no_gc_clear
cdef class Explorer:
    """Set `loss` and `log_significance` before the first call."""

    def __cinit__(self, Divider divider, int max_leaves):
        sample = divider.sample
        self.arena, self.columns, self.divider = Arena(), divider.columns, divider
        self.measurer, self.copier = Measurer(sample), NodeCopier(divider)
        self.frontier, self.graph = Frontier(max_leaves), Graph(max_leaves)
        self.left = <int64_t*>self.arena.take_zeroed(sample.params.width, sizeof(int64_t))
        # A rollout has at most the nodes of two guides.
        self.places = <Place*>self.arena.take_zeroed(4 * max_leaves, sizeof(Place))

    def __dealloc__(self):
        for i in range(self.n_places):
            free_pending(self.places[i].pending)

    cdef int open_root(self, Place* root) except -1 nogil:
        """The caller owns the node, even after an error."""
        self.divider.open_root(&root.pending)
        self.graph.tolerance = 1e-10 * leaf_loss(&self.loss, &root.pending.node)
        find_subset(self, root, hash_rows(&root.pending.node))
        return take_greedy_option(self, root)

    cdef int impose(self, Place* place, const Condition* condition) except -1 nogil:
        """Make a condition the node's split and its option; return whether it is admissible."""
        cdef PendingNode* pending = place.pending
        cdef Split split
        cdef bint found = False
        cdef Option* known = find_option(place.subset, condition)
        if known:
            return adopt(place, known)
        split.left, split.left_rows = self.left, 0
        if place_condition(self.columns, &pending.node, condition, &split):
            found = self.measurer.measure(pending, &split)
        self.work += IMPOSING_WORK * pending.node.count
        pending.split.left_rows = split.left_rows  # for `follow_guide`, if it fails
        if found:
            set_split(pending, &split)
            settle_option(self, place, condition)
        return found

    cdef int divide(self, const Place* place, Place* children) except -1 nogil:
        """Carry out the node's option. The caller owns the two children, even after an error."""
        cdef PendingNode* pending = place.pending
        cdef PendingNode* fresh[2]
        cdef int side
        fresh[0] = fresh[1] = NULL
        mark_sides(self.columns, &pending.node, &pending.split, self.divider.sides)
        try:
            self.divider.describe_children(pending, pending.split.left_rows, fresh)
        finally:
            for side in range(2):
                children[side] = Place(fresh[side], NULL, NULL, NULL)
        cdef int smaller = fresh[1].node.count < fresh[0].node.count
        cdef uint64_t rows = hash_rows(&fresh[smaller].node), whole = place.subset.key.rows
        for side in range(2):
            find_subset(self, &children[side], rows if side == smaller else whole - rows)
            place.option.children[side] = children[side].subset
            fresh[side].is_known = children[side].subset.greedy != NULL
            self.work += (fresh[side].node.count + NODE_ROWS * pending.node.params.width / 2) * (
                KNOWN_WORK if fresh[side].is_known else 1
            )
        self.divider.search_fresh(pending.node.count)
        for side in range(2):
            take_greedy_option(self, &children[side])
        return 0

    cdef int roll_out(
        self, const Place* place, const Step* left, const Step* right, int size
    ) except -1 nogil:
        """Grow a tree of about `size` leaves from the node's option, with any guides below it."""
        cdef Place* current = &self.places[0]
        cdef const Step* guides[2]
        cdef int i, splits_left = size
        guides[0], guides[1] = left, right
        current[0], self.n_places = Place(NULL, place.subset, place.option, NULL), 1
        self.copier.copy(place.pending, &current.pending)
        advance(self, current, guides, size)
        while not self.frontier.is_empty():
            current = &self.places[self.frontier.pop()]
            splits_left -= 1
            if current.guide and follow_guide(self, current, guides):
                advance(self, current, guides, size)
            elif not current.guide and splits_left > 0:
                advance(self, current, NULL, size)
        for i in range(self.n_places - 1, -1, -1):
            current = &self.places[i]
            if not current.pending:  # it was divided
                self.graph.update(current.subset, current.option)
            free_pending(current.pending)
            current.pending = NULL
        return 0


cdef int advance(Explorer self, Place* place, const Step** guides, int size) except -1 nogil:
    """Divide a node of a rollout, and queue the children that are worth dividing in turn."""
    cdef Place* child
    cdef int side, first = self.n_places
    cdef const Node* node
    self.n_places += 2
    self.divide(place, &self.places[first])
    free_pending(place.pending)
    place.pending = NULL
    for side in range(2):
        child = &self.places[first + side]
        node = &child.pending.node
        if not child.option:
            continue
        if guides and guides[side] and leads_further(self, guides[side]):
            child.guide = guides[side]
            self.frontier.push(first + side, FIRST, node.start)
        elif is_unexplored(self, child):
            self.frontier.push(first + side, child.option.net_gain, node.start)
    return 0


cdef inline bint leads_further(Explorer self, const Step* guide) noexcept nogil:
    """A guide's last split is no better than the greedy one, unless errors are what counts."""
    return guide.size > (1 if self.seeding or self.loss.kind == ERRORS else 3)


cdef inline bint is_unexplored(Explorer self, const Place* place) noexcept nogil:
    """The loss of a split is known without dividing the node; only its children's are not."""
    cdef const Node* node = &place.pending.node
    return (
        place.option.significant
        and not place.option.children[0]
        and place.option.net_gain > self.least_gain
        and node.depth + 1 < node.params.max_depth
    )


cdef int follow_guide(Explorer self, Place* place, const Step** guides) except -1 nogil:
    """Impose the guide's first condition that can split the node; return whether there is more."""
    cdef const Step* guide = place.guide
    cdef const PendingNode* pending = place.pending
    while guide.size > 1 and not self.impose(place, &guide.condition):
        guide = child_step(guide, 2 * pending.split.left_rows < pending.node.count)
    if guide.size == 1:
        return False
    guides[0], guides[1] = child_step(guide, False), child_step(guide, True)
    return guide.size > 3


cdef int find_subset(Explorer self, Place* place, uint64_t rows) except -1 nogil:
    cdef const Node* node = &place.pending.node
    cdef bint depth_matters = node.params.max_depth < self.graph.max_leaves
    place.subset = self.graph.subset(
        Key(rows, node.depth * depth_matters), leaf_loss(&self.loss, node)
    )
    return 0


cdef int take_greedy_option(Explorer self, Place* place) except -1 nogil:
    """From the search that the node has just had, or else from the first search of its rows."""
    cdef PendingNode* pending = place.pending
    cdef Condition condition
    if pending.is_known and pending.stop == NONE:
        pending.tested = place.subset.tested
        adopt(place, place.subset.greedy)
    elif pending.split.column >= 0:
        condition = condition_of(self.columns, &pending.node, &pending.split)
        settle_option(self, place, &condition)
        place.subset.greedy, place.subset.tested = place.option, pending.tested
    return 0


cdef bint adopt(Place* place, Option* option) except -1 nogil:
    place.option = option
    set_split(place.pending, &option.split)
    return True


cdef int settle_option(Explorer self, Place* place, const Condition* condition) except -1 nogil:
    """Find the option that divides the rows as the node's split does, or else add it."""
    cdef const PendingNode* pending = place.pending
    cdef const Split* split = &pending.split
    cdef double loss = split_loss(&self.loss, &pending.node, split)
    cdef Option* option = place.subset.options
    while option:
        place.option = option
        if option.split.column == split.column and option.split.left_rows == split.left_rows and (
            fabs(option.loss - loss) <= self.graph.tolerance
        ) and (not split.is_grouping or same_condition(&option.condition, condition)):
            return 0
        option = option.next
    place.option = option = self.graph.option(place.subset, condition, split)
    option.loss = loss
    option.significant = self.seeding or is_allowed(split, self.log_significance)
    option.penalty = optimism(pending) if pending.node.params.correction else 0
    option.net_gain = split.gain * pending.node.scoring.gain_unit - option.penalty
    return self.graph.update(place.subset, option)


cdef double optimism(const PendingNode* pending) noexcept nogil:
    """The part of the split's gain that new rows are not expected to repeat."""
    cdef const Node* node = &pending.node
    cdef const Split* split = &pending.split
    cdef double df = degrees_of_freedom(node)
    # The gain that a unit of the statistic stands for. A tiny statistic cannot tell.
    cdef double unit = node.scoring.impurity / (node.stats.test_rows * df)
    if split.statistic > 2:
        unit = split.gain / split.statistic
    cdef double chance = df + PENALTY_PER_TRIAL * log_search_trials(pending, split)
    # A split that shows nothing on its own was picked for what lies below it, by a further search.
    chance *= 1 + exp(min(split.log_p, 0.0))
    return chance * unit * node.scoring.gain_unit


cdef uint64_t hash_rows(const Node* node) noexcept nogil:
    cdef uint64_t key = 0, mixed
    cdef Py_ssize_t i
    for i in range(node.count):
        mixed = (node.rows.index[i] + 1) * 0x9E3779B97F4A7C15ULL  # 2^64 over the golden ratio
        key += (mixed ^ (mixed >> 29)) * mixed
    return key
