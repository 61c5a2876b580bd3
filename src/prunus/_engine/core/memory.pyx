"""Allocation that raises MemoryError and cannot leak."""

import numpy as np

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_FillInfo, PyBuffer_Release, PyObject_GetBuffer
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdlib cimport calloc, free, malloc, realloc
from libc.string cimport memset

cdef Py_ssize_t HUGE_PAGE = 1 << 21
cdef Py_ssize_t HEADER = 16  # bytes, which keep a block aligned


cdef void* checked(void* block) except NULL nogil:
    if not block:
        with gil:
            raise MemoryError("Not enough memory to grow the tree.")
    return block


cdef void* allocate(Py_ssize_t size, bint zeroed) except NULL nogil:
    """A block that the caller must free."""
    return checked(calloc(size + 1, 1) if zeroed else malloc(size + 1))


cdef class Arena:
    """Owns blocks and hands out their addresses. Large ones come from NumPy, for its huge pages."""

    def __cinit__(self):
        self.arrays = []

    def __dealloc__(self):
        cdef void** block
        while self.last:
            block, self.last = self.last, <void**>self.last[0]
            PyMem_Free(block)

    cdef void* take(self, Py_ssize_t count, Py_ssize_t size) except NULL:
        if count * size >= HUGE_PAGE:
            return self.hold(np.empty(count * size + 1, np.uint8), np.uint8)
        # A fit takes hundreds, and an array is slower to make. Each block points to the one before.
        cdef void** block = <void**>checked(PyMem_Malloc(HEADER + count * size + 1))
        block[0], self.last = self.last, block
        return <char*>block + HEADER

    cdef void* take_zeroed(self, Py_ssize_t count, Py_ssize_t size) except NULL:
        if count * size < HUGE_PAGE:
            return memset(self.take(count, size), 0, count * size)
        return self.hold(np.zeros(count * size + 1, np.uint8), np.uint8)

    cdef void* take_scattered(self, Py_ssize_t count, Py_ssize_t size) except NULL:
        """For random access, which is far quicker if the block lies wholly on huge pages."""
        if count * size < HUGE_PAGE:
            return self.take(count, size)
        cdef char* block = <char*>self.take(count * size + 2 * HUGE_PAGE, 1)
        return block + (HUGE_PAGE - <size_t>block % HUGE_PAGE)

    cdef void* hold(self, array, dtype) except NULL:
        """The address of a contiguous array of `dtype`; or, if it is unaligned, that of a copy."""
        if array.dtype != dtype:
            raise TypeError(f"The engine needs an array of {np.dtype(dtype)}, not {array.dtype}.")
        if not array.flags.aligned:  # as when Dask unpickles it
            array = array.copy()
        cdef Py_buffer view
        PyObject_GetBuffer(array, &view, PyBUF_SIMPLE)
        cdef void* address = view.buf
        PyBuffer_Release(&view)
        self.arrays.append(array)
        return address


cdef class Growing:
    """Bytes that are appended without the GIL, then read by NumPy without a copy."""

    def __cinit__(self):
        self.capacity = 1024
        self.data = <char*>allocate(self.capacity, False)

    def __dealloc__(self):
        free(self.data)

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, self.data, self.size, 0, flags)

    cdef void* extend(self, Py_ssize_t size) except NULL nogil:
        if self.size + size > self.capacity:
            self.data = <char*>checked(realloc(self.data, 2 * (self.size + size)))
            self.capacity = 2 * (self.size + size)
        self.size += size
        return self.data + self.size - size
