from libc.stdint cimport int64_t, uint8_t, uint32_t

from prunus._engine.optimize.coarsening cimport Bands
from prunus._engine.core.memory cimport Arena
from prunus._engine.prepare.sample cimport Sample
from prunus._engine.core.scoring cimport task
from prunus._engine.core.structs cimport Node


cdef enum:
    MAX_PAIRED = 64  # columns
    MAX_BANDS = 16
    CAREFUL_DEPTH = 3  # the few nodes above it can afford a finer search


cdef struct Question:  # "is the row in this set of bands?"
    int member  # among the paired columns; -1 for no question
    int band  # numbers: up to this band; levels: exactly this one
    double score  # of the two sides


cdef struct Sketch:  # a two-level tree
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
    cdef int64_t* tables
    cdef int64_t* cells
    cdef Sketch* sketches  # one for each band of each paired column

    cdef Sketch best_sketch(self, int member, double grain) noexcept nogil
    cdef void answer(self, Question question, Py_ssize_t count, uint8_t* sides) noexcept nogil


cdef int sketch_pairs(task* t, Pairs pairs, const Node* node) except -1 nogil
cdef void tally_positions(
    task* t, Pairs pairs, const Node* node, const uint8_t* codes, int count, int n_bins,
    int64_t* table,
) noexcept nogil
