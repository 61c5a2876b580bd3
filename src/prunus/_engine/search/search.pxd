from libc.stdint cimport int64_t

from prunus._engine.core.memory cimport Arena
from prunus._engine.core.structs cimport Columns, GrowthParams, Node, Split
from prunus._engine.search.scratch cimport Scratch


cdef struct Choice:  # the outcome of searching some columns
    Split split
    int64_t tested  # the priors of the columns that could be split


cdef class Searcher:
    cdef const Columns* columns
    cdef Arena arena
    cdef Scratch scratch
    cdef Split trial
    cdef Choice choices[2]  # one for each child of a split
    cdef Py_ssize_t first, last  # its share of the columns
    cdef Py_ssize_t work  # cells visited since the last check for an interrupt

    cdef int count_work(self, Py_ssize_t cells) except -1 nogil
    cdef int fill_histogram(
        self, const Node* node, int64_t* histogram, int64_t* whole
    ) except -1 nogil
    cdef int search(
        self, const Node* node, int64_t* histogram, Choice* choice, double* merits
    ) except -1 nogil


cdef Searcher new_searcher(const Columns* columns, const GrowthParams* params, Py_ssize_t n_rows)
cdef bint is_better(const Node* node, const Split* a, const Split* b) noexcept nogil
cdef int conclude(const Node* node, Split* split, int64_t tested) except -1 nogil
