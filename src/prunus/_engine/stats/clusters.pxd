from prunus._engine.core.structs cimport Node, Split


cdef int weigh_clusters(Node* node) except -1 nogil
cdef int weigh_contrast(Node* node, const Split* split) except -1 nogil
