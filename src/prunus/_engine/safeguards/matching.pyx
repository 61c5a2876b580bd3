"""Hashes and counts the fields of rows.

`fields` is fields x rows, as `fields.pyx` makes them. A set of fields is a bit mask.
"""

import numpy as np

from libc.stdint cimport uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from prunus._engine.core.memory cimport Arena

cdef enum:
    FEW_CODES = 256
    AT_ONCE = 4  # fields that are added to a key while it is in a register


cdef class Matcher:
    """Of `fields`, any past the first `n_columns` is the target."""

    def __cinit__(self, fields, Py_ssize_t n_columns):
        self.n_columns, self.arena = n_columns, Arena()
        self.n_fields, self.n_rows = fields.shape
        if not 0 < n_columns <= self.n_fields <= FIELDS:
            raise ValueError(f"There must be 1 to {FIELDS} fields.")
        cdef const uint16_t* first = <const uint16_t*>self.arena.hold(fields, np.uint16)
        cdef Py_ssize_t field, i, room = 4 * FEW_CODES
        cdef uint16_t bits
        for field in range(self.n_fields):
            self.codes[field], bits = first + field * self.n_rows, 0
            for i in range(self.n_rows):
                bits |= first[field * self.n_rows + i]
            self.n_codes[field], room = bits + 1, max(room, bits + 1)
        self.counts = <uint32_t*>self.arena.take_zeroed(room, sizeof(uint32_t))

    def keys(self, uint64_t shared):
        """For each row, a hash of the `shared` fields: the sum of one term for each."""
        result = np.empty(self.n_rows, np.uint64)
        cdef uint64_t[::1] keys = result
        cdef Py_ssize_t start = 0, count
        with nogil:
            while start < self.n_rows:
                count = min(<Py_ssize_t>TILE, self.n_rows - start)
                self.hash_rows(shared, start, count, &keys[start])
                start += count
        return result

    cdef void hash_rows(
        self, uint64_t shared, Py_ssize_t start, Py_ssize_t count, uint64_t* keys
    ) noexcept nogil:
        cdef const uint16_t* codes[FIELDS + AT_ONCE]
        cdef uint64_t salts[FIELDS + AT_ONCE]
        cdef uint64_t key
        cdef Py_ssize_t field, turn, i, k, n_shared = 0
        for field in range(self.n_fields):
            codes[n_shared], salts[n_shared] = self.codes[field] + start, salt_of(field)
            n_shared += shared >> field & 1
        for k in range(n_shared, n_shared + AT_ONCE):
            codes[k], salts[k] = self.codes[0], 0
        memset(keys, 0, count * sizeof(uint64_t))
        for turn in range((n_shared + AT_ONCE - 1) // AT_ONCE):
            for i in range(count):
                key = keys[i]
                for k in range(AT_ONCE):
                    key += codes[AT_ONCE * turn + k][i] * salts[AT_ONCE * turn + k]
                keys[i] = key

    cdef void count_codes(
        self, Py_ssize_t field, const uint16_t* codes, Py_ssize_t count
    ) noexcept nogil:
        """Few codes are counted four times over, since each count must wait for the last."""
        cdef uint32_t* counts = self.counts
        cdef Py_ssize_t i, k, whole = count // 4 * 4 * (self.n_codes[field] <= FEW_CODES)
        for i in range(0, whole, 4):
            for k in range(4):
                counts[k * FEW_CODES + codes[i + k]] += 1
        for i in range(self.n_codes[field] if whole else 0):
            for k in range(1, 4):
                counts[i], counts[k * FEW_CODES + i] = counts[i] + counts[k * FEW_CODES + i], 0
        for i in range(whole, count):
            counts[codes[i]] += 1

    cdef void clear_counts(self, Py_ssize_t field) noexcept nogil:
        memset(self.counts, 0, self.n_codes[field] * sizeof(uint32_t))
