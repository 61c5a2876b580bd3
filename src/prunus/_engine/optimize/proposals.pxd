from libc.stdint cimport int32_t

from prunus._engine.core.memory cimport Arena
from prunus._engine.core.structs cimport Keyed
from prunus._engine.optimize.conditions cimport Step
from prunus._engine.optimize.graph cimport Best
from prunus._engine.optimize.pairs cimport Pairs
from prunus._engine.optimize.recutting cimport Recutter
from prunus._engine.optimize.rollouts cimport Explorer, Place


cdef class Proposer:
    cdef Arena arena
    cdef Explorer explorer
    cdef Pairs pairs
    cdef Recutter recutter
    cdef Step* tree  # the subtree in hand
    cdef const Step** queue
    cdef double* merits
    cdef Keyed* keyed
    cdef int32_t* levels  # of a proposed grouping

    cdef int propose(self, Place* place, int size) except -1 nogil
    cdef int recut(self, Place* place, const Best* best, int size) except -1 nogil
