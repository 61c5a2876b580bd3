from libc.stdint cimport int64_t

from prunus._engine.core.scoring cimport target
from prunus._engine.core.structs cimport Column, Node, Split
from prunus._engine.search.scratch cimport Scratch

cdef bint scan_histogram(
    target* t,
    const Node* node,
    const Column* column,
    int64_t* histogram,
    int n_occupied,
    Scratch* scratch,
    Split* split,
) noexcept nogil
