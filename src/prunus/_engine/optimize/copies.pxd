from libc.stdint cimport uint32_t

from prunus._engine.core.memory cimport Arena
from prunus._engine.core.structs cimport Rows
from prunus._engine.divide.pending cimport PendingNode


cdef class NodeCopier:
    cdef Arena arena
    cdef Rows rows
    cdef uint32_t* entries
    cdef int n_sorted
    cdef Py_ssize_t histogram_size

    cdef int copy(self, const PendingNode* original, PendingNode** copied) except -1 nogil
