from libc.stdint cimport int32_t, int64_t

from prunus._engine.core.memory cimport Arena
from prunus._engine.predict.descent cimport Step, Steps


cdef class Router:
    cdef Steps tree
    cdef int32_t* step_of  # each position
    cdef Arena arena
    cdef list features, kinds  # of the columns that some node splits on

    cdef int list_features(self, const int64_t[::1] feature, columns) except -1
    cdef int find_depths(self, nodes) except -1
    cdef int index_levels(self, nodes) except -1
    cdef void mark_left(
        self, Py_ssize_t position, const double* values, Py_ssize_t count, double* out
    ) noexcept nogil
