from libc.stdint cimport int64_t

from prunus._engine.core.scoring cimport task
from prunus._engine.search.scratch cimport Scratch
from prunus._engine.core.structs cimport Column, Node, Split

cdef bint scan_table(
    task* t,
    const Node* node,
    const Column* column,
    int64_t* table,
    int n_occupied,
    Scratch* scratch,
    Split* split,
) noexcept nogil
