from prunus._engine.memory cimport Arena
from prunus._engine.presort cimport Presort
from prunus._engine.structs cimport Columns, Rows, Rules, Span


cdef class Sample:
    cdef Rules rules
    cdef const Columns* columns
    cdef Rows rows
    cdef Span* spans
    cdef readonly Py_ssize_t count
    cdef Arena arena
    cdef Presort presort

    cdef int filter_entries(self) except -1


cdef Rules read_rules(settings, int n_classes, bint weighted)
