from prunus._engine.core.memory cimport Growing
from prunus._engine.core.structs cimport Node, Split, Stop


cdef class Records:
    cdef Growing nodes, values, levels
    cdef int n_outputs

    cdef int add(self, const Node* node, const Split* split, double cut, Stop stop) except -1 nogil
