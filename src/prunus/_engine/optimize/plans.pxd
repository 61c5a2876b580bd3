from prunus._engine.core.memory cimport Arena
from prunus._engine.divide.pending cimport PendingNode
from prunus._engine.optimize.conditions cimport Step
from prunus._engine.optimize.measuring cimport Measurer
from prunus._engine.optimize.recutting cimport Recutter


cdef class PlannedTree:
    cdef Arena arena
    cdef Step* steps


cdef struct Followed:  # a step that growth has taken
    int next_steps[2]


cdef class Follower:
    cdef PlannedTree tree
    cdef Arena arena
    cdef Measurer measurer
    cdef Recutter recutter
    cdef Followed* followed

    cdef int follow(
        self, PendingNode* pending, const PendingNode* parent, int side
    ) except -1 nogil
