from prunus._engine.core.memory cimport Growing
from prunus._engine.core.structs cimport Columns, Node, Split, Stop


cdef class Records:
    cdef Growing nodes, values, levels
    cdef int n_outputs

    cdef int add(
        self, const Columns* columns, const Node* node, const Split* split, Stop stop
    ) except -1 nogil
