from libc.stdint cimport int64_t, uint8_t, uint32_t

from prunus._engine.core.memory cimport Arena
from prunus._engine.core.structs cimport Columns, Split
from prunus._engine.divide.pending cimport PendingNode
from prunus._engine.search.search cimport Searcher


cdef class Measurer:
    cdef Arena arena
    cdef const Columns* columns
    cdef Searcher searcher
    cdef uint8_t* sides
    cdef uint32_t* identity
    cdef int64_t* halves  # two bins

    cdef Split* search_column(self, const PendingNode* pending, int column) except NULL nogil
    cdef bint measure(self, const PendingNode* pending, Split* split) except -1 nogil
