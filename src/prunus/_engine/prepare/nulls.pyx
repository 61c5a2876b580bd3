"""Copies a column of floats out of its Arrow buffers, with NaN for each null.

The libraries' own ways branch on each row, or wake their threads for each batch.
"""

import numpy as np

from libc.math cimport NAN
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

from prunus._engine.core.memory cimport Arena
from prunus._engine.prepare.arrow cimport ArrowArray, layout_of, next_chunk, validity

# For each byte of validity bits, 1 or NaN for each of its rows. A product keeps the sign of a zero.
cdef float FACTORS[256 * 8]
cdef int bit
for bit in range(256 * 8):
    FACTORS[bit] = 1 if ((bit // 8) >> (bit % 8)) & 1 else NAN


ctypedef fused real:
    float
    double


def fill_nulls(column, Py_ssize_t n_rows):
    """The values of a float32 or float64 column, in one array of that type."""
    capsule = column.__arrow_c_stream__()
    cdef char layout = layout_of(capsule)
    if layout != b"f" and layout != b"g":
        raise TypeError("The column must hold float32 or float64.")
    values = np.empty(n_rows, np.float32 if layout == b"f" else np.float64)
    cdef Arena arena = Arena()
    cdef void* out = arena.hold(values, values.dtype)
    cdef Py_ssize_t done = 0
    cdef ArrowArray chunk
    while done < n_rows:
        next_chunk(capsule, n_rows - done, &chunk)
        with nogil:
            if layout == b"f":
                copy_chunk(&chunk, <float*>out + done)
            else:
                copy_chunk(&chunk, <double*>out + done)
        done += chunk.length
        chunk.release(&chunk)
    return values


cdef void copy_chunk(const ArrowArray* chunk, real* out) noexcept nogil:
    cdef const uint8_t* valid = validity(chunk)
    cdef const float* factors
    cdef real eight[8]
    cdef int64_t row = chunk.offset, stop = chunk.offset + chunk.length, count, i
    while row < stop:
        factors = FACTORS + 8 * (valid[row >> 3] if valid else 255) + (row & 7)
        count = min(8 - (row & 7), stop - row)
        if count == 8:  # a loop of fixed length, which compilers turn into vector instructions
            memcpy(eight, chunk.buffers[1] + row * sizeof(real), 8 * sizeof(real))
            for i in range(8):
                out[i] = eight[i] * factors[i]
        else:
            memcpy(eight, chunk.buffers[1] + row * sizeof(real), count * sizeof(real))
            for i in range(count):
                out[i] = eight[i] * factors[i]
        out, row = out + count, row + count
