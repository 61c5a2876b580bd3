from libc.stdint cimport int64_t, uint32_t

from prunus._engine.core.memory cimport Arena
from prunus._engine.core.structs cimport Keyed, Rows
from prunus._engine.grow.dividing cimport Divider
from prunus._engine.grow.pending cimport PendingNode
from prunus._engine.optimize.pairs cimport Pairs
from prunus._engine.optimize.recutting cimport Recutter
from prunus._engine.prepare.sample cimport Sample


cdef struct Outlook:  # how good a split is, with the best split in each of its children
    double gain  # of all three, in the node's units
    double evidence  # minus the sum of their log p-values
    double log_trials  # what the search for the root's column and cut is worth
    double statistic
    double log_p  # of the children's splits, allowing for the search of the root


cdef class Lookahead:
    cdef Sample sample
    cdef Divider divider
    cdef Pairs pairs
    cdef Recutter recutter
    cdef Arena arena
    cdef Rows rows  # a copy of a node's, for trials
    cdef uint32_t* entries
    cdef int64_t* halves  # two bins
    cdef double* merits
    cdef Keyed* ranking
    cdef PendingNode* trial
    cdef PendingNode* children[2]

    cdef int improve(self, PendingNode* pending) except -1 nogil
    cdef void end_trial(self) noexcept nogil
