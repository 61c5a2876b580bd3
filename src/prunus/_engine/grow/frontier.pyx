"""The order in which nodes are split, in memory and on a cluster."""

cimport cython
from libc.math cimport fabs

from prunus._engine.core.memory cimport Growing


cdef struct Waiting:
    size_t item
    double gain
    Py_ssize_t start


@cython.final
cdef class Frontier:
    """The nodes that wait to be split: depth first, or best first if there is a limit on leaves."""

    def __cinit__(self, max_leaves):
        self.heap = Growing()
        self.splits_left = -1 if max_leaves is None else min(max_leaves, 2**62) - 1

    cpdef int push(self, size_t item, double gain, Py_ssize_t start) except -1 nogil:
        """`item` stands for a node that has `start` rows to its left."""
        cdef Waiting node = Waiting(item, gain if self.splits_left >= 0 else 0, start)
        self.heap.extend(sizeof(Waiting))
        cdef Waiting* heap = <Waiting*>self.heap.data
        cdef Py_ssize_t at = self.heap.size // sizeof(Waiting) - 1
        while at and precedes(&node, &heap[(at - 1) // 2]):
            heap[at] = heap[(at - 1) // 2]
            at = (at - 1) // 2
        heap[at] = node
        return 0

    cpdef size_t pop(self) noexcept nogil:
        self.heap.size -= sizeof(Waiting)
        cdef Waiting* heap = <Waiting*>self.heap.data
        cdef Py_ssize_t count = self.heap.size // sizeof(Waiting), at = 0, below
        cdef Waiting first = heap[0], last = heap[count]
        while 2 * at + 1 < count:
            below = 2 * at + 1
            below += below + 1 < count and precedes(&heap[below + 1], &heap[below])
            if not precedes(&heap[below], &last):
                break
            heap[at], at = heap[below], below
        heap[at] = last
        return first.item

    cpdef bint is_empty(self) noexcept nogil:
        return self.heap.size == 0

    cpdef bint take_split(self) noexcept nogil:
        """Use up one split, or return False if the limit on leaves allows no more."""
        if self.splits_left == 0:
            return False
        self.splits_left -= self.splits_left > 0
        return True


cdef inline bint precedes(const Waiting* a, const Waiting* b) noexcept nogil:
    """Gains that differ only by rounding go from left to right."""
    if fabs(a.gain - b.gain) > 1e-10 * a.gain:
        return a.gain > b.gain
    return a.start < b.start
