from prunus._engine.scoring cimport task
from prunus._engine.scratch cimport Scratch
from prunus._engine.structs cimport Column, Node, Split

cdef bint scan_sorted(
    task* t, const Node* node, const Column* column, Scratch* scratch, Split* split
) noexcept nogil
