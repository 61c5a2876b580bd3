from prunus._engine.core.structs cimport Node


cdef int weigh_clusters(Node* node) except -1 nogil
