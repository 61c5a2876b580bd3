"""Compares rows by their fields, which `fields.pyx` makes. `fields` is fields x rows.

A value's *surprise* is minus the log of its share of the rows. Missing values go together, so they
have none.
"""

import numpy as np

from libc.math cimport log
from libc.stdint cimport int16_t, int64_t, uint16_t, uint32_t, uint64_t

cdef enum:
    TILE = 1024  # rows whose scores stay in the cache


def hash_rows(const uint16_t[:, ::1] fields, const uint64_t[::1] salts):
    """Each row's sum of its fields times their `salts`. A salt of 0 leaves a field out."""
    result = np.zeros(fields.shape[1], np.uint64)
    cdef uint64_t[::1] keys = result
    cdef Py_ssize_t field, i
    cdef uint64_t salt
    with nogil:
        for field in range(fields.shape[0]):
            salt = salts[field]
            for i in range(fields.shape[1] if salt else 0):
                keys[i] += fields[field, i] * salt
    return result


def choose_probes(const uint64_t[::1] keys, Py_ssize_t count):
    """The row of the lowest key in each of so many ranges, so that row order has no say."""
    result = np.full(count, -1, np.int64)
    cdef int64_t[::1] probes = result
    cdef uint64_t[::1] lowest = np.full(count, np.iinfo(np.uint64).max, np.uint64)
    cdef Py_ssize_t i, k
    for i in range(keys.shape[0]):
        k = (keys[i] >> 32) * <uint64_t>count >> 32
        if keys[i] < lowest[k]:
            lowest[k], probes[k] = keys[i], i
    return result[result >= 0]


def surprises(const uint16_t[:, ::1] fields, const int64_t[::1] rows):
    """Of the values of some `rows`, by fields."""
    result = np.zeros((rows.shape[0], fields.shape[0]))
    cdef double[:, ::1] surprise = result
    cdef Py_ssize_t n_rows = fields.shape[1], field, k, first, i
    cdef const uint16_t* codes
    cdef uint16_t own
    cdef uint32_t count
    with nogil:
        for field in range(fields.shape[0]):
            codes = &fields[field, 0]
            for k in range(rows.shape[0]):
                own, count, first = codes[rows[k]], 0, 0
                while codes[rows[first]] != own:
                    first += 1
                for i in range(n_rows if own and first == k else 0):
                    count += codes[i] == own
                surprise[k, field] = (
                    log(<double>n_rows / count) if count else surprise[first, field]
                )
    return result


def nearest_rows(
    const uint16_t[:, ::1] fields, const int64_t[::1] probes, const double[:, ::1] surprise,
    const uint64_t[::1] keys,
):
    """For each probe, the other row that shares the most surprise. The lowest key wins a tie."""
    result = np.array(probes)
    cdef int64_t[::1] nearest = result
    cdef int16_t[::1] best = np.zeros(probes.shape[0], np.int16)
    cdef int16_t scores[TILE]
    cdef int16_t gain, most
    cdef uint16_t own
    cdef const uint16_t* codes
    cdef Py_ssize_t start = 0, count, field, k, i
    with nogil:
        while start < fields.shape[1]:
            count = min(<Py_ssize_t>TILE, fields.shape[1] - start)
            for k in range(probes.shape[0]):
                for i in range(count):
                    scores[i] = 0
                for field in range(fields.shape[0]):
                    codes, own = &fields[field, start], fields[field, probes[k]]
                    gain = <int16_t>(16 * surprise[k, field])
                    for i in range(count):
                        scores[i] += gain if codes[i] == own else 0
                if start <= probes[k] < start + count:
                    scores[probes[k] - start] = -1
                most = -1
                for i in range(count):
                    most = max(most, scores[i])
                for i in range(count if most >= best[k] else 0):
                    if scores[i] == most and (most > best[k] or keys[start + i] < keys[nearest[k]]):
                        best[k], nearest[k] = most, start + i
            start += count
    return result
