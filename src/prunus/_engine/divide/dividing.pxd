from cpython.ref cimport PyObject
from libc.stdint cimport int64_t, uint8_t, uint32_t

from prunus._engine.core.memory cimport Arena
from prunus._engine.core.structs cimport Columns, GrowthParams
from prunus._engine.divide.pending cimport PendingNode
from prunus._engine.prepare.sample cimport Sample


cdef class Divider:
    cdef Sample sample
    cdef const Columns* columns
    cdef Arena arena
    cdef list searchers
    cdef PyObject** searcher  # the same, for use without the GIL
    cdef Py_ssize_t* bounds  # of each searcher's share of the columns
    cdef char** spare  # for each searcher
    cdef int n_shares
    cdef object run_all
    cdef uint8_t* sides
    cdef uint32_t* destination
    cdef double* class_squares
    cdef double* merits  # of each column, while the root is searched for priors
    cdef Py_ssize_t histogram_size, histogram_rows
    # The split being carried out. `fresh` is the root, or the children, smaller first.
    cdef const PendingNode* parent
    cdef PendingNode* fresh[2]
    cdef bint swapped, subtract

    cdef int describe_root(self, const GrowthParams* params, PendingNode** root) except -1 nogil
    cdef int open_root(self, PendingNode** root) except -1 nogil
    cdef int divide(self, PendingNode* parent, PendingNode** children) except -1 nogil
    cdef int describe_children(
        self, PendingNode* parent, Py_ssize_t n_left, PendingNode** children
    ) except -1 nogil
    cdef int search_fresh(self, Py_ssize_t count) except -1 nogil
    cdef int do_share(self, int share, Py_ssize_t first, Py_ssize_t last) except -1 nogil
    cdef int64_t* new_histogram(self) except NULL nogil
