# Blocks of memory that are freed with their owner.

cdef class Arena:
    cdef list arrays
    cdef void** last

    cdef void* take(self, Py_ssize_t count, Py_ssize_t size) except NULL
    cdef void* take_zeroed(self, Py_ssize_t count, Py_ssize_t size) except NULL
    cdef void* take_scattered(self, Py_ssize_t count, Py_ssize_t size) except NULL
    cdef void* hold(self, array, dtype) except NULL


cdef class Growing:
    cdef char* data
    cdef Py_ssize_t size, capacity

    cdef void* extend(self, Py_ssize_t size) except NULL nogil


cdef void* allocate(Py_ssize_t size, bint zeroed) except NULL nogil
