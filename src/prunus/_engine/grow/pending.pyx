"""The memory of a node that is waiting to be divided."""

from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from prunus._engine.core.memory cimport allocate
from prunus._engine.core.structs cimport NONE, Rules, Span, Split


cdef Task* new_task(const Rules* rules, int n_sorted) except NULL nogil:
    cdef Task* task = <Task*>allocate(
        sizeof(Task) + rules.width * (2 * sizeof(int64_t) + sizeof(int)) + n_sorted * sizeof(Span),
        False,
    )
    task.node.rules = rules
    task.node.spans = <Span*>(task + 1)
    task.node.total = <int64_t*>(task.node.spans + n_sorted)
    task.split.left = task.node.total + rules.width
    task.node.present = <int*>(task.split.left + rules.width)
    task.split.column, task.split.listed, task.split.n_listed = -1, NULL, 0
    task.table, task.stop, task.tested = NULL, NONE, 0
    return task


cdef void free_task(Task* task) noexcept nogil:
    if task:
        free(task.split.listed)
        free(task.table)
        free(task)


cdef int set_split(Task* task, const Split* split) except -1 nogil:
    """Give the task its own copy of a split."""
    cdef int64_t* left = task.split.left
    cdef int32_t* listed = NULL
    if split.n_listed:
        listed = <int32_t*>allocate(split.n_listed * sizeof(int32_t), False)
        memcpy(listed, split.listed, split.n_listed * sizeof(int32_t))
    free(task.split.listed)
    memcpy(left, split.left, task.node.rules.width * sizeof(int64_t))
    task.split = split[0]
    task.split.left, task.split.listed = left, listed
    return 0
