cimport cython

from prunus._engine.core.memory cimport Growing


@cython.final
cdef class Frontier:
    cdef Growing heap
    cdef Py_ssize_t splits_left  # negative for no limit

    cpdef int push(self, size_t item, double gain, Py_ssize_t start) except -1 nogil
    cpdef size_t pop(self) noexcept nogil
    cpdef bint is_empty(self) noexcept nogil
    cpdef bint take_split(self) noexcept nogil
