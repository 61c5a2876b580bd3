from libc.stdint cimport int64_t, uint64_t

from prunus._engine.core.memory cimport Arena
from prunus._engine.core.structs cimport Split
from prunus._engine.optimize.conditions cimport Condition, Step


cdef struct Option:  # one way to split a subset
    Condition condition
    Split split  # the same, as it divides these rows
    Subset* children[2]  # NULL until the split has been carried out
    double loss  # of its two children as leaves
    double penalty
    double net_gain  # in the criterion, less the penalty
    bint significant
    int visits
    double recut_at  # its cost when its cut was last fitted to its subtrees
    Option* next


cdef struct Best:  # the best tree of a subset that has at most some number of leaves
    double cost
    Option* option  # NULL for a leaf
    int sizes[2]  # the leaves on either side


cdef struct Key:  # all that decides which trees a node can have
    uint64_t rows  # a sum of hashed row numbers: its parent's less its sibling's
    int depth  # 0 unless the limit on depth can bind


cdef struct Subset:  # the rows that reach a node, by whichever path
    Key key
    Best* best  # by the number of leaves, from 1 up to `n_sizes`
    int n_sizes, capacity
    Option* options
    Option* greedy
    int64_t tested  # as in a `PendingNode`
    int proposals, blind_proposals  # how many it has had
    int* ranking  # the columns that can split it, the best first
    int n_ranked
    Subset* next  # in its bucket


cdef class Graph:
    cdef Arena arena
    cdef char* free_memory
    cdef Py_ssize_t free_size
    cdef Subset** buckets
    cdef int max_leaves
    cdef double tolerance

    cdef void* take(self, Py_ssize_t size) except NULL nogil
    cdef Subset* subset(self, Key key, double loss) except NULL nogil
    cdef Option* option(
        self, Subset* subset, const Condition* condition, const Split* split
    ) except NULL nogil
    cdef int update(self, Subset* subset, Option* option) except -1 nogil
    cdef Best best_with(self, Option* option, int size) noexcept nogil


cdef Option* find_option(const Subset* subset, const Condition* condition) noexcept nogil
cdef void write_tree(const Best* best, Step* steps) noexcept nogil


cdef inline Best* best_of(const Subset* subset, int size) noexcept nogil:
    return &subset.best[min(size, subset.n_sizes)]


cdef inline const Best* best_below(const Best* best, int side) noexcept nogil:
    """The subtree on one side of a tree's first split, or NULL if that side has one leaf."""
    return best_of(best.option.children[side], best.sizes[side]) if best.sizes[side] > 1 else NULL
