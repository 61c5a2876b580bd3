from libc.stdint cimport int32_t

from prunus._engine.core.memory cimport Arena
from prunus._engine.core.structs cimport Columns, GrowthParams, LevelTest, Rows, Span
from prunus._engine.prepare.presort cimport Presort


cdef class Sample:
    cdef GrowthParams params
    cdef LevelTest inherited
    cdef const Columns* columns
    cdef Rows rows
    cdef Span* spans
    cdef readonly Py_ssize_t count
    cdef Arena arena
    cdef Presort presort
    cdef int32_t* priors
    cdef readonly object prior_array

    cdef int set_priors(self, priors) except -1
    cdef Rows spare_rows(self, Arena arena) except *
    cdef int filter_entries(self) except -1


cdef GrowthParams read_params(settings, int n_classes, bint weighted, Arena arena) except *
