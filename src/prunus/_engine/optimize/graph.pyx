"""Every split that the search has tried, and the best tree of each size that they can form.

A subset's best tree of `n` leaves is the cheapest of its options, with the leaves shared between
the two children in the best way. A cost is a loss plus the penalties of the splits.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from prunus._engine.core.memory cimport Arena
from prunus._engine.core.structs cimport Split
from prunus._engine.optimize.conditions cimport Condition, Step, same_condition

cdef enum:
    N_BUCKETS = 1 << 12
    CHUNK_BYTES = 1 << 18


cdef class Graph:
    """Costs that differ by less than `tolerance` are equal, and the earlier tree stays."""

    def __cinit__(self, int max_leaves):
        self.arena, self.max_leaves = Arena(), max_leaves
        self.buckets = <Subset**>self.arena.take_zeroed(N_BUCKETS, sizeof(Subset*))

    cdef void* take(self, Py_ssize_t size) except NULL nogil:
        """Zeroed memory that lasts as long as the graph."""
        size = (size + 8) & ~7
        if size > self.free_size:
            self.free_size = max(size, <Py_ssize_t>CHUNK_BYTES)
            with gil:
                self.free_memory = <char*>self.arena.take_zeroed(self.free_size, 1)
        self.free_memory, self.free_size = self.free_memory + size, self.free_size - size
        return self.free_memory - size

    cdef Subset* subset(self, Key key, double loss) except NULL nogil:
        """The subset with this key, or else a new one with this loss as a leaf."""
        cdef Subset** bucket = &self.buckets[(key.rows >> 32) % N_BUCKETS]
        cdef Subset* subset = bucket[0]
        while subset and not same_key(&subset.key, &key):
            subset = subset.next
        if subset:
            return subset
        subset = <Subset*>self.take(sizeof(Subset))
        subset.key, subset.next, bucket[0] = key, bucket[0], subset
        subset.best, subset.n_sizes, subset.capacity = <Best*>self.take(3 * sizeof(Best)), 1, 2
        subset.best[1].cost = loss
        return subset

    cdef Option* option(
        self, Subset* subset, const Condition* condition, const Split* split
    ) except NULL nogil:
        """A new option, with its own copy of the levels. Its split keeps no sums."""
        cdef Py_ssize_t size = condition.n_listed * sizeof(int32_t)
        cdef Option* option = <Option*>self.take(sizeof(Option) + size)
        option.condition, option.split = condition[0], split[0]
        option.condition.listed = option.split.listed = <int32_t*>(option + 1)
        option.split.left, option.split.n_left_levels = NULL, 0
        if size:
            memcpy(option.condition.listed, condition.listed, size)
        option.next, subset.options = subset.options, option
        return option

    cdef int update(self, Subset* subset, Option* option) except -1 nogil:
        """Let a subset's best trees use an option, whose children may have improved."""
        cdef int size, most = 2
        cdef Best* best = subset.best
        cdef Best rival
        if option.children[0]:
            most = min(option.children[0].n_sizes + option.children[1].n_sizes, self.max_leaves)
        if most > subset.capacity:
            subset.capacity = min(most + most // 2, self.max_leaves)
            best = <Best*>self.take((subset.capacity + 1) * sizeof(Best))
            memcpy(best, subset.best, (subset.n_sizes + 1) * sizeof(Best))
        for size in range(subset.n_sizes, most):
            best[size + 1] = best[size]
        subset.best, subset.n_sizes = best, max(subset.n_sizes, most)
        for size in range(2, subset.n_sizes + 1):
            rival = self.best_with(option, size)
            if rival.cost < best[size].cost - self.tolerance:
                best[size] = rival
        return 0

    cdef Best best_with(self, Option* option, int size) noexcept nogil:
        """The best tree of at most `size` leaves that starts with an option."""
        cdef const Subset* left = option.children[0]
        cdef const Subset* right = option.children[1]
        cdef Best best
        cdef double cost
        cdef int n_left
        best.cost, best.option, best.sizes[0], best.sizes[1] = INFINITY, option, 1, 1
        if not option.significant:
            return best
        best.cost = option.loss + option.penalty
        if not left:
            return best
        size = min(size, left.n_sizes + right.n_sizes)
        for n_left in range(max(1, size - right.n_sizes), min(left.n_sizes, size - 1) + 1):
            cost = left.best[n_left].cost + right.best[size - n_left].cost + option.penalty
            if cost < best.cost - self.tolerance:
                best.cost, best.sizes[0], best.sizes[1] = cost, n_left, size - n_left
        return best


cdef inline bint same_key(const Key* a, const Key* b) noexcept nogil:
    return a.rows == b.rows and a.depth == b.depth


cdef Option* find_option(const Subset* subset, const Condition* condition) noexcept nogil:
    cdef Option* option = subset.options
    while option and not same_condition(&option.condition, condition):
        option = option.next
    return option


cdef void write_tree(const Best* best, Step* steps) noexcept nogil:
    """Write a best tree in preorder."""
    cdef int side
    steps.size = 1
    if best and best.option:
        steps.condition = best.option.condition
        for side in range(2):
            write_tree(best_below(best, side), steps + steps.size)
            steps.size += steps[steps.size].size
