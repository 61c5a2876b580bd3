from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from prunus._engine.core.memory cimport Arena


cdef struct Step:
    double sign, limit  # a row takes the second child if sign * value >= limit
    int32_t first_child
    int32_t source
    int32_t position
    uint8_t missing_right
    uint8_t is_inner
    uint8_t by_level


cdef struct LevelSet:
    uint64_t small_codes  # a bit for each listed code below 64
    const int32_t* codes
    Py_ssize_t count


cdef class Router:
    cdef Step* steps
    cdef Py_ssize_t sure_depth  # that every row descends
    cdef LevelSet* level_sets
    cdef Arena arena
    cdef list features, kinds  # of the columns that some node splits on
    cdef const int32_t* step_of  # each position

    cdef const Step* list_features(self, const int64_t[::1] feature, columns) except NULL
    cdef int index_levels(self, levels, const int64_t[::1] count) except -1
    cdef void mark_left(
        self, Py_ssize_t position, const double* values, Py_ssize_t count, double* out
    ) noexcept nogil
