from libc.stdint cimport int64_t

from prunus._engine.core.structs cimport Node, Rules, Split, Stop


cdef struct Task:  # a node that has been searched but not yet recorded or divided
    Node node
    Split split
    Stop stop
    int64_t tested
    int64_t* table  # of its narrow columns, kept so that one child's comes by subtraction
    double promise  # the gain expected of dividing it
    double priority


cdef Task* new_task(const Rules* rules, int n_sorted) except NULL nogil
cdef void free_task(Task* task) noexcept nogil
cdef int set_split(Task* task, const Split* split) except -1 nogil
