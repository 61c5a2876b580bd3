"""Pointers into a matrix, a sparse matrix by columns (CSC) or a list of columns."""

import numpy as np

from cpython.buffer cimport PyBUF_STRIDED_RO, PyBuffer_Release, PyObject_GetBuffer
from cpython.mem cimport PyMem_Free, PyMem_Malloc

cdef dict STORAGE = {
    np.dtype(np.float64): FLOAT64,
    np.dtype(np.float32): FLOAT32,
    np.dtype(np.int64): INT64,
    np.dtype(np.int32): INT32,
    np.dtype(np.int16): INT16,
    np.dtype(np.int8): INT8,
    np.dtype(np.uint8): UINT8,
    np.dtype(np.bool_): UINT8,
}


cdef object readable(array):
    if array.dtype in STORAGE and array.flags.aligned:
        return array
    return array.astype(np.float64)


cdef class Sources:
    """The `features` of `values`, whose kinds are `kinds`."""

    def __cinit__(self, values, Py_ssize_t n_rows, features, kinds):
        self.n_rows, self.n_columns = n_rows, len(features)
        self.arrays = []
        self.columns = <Source*>PyMem_Malloc(self.n_columns * sizeof(Source) + 1)
        if not self.columns:
            raise MemoryError
        cdef Source first
        cdef Py_ssize_t j, feature, step = 0, width = 0
        cdef bint is_list = isinstance(values, (list, tuple))
        cdef bint is_matrix = not is_list and isinstance(values, np.ndarray)
        if is_matrix:
            values = readable(values)
            self.describe(&first, values)
            step, width = values.strides[1], values.shape[1]
        elif not is_list:
            self.describe_sparse(values, features)
        for j, feature in enumerate(features):
            if is_matrix:
                if feature >= width:
                    raise ValueError("The matrix has too few columns.")
                self.columns[j] = first
                self.columns[j].data += feature * step
            elif is_list:
                self.describe(&self.columns[j], readable(values[feature]))
            self.columns[j].negative_is_missing = <str>kinds[j] == "ordered"

    def __dealloc__(self):
        PyMem_Free(self.columns)

    cdef int describe(self, Source* source, object array) except -1:
        cdef Py_buffer view
        if len(array) != self.n_rows:
            raise ValueError("The columns differ in length.")
        PyObject_GetBuffer(array, &view, PyBUF_STRIDED_RO)
        source.data, source.stride = <const char*>view.buf, view.strides[0]
        PyBuffer_Release(&view)
        source.storage = STORAGE[array.dtype]
        self.arrays.append(array)
        return 0

    cdef int describe_sparse(self, matrix, features) except -1:
        if matrix.format != "csc" or matrix.shape[0] != self.n_rows:
            raise ValueError("A sparse matrix must be held by columns, and have every row.")
        if not matrix.has_canonical_format:
            raise ValueError("The rows of each sparse column must rise.")
        if self.n_columns and max(features) >= matrix.shape[1]:
            raise ValueError("The matrix has too few columns.")
        cdef const double[::1] data = np.require(matrix.data, np.float64, ["C", "A"])
        cdef const int32_t[::1] rows = np.require(matrix.indices, np.int32, ["C", "A"])
        cdef const int64_t[::1] starts = matrix.indptr.astype(np.int64)
        cdef Py_ssize_t j, feature, start, count
        self.arrays += [data, rows]
        for j, feature in enumerate(features):
            start, count = starts[feature], starts[feature + 1] - starts[feature]
            self.columns[j] = Source(NULL, 0, SPARSE, False, NULL, count, self.n_rows - count)
            if count:
                self.columns[j].data = <const char*>&data[start]
                self.columns[j].stored_rows = &rows[start]
        return 0
