"""The growth loop: depth first, or best first when the number of leaves is limited."""

cimport cython
from libc.math cimport fabs

from prunus._engine.grow.dividing cimport Divider
from prunus._engine.optimize.lookahead cimport Lookahead
from prunus._engine.core.memory cimport Growing
from prunus._engine.grow.partition cimport cut_of
from prunus._engine.grow.records cimport Records
from prunus._engine.prepare.sample cimport Sample
from prunus._engine.core.structs cimport MAX_LEAF_NODES, NONE
from prunus._engine.grow.pending cimport Task, free_task


cdef class Branch:
    """A node that one grower hands over for another to continue."""

    cdef readonly Py_ssize_t rows
    cdef Task* task
    cdef Sample sample  # keeps the task's rows alive

    def __dealloc__(self):
        free_task(self.task)


@cython.no_gc_clear
cdef class Grower:
    """Grows branches of one sample into its `records`, on one thread at a time."""

    cdef Sample sample
    cdef Divider divider
    cdef Lookahead lookahead
    cdef readonly Records records
    cdef Growing queue  # a heap of tasks, the highest priority first
    cdef Task* current
    cdef Task* children[2]
    cdef Py_ssize_t splits_left  # negative for no limit

    def __cinit__(self, Sample sample, max_leaves=None, int n_shares=1, run_all=None):
        self.queue = Growing()
        self.sample, self.divider = sample, Divider(sample, n_shares, run_all)
        if sample.rules.lookahead:
            self.lookahead = Lookahead(sample, self.divider)
        self.records = Records(sample.rules.n_classes)
        self.splits_left = -1 if max_leaves is None else min(max_leaves, sample.count) - 1

    def __dealloc__(self):
        free_task(self.current)
        free_task(self.children[0])
        free_task(self.children[1])
        while self.queue is not None and self.queue.size:
            free_task(self.pop())

    def grow(self, Branch branch, Py_ssize_t fewest, Py_ssize_t most):
        """Grow below a branch, or from the root if it is None.

        Nodes of `fewest` to `most` rows are not grown but returned as new branches.
        """
        cdef list handed_over = []
        if branch is not None:
            self.children[0], branch.task = branch.task, NULL
        with nogil:
            if branch is None:
                self.divider.open_root(&self.children[0])
                self.look_ahead(self.children[0])
            self.push(0)
            while self.queue.size:
                self.current = self.pop()
                self.advance(fewest, most, handed_over)
                free_task(self.current)
                self.current = NULL
        return handed_over

    cdef int look_ahead(self, Task* task) except -1 nogil:
        return 0 if self.lookahead is None else self.lookahead.improve(task)

    cdef int advance(self, Py_ssize_t fewest, Py_ssize_t most, list handed_over) except -1 nogil:
        """Record the current node and, unless it is a leaf, queue its children."""
        cdef Task* task = self.current
        cdef Task* child
        cdef int side
        if task.stop == NONE and self.splits_left == 0:
            task.stop = MAX_LEAF_NODES
        if task.stop != NONE:
            return self.records.add(&task.node, &task.split, 0, task.stop)
        cdef double cut = cut_of(
            &self.sample.columns.items[task.split.column], &task.node, &task.split
        )
        self.records.add(&task.node, &task.split, cut, NONE)
        self.splits_left -= self.splits_left > 0
        self.divider.divide(task, self.children)
        for side in range(2):
            child = self.children[side]
            self.look_ahead(child)
            if child.stop == NONE and fewest <= child.node.count <= most:
                with gil:
                    handed_over.append(self.hand_over(side))
            else:
                self.push(side)
        return 0

    cdef Branch hand_over(self, int side):
        cdef Branch branch = Branch()
        branch.sample, branch.task, self.children[side] = self.sample, self.children[side], NULL
        branch.rows = branch.task.node.count
        return branch

    cdef int push(self, int side) except -1 nogil:
        cdef Task* task = self.children[side]
        task.priority = 0
        if self.splits_left >= 0 and task.stop == NONE:
            task.priority = task.promise * task.node.gain_unit
        self.queue.extend(sizeof(Task*))
        self.children[side] = NULL
        cdef Task** heap = <Task**>self.queue.data
        cdef Py_ssize_t at = self.queue.size // sizeof(Task*) - 1
        while at and precedes(task, heap[(at - 1) // 2]):
            heap[at] = heap[(at - 1) // 2]
            at = (at - 1) // 2
        heap[at] = task
        return 0

    cdef Task* pop(self) noexcept nogil:
        self.queue.size -= sizeof(Task*)
        cdef Task** heap = <Task**>self.queue.data
        cdef Py_ssize_t count = self.queue.size // sizeof(Task*), at = 0, below
        cdef Task* first = heap[0]
        cdef Task* last = heap[count]
        while 2 * at + 1 < count:
            below = 2 * at + 1
            below += below + 1 < count and precedes(heap[below + 1], heap[below])
            if not precedes(heap[below], last):
                break
            heap[at], at = heap[below], below
        heap[at] = last
        return first


cdef inline bint precedes(const Task* a, const Task* b) noexcept nogil:
    """Priorities that differ only by rounding go from left to right."""
    if fabs(a.priority - b.priority) > 1e-10 * a.priority:
        return a.priority > b.priority
    return a.node.start < b.node.start
