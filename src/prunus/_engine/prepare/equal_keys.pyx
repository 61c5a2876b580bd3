"""Finds the rows whose hashes are equal, in one pass where sorting them would take several."""

import numpy as np

from libc.stdint cimport int64_t, uint32_t, uint64_t

from prunus._engine.core.hints cimport AHEAD, prefetch


def group_keys(const uint64_t[::1] keys):
    """Each row's code, in order of appearance; and for each code its first row and its size."""
    cdef Py_ssize_t n_rows = keys.shape[0], row, count = 0
    cdef int bits = int(2 * n_rows + 1).bit_length()
    cdef uint32_t[::1] slots = np.zeros(2 ** int(bits), np.uint32)  # a code plus 1; 0 if free
    result = np.empty((3, n_rows), np.int64)
    cdef int64_t[:, ::1] out = result
    cdef uint64_t slot, last = slots.shape[0] - 1
    with nogil:
        for row in range(n_rows):
            if row + AHEAD < n_rows:
                prefetch(&slots[slot_of(keys[row + AHEAD], bits)])
            slot = slot_of(keys[row], bits)
            while slots[slot] and keys[out[1, slots[slot] - 1]] != keys[row]:
                slot = (slot + 1) & last
            if not slots[slot]:
                out[1, count], out[2, count] = row, 0
                count += 1
                slots[slot] = count
            out[0, row] = slots[slot] - 1
            out[2, slots[slot] - 1] += 1
    return result[0], result[1, :count], result[2, :count]


cdef inline uint64_t slot_of(uint64_t key, int bits) noexcept nogil:
    return (key * 0x9E3779B97F4A7C15ULL) >> (64 - bits)
