from prunus._engine.core.scoring cimport task
from prunus._engine.search.scratch cimport Scratch
from prunus._engine.core.structs cimport Column, Node, Split

cdef bint scan_sorted(
    task* t, const Node* node, const Column* column, Scratch* scratch, Split* split
) noexcept nogil
