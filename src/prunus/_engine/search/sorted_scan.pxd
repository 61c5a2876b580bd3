from prunus._engine.core.scoring cimport target
from prunus._engine.core.structs cimport Column, Node, Split
from prunus._engine.search.scratch cimport Scratch

cdef bint scan_sorted(
    target* t, const Node* node, const Column* column, Scratch* scratch, Split* split
) noexcept nogil
