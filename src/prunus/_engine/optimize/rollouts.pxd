from libc.stdint cimport int64_t

from prunus._engine.core.memory cimport Arena
from prunus._engine.core.structs cimport Columns
from prunus._engine.divide.dividing cimport Divider
from prunus._engine.divide.pending cimport PendingNode
from prunus._engine.grow.frontier cimport Frontier
from prunus._engine.optimize.conditions cimport Condition, Step
from prunus._engine.optimize.copies cimport NodeCopier
from prunus._engine.optimize.graph cimport Graph, Option, Subset
from prunus._engine.optimize.losses cimport Loss
from prunus._engine.optimize.measuring cimport Measurer


cdef struct Place:  # a node in hand, and what the graph knows of its rows
    PendingNode* pending
    Subset* subset
    Option* option  # the one to divide it by
    const Step* guide  # a tree to copy below it, or NULL to grow greedily


cdef class Explorer:
    cdef Arena arena
    cdef const Columns* columns
    cdef Divider divider
    cdef int64_t* left  # the bin of an imposed split
    cdef Measurer measurer
    cdef NodeCopier copier
    cdef Frontier frontier  # of positions in `places`
    cdef Graph graph
    cdef Loss loss
    cdef double log_significance
    cdef Place* places
    cdef int n_places
    cdef bint seeding  # the guide is the greedy tree, so its splits are taken as they are
    cdef double least_gain  # a rollout stops at splits of less net gain
    cdef double work  # rows visited

    cdef int open_root(self, Place* root) except -1 nogil
    cdef int impose(self, Place* place, const Condition* condition) except -1 nogil
    cdef int divide(self, const Place* place, Place* children) except -1 nogil
    cdef int roll_out(
        self, const Place* place, const Step* left, const Step* right, int size
    ) except -1 nogil
