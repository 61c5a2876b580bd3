"""Hashes each row's content, to put rows in an order of their own.

A key is a sum of one hash for each column. What is hashed is the value's rank among the column's
distinct values (0 if missing), so keys depend neither on units nor on how a column is stored.
"""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from prunus._engine.core.hints cimport AHEAD, prefetch
from prunus._engine.core.interrupts cimport check_interrupt
from prunus._engine.core.structs cimport CATEGORY, IGNORED, NARROW, SORTED, Column, Columns, Span
from prunus._engine.prepare.presort cimport Presort

cdef enum:
    TILE = 512  # rows whose narrow codes stay in the cache


cdef inline uint64_t rank_key(uint64_t salt, uint64_t rank) noexcept nogil:
    cdef uint64_t mixed = (salt << 32 | rank) * 0x9E3779B97F4A7C15ULL
    mixed = (mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15ULL
    return mixed ^ mixed >> 29


def rank_keys(uint64_t salt, Py_ssize_t count):
    """The hash of each rank of one column."""
    result = np.empty(count, np.uint64)
    cdef uint64_t[::1] keys = result
    cdef Py_ssize_t rank
    for rank in range(count):
        keys[rank] = rank_key(salt, rank)
    return result


def count_values(Presort presort):
    """How many distinct values each column has, missing ones aside."""
    result = np.zeros(presort.columns.count, np.int64)
    cdef int64_t[::1] counts = result
    cdef const Column* column
    cdef const Span* span
    cdef Py_ssize_t j
    for j in range(presort.columns.count):
        column = &presort.columns.items[j]
        if column.layout == SORTED:
            span = &presort.spans[column.slot]
            counts[j] = span.below + span.above - column.n_ties
            counts[j] += has_frequent(&presort.columns, span)
        elif column.layout != IGNORED:
            counts[j] = column.n_bins - 1 - (column.meaning == CATEGORY)
    return result


def row_keys(Presort presort, const int64_t[::1] salts):
    """Each column's salt is below 2^32. One of 0 leaves it out."""
    if presort.spent or len(salts) != presort.columns.count:
        raise ValueError("The columns do not fit the presort.")
    result = np.zeros(presort.columns.n_rows, np.uint64)
    cdef uint64_t[::1] keys = result
    cdef uint64_t shared = 0
    cdef const Columns* columns = &presort.columns
    cdef const Column* column
    cdef Py_ssize_t j, i, start = 0
    with nogil:
        for j in range(columns.count):
            column = &columns.items[j]
            if not salts[j] or column.layout == NARROW:
                continue
            if column.layout == SORTED:
                shared += add_sorted(columns, &presort.spans[column.slot], salts[j], &keys[0])
            else:
                for i in range(columns.n_rows):
                    keys[i] += rank_key(salts[j], columns.wide[column.slot * columns.n_rows + i])
            if columns.n_rows > 100000:
                check_interrupt(columns)
        while start < columns.n_rows and columns.n_narrow:
            for j in range(columns.count):
                if salts[j] and columns.items[j].layout == NARROW:
                    add_narrow(columns, columns.items[j].slot, start, salts[j], &keys[0])
            start += TILE
    result += np.uint64(shared)
    return result


cdef inline bint has_frequent(const Columns* columns, const Span* span) noexcept nogil:
    return span.below + span.above + span.missing < columns.n_rows


cdef inline void add_narrow(
    const Columns* columns, int slot, Py_ssize_t start, uint64_t salt, uint64_t* keys
) noexcept nogil:
    cdef const uint8_t* codes = columns.narrow + slot
    cdef Py_ssize_t i, stride = columns.n_narrow
    for i in range(start, min(start + TILE, columns.n_rows)):
        keys[i] += rank_key(salt, codes[i * stride])


cdef uint64_t add_sorted(
    const Columns* columns, const Span* span, uint64_t salt, uint64_t* keys
) noexcept nogil:
    """Rows of the most frequent value have no entries, so return its hash for all rows to add."""
    cdef const uint32_t* entries = span.entries
    cdef Py_ssize_t listed = span.below + span.above, i
    cdef uint64_t frequent = 0
    cdef uint64_t rank = add_run(entries, span.below, salt, 0, keys)
    if has_frequent(columns, span):
        rank += 1
        frequent = rank_key(salt, rank)
    add_run(entries + span.below, span.above, salt, rank, keys)
    for i in range(listed, listed + span.missing):
        keys[entries[i] >> 2] += rank_key(salt, 0)
    for i in range(listed + span.missing if frequent else 0):
        keys[entries[i] >> 2] -= frequent
    return frequent


cdef inline uint64_t add_run(
    const uint32_t* entries, Py_ssize_t count, uint64_t salt, uint64_t rank, uint64_t* keys
) noexcept nogil:
    """Return the last rank. An unspent presort marks the entries that tie with the one before."""
    cdef Py_ssize_t i
    for i in range(count):
        if i + AHEAD < count:
            prefetch(keys + (entries[i + AHEAD] >> 2))
        rank += 1 - (entries[i] & 1)
        keys[entries[i] >> 2] += rank_key(salt, rank)
    return rank
