"""The splits that are tried at a node, beside its greedy one.

A node takes them in turns from three sources: the splits lower in its best tree, the best splits of
other columns, and a blind order that in time reaches every cut. Pairs of columns and recutting add
a few more.
"""

from libc.math cimport NAN
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy, memset

from prunus._engine.core.memory cimport Arena
from prunus._engine.core.ordering cimport sort_keyed
from prunus._engine.core.structs cimport (
    CATEGORY, FEW_LEVELS, SORTED, Column, Columns, Keyed, Node, Split,
)
from prunus._engine.divide.pending cimport PendingNode
from prunus._engine.optimize.conditions cimport Condition, Step, child_step, condition_of
from prunus._engine.optimize.graph cimport Best, Subset, best_of, find_option, write_tree
from prunus._engine.optimize.losses cimport ERRORS
from prunus._engine.optimize.pairs cimport Pairs
from prunus._engine.optimize.ranks cimport Ranks, ranks_of, value_of_rank
from prunus._engine.optimize.recutting cimport Recut, Recutter
from prunus._engine.optimize.rollouts cimport Explorer, Place

# How many of the best two-level trees have their roots tried.
cdef int PAIRED_ROOTS = 2
# Scoring the histograms of a column's pairs costs about as much as filling them from so many rows.
cdef double PAIR_ROWS = 1000


cdef class Proposer:
    """Proposes splits, and has `explorer` roll them out to a `size` in leaves."""

    def __cinit__(self, Explorer explorer):
        cdef const Columns* columns = explorer.columns
        cdef int max_leaves = explorer.graph.max_leaves
        self.explorer, self.arena = explorer, Arena()
        self.pairs = Pairs(explorer.divider.sample)
        self.recutter = Recutter(explorer.divider.sample, max(max_leaves, 2))
        self.tree = <Step*>self.arena.take(2 * max_leaves, sizeof(Step))
        self.queue = <const Step**>self.arena.take(2 * max_leaves, sizeof(Step*))
        self.merits = <double*>self.arena.take(columns.count, sizeof(double))
        self.keyed = <Keyed*>self.arena.take(2 * columns.count, sizeof(Keyed))
        self.levels = <int32_t*>self.arena.take(columns.most_bins, sizeof(int32_t))

    cdef int propose(self, Place* place, int size) except -1 nogil:
        """Try the node's next proposal."""
        cdef Subset* subset = place.subset
        # Of five turns, columns and lower splits get two each. The blind order gains the least.
        cdef int turn = subset.proposals % 5, rank = 1 + subset.proposals // 5 * 2 + turn // 2
        subset.proposals += 1
        if not subset.ranking:
            rank_columns(self, place)
            if size > 2 and runs_dry(place, size):
                try_pairs(self, place, size)
        if turn % 2:
            return try_lower_split(self, place, size)
        if turn < 4 and rank < subset.n_ranked:
            return try_column(self, place, subset.ranking[rank], size)
        return try_blindly(self, place, size)

    cdef int recut(self, Place* place, const Best* best, int size) except -1 nogil:
        """Fit a tree's first split to its subtrees, and try the result above those subtrees."""
        cdef const Node* node = &place.pending.node
        cdef int j, column = best.option.condition.column
        cdef Recut found
        cdef double most = 0
        write_tree(best, self.tree)
        self.recutter.route(node, self.tree)
        self.explorer.work += node.count
        if not self.recutter.score(node, &self.explorer.loss):
            return 0
        # Only for errors does the ordinary search miss the best column for given estimates.
        if self.explorer.loss.kind == ERRORS:
            self.explorer.work += node.count
            for j in range(self.explorer.columns.count):
                if self.recutter.recut(j, &found) and found.gain > most * (1 + 1e-9):
                    most, column = found.gain, j
        if self.recutter.recut(column, &found) and self.explorer.impose(place, &found.condition):
            roll_out(
                self, place, child_step(self.tree, found.swapped),
                child_step(self.tree, not found.swapped), size,
            )
        return 0


cdef int roll_out(
    Proposer self, const Place* place, const Step* left, const Step* right, int size
) except -1 nogil:
    cdef const Node* node = &place.pending.node
    if size > 2 and node.depth + 1 < node.params.max_depth and place.option.significant:
        self.explorer.roll_out(place, left, right, size)
    return 0


cdef int impose_new(Proposer self, Place* place, const Condition* condition) except -1 nogil:
    """Return whether the split is admissible and has yet to be rolled out."""
    return (
        not find_option(place.subset, condition)
        and self.explorer.impose(place, condition)
        and not place.option.children[0]
    )


cdef int try_greedily(
    Proposer self, Place* place, const Condition* condition, int size
) except -1 nogil:
    return impose_new(self, place, condition) and roll_out(self, place, NULL, NULL, size)


cdef int try_split(
    Proposer self, Place* place, const Node* node, const Split* split, int size
) except -1 nogil:
    cdef Condition condition = condition_of(self.explorer.columns, node, split)
    condition.listed = self.levels  # the next search would overwrite them
    memcpy(self.levels, split.listed, split.n_listed * sizeof(int32_t))
    return try_greedily(self, place, &condition, size)


cdef int try_lower_split(Proposer self, Place* place, int size) except -1 nogil:
    """Raise the highest untried split of the node's best tree to the top.

    That whole tree then guides both sides, which keeps what the search has found so far.
    """
    cdef int head = 0, tail = 1, side
    cdef const Step* step
    write_tree(best_of(place.subset, size), self.tree)
    self.queue[0] = self.tree
    while head < tail:
        step, head = self.queue[head], head + 1
        if step.size == 1:
            continue
        if impose_new(self, place, &step.condition):
            return roll_out(self, place, self.tree, self.tree, size)
        for side in range(2):
            self.queue[tail], tail = child_step(step, side), tail + 1
    return 0


cdef int rank_columns(Proposer self, const Place* place) except -1 nogil:
    """By their best splits. A column that has none is left out."""
    cdef Subset* subset = place.subset
    cdef const PendingNode* pending = place.pending
    cdef int j, count = 0, n_columns = self.explorer.columns.count
    self.recutter.searcher.first, self.recutter.searcher.last = 0, n_columns
    self.recutter.searcher.search(
        &pending.node, pending.histogram, &self.recutter.searcher.choices[0], self.merits
    )
    self.explorer.work += pending.node.count / 2
    for j in range(n_columns):
        self.keyed[count] = Keyed(-<float>self.merits[j], j)  # so that rounding decides nothing
        count += self.merits[j] > -1e299
    sort_keyed(self.keyed, self.keyed + count, count)
    subset.ranking, subset.n_ranked = <int*>self.explorer.graph.take(count * sizeof(int)), count
    for j in range(count):
        subset.ranking[j] = self.keyed[j].item
    return 0


cdef int try_column(Proposer self, Place* place, int column, int size) except -1 nogil:
    cdef const Split* split = self.explorer.measurer.search_column(place.pending, column)
    return split.column >= 0 and try_split(self, place, &place.pending.node, split, size)


cdef inline bint runs_dry(const Place* place, int size) noexcept nogil:
    """Whether greedy growth finds too little here. Only then are pairs worth what they cost."""
    cdef int enough = size // 2 if place.pending.node.depth == 0 else 1
    return best_of(place.subset, size).cost == best_of(place.subset, enough).cost


cdef int try_pairs(Proposer self, Place* place, int size) except -1 nogil:
    """The roots of the best two-level trees, which no column need show on its own."""
    cdef const Node* node = &place.pending.node
    cdef Split* split
    cdef int i, column
    self.pairs.rank(place.pending, self.recutter)
    self.explorer.work += self.pairs.count * (node.count + PAIR_ROWS) / 4
    for i in range(min(self.pairs.count, PAIRED_ROOTS)):
        column = self.pairs.propose(i, node.count, self.recutter)
        if column >= 0 and self.recutter.score(node, &self.explorer.loss):
            if self.recutter.search(column, &split):
                try_split(self, place, node, split, size)
    return 0


cdef int try_blindly(Proposer self, Place* place, int size) except -1 nogil:
    """The next split in an order that ignores the target. Better columns get further in theirs."""
    cdef Subset* subset = place.subset
    cdef int rank = subset.blind_proposals, diagonal = 0  # of the table of columns x their splits
    subset.blind_proposals += 1
    while rank >= min(diagonal + 1, subset.n_ranked):
        rank -= min(diagonal + 1, subset.n_ranked)
        diagonal += 1
    cdef int j = subset.ranking[rank], number = diagonal - rank + 1
    cdef const Column* column = &self.explorer.columns.items[j]
    cdef Condition condition
    if column.meaning != CATEGORY:
        condition = nth_cut(self.explorer.columns, &place.pending.node, j, number)
    elif column.n_bins <= FEW_LEVELS:
        condition = nth_grouping(column, j, number, self.levels)
    else:
        return 0
    return try_greedily(self, place, &condition, size)


cdef Condition nth_grouping(
    const Column* column, int j, int number, int32_t* listed
) noexcept nogil:
    """Each bit of the number sends one level right, and the next one the missing values."""
    cdef int level, n_levels = column.n_bins - 2, count = 0
    for level in range(n_levels):
        listed[count] = level
        count += number >> level & 1
    return Condition(j, NAN, not number >> n_levels & 1, listed, count)


cdef Condition nth_cut(const Columns* columns, const Node* node, int j, int number) noexcept nogil:
    """The median, then the quartiles, the octiles and so on: the number's bits, reversed."""
    cdef double share = 0, part = 0.5
    cdef bint missing_left = False
    while number:
        share, missing_left = share + part * (number & 1), missing_left ^ (number & 1)
        part, number = part / 2, number >> 1
    return Condition(j, quantile(columns, node, j, share), missing_left, NULL, 0)


cdef double quantile(const Columns* columns, const Node* node, int j, double share) noexcept nogil:
    """Of the values of a column that can split the node, and so has some."""
    cdef const Column* column = &columns.items[j]
    cdef Ranks ranks
    cdef uint32_t counts[256]
    cdef Py_ssize_t i, rank
    if column.layout == SORTED:
        ranks = ranks_of(column, node)
        return value_of_rank(&ranks, <Py_ssize_t>(share * ranks.count))
    memset(counts, 0, sizeof(counts))
    for i in range(node.count):
        counts[columns.narrow[<Py_ssize_t>node.rows.index[i] * columns.n_narrow + column.slot]] += 1
    i, rank = 1, <Py_ssize_t>(share * (node.count - counts[0]))
    while rank >= counts[i]:
        i, rank = i + 1, rank - counts[i]
    return column.values[i]
