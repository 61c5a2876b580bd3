from libc.stdint cimport int64_t, uint8_t, uint32_t

from prunus._engine.core.memory cimport Arena
from prunus._engine.core.structs cimport Keyed
from prunus._engine.divide.pending cimport PendingNode
from prunus._engine.optimize.coarsening cimport Bands
from prunus._engine.optimize.recutting cimport Recutter
from prunus._engine.prepare.sample cimport Sample
from prunus._engine.search.histogram cimport CHUNK


cdef enum:
    MAX_PAIRED = CHUNK  # columns
    MAX_BANDS = 16
    CAREFUL_DEPTH = 3  # the few nodes above it can afford a finer search


cdef struct Question:  # "is the row in this set of bands?"
    int member  # among the paired columns; -1 for no question
    int band  # numbers: up to this band; levels: exactly this one
    double score  # of the two sides


cdef struct Subtree:  # a two-level tree
    Question root
    Question below[2]


cdef class Pairs:
    cdef Sample sample
    cdef Arena arena
    cdef int paired[MAX_PAIRED]
    cdef bint by_level[MAX_PAIRED]
    cdef int count
    cdef Bands bands
    cdef uint8_t* matrix  # positions x paired columns
    cdef uint8_t* codes  # for a block of rows
    cdef uint32_t* identity
    cdef int64_t* margins
    cdef int64_t* histograms
    cdef int64_t* cells
    cdef Subtree* subtrees  # one for each band of each paired column
    cdef double* merits
    cdef Keyed* ranking
    cdef double score_unit

    cdef int rank(self, const PendingNode* pending, Recutter recutter) except -1 nogil
    cdef int propose(self, int place, Py_ssize_t count, Recutter recutter) noexcept nogil
    cdef Subtree best_subtree(self, int member) noexcept nogil
    cdef void answer(self, Question question, Py_ssize_t count, uint8_t* sides) noexcept nogil
