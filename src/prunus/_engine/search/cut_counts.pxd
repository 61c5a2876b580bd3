from prunus._engine.core.structs cimport Column, Node

cdef double count_cuts(const Node* node, const Column* column, double enough) noexcept nogil
