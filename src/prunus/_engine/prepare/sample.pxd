from libc.stdint cimport int32_t

from prunus._engine.core.memory cimport Arena
from prunus._engine.prepare.presort cimport Presort
from prunus._engine.core.structs cimport Columns, Rows, Rules, Span


cdef class Sample:
    cdef Rules rules
    cdef const Columns* columns
    cdef Rows rows
    cdef Span* spans
    cdef readonly Py_ssize_t count
    cdef Arena arena
    cdef Presort presort
    cdef int32_t* priors
    cdef readonly object prior_array

    cdef int set_priors(self, priors) except -1
    cdef int filter_entries(self) except -1


cdef Rules read_rules(settings, int n_classes, bint weighted)
