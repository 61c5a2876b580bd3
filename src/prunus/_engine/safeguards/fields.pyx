"""Codes the columns in which rows tie, so that rows can be compared.

A *field* holds the last 16 bits of the rank of each row's value in a column, or 0 if it is missing.
Numbers that are equal as float32 share a rank. Ranks depend on neither the order of the rows nor
how a column is stored. The presort must be unspent: entries mark ties only until the first split.
"""

import numpy as np

from libc.stdint cimport uint16_t, uint32_t

from prunus._engine.core.interrupts cimport check_interrupt
from prunus._engine.core.source cimport value_at
from prunus._engine.core.spans cimport span_size
from prunus._engine.core.structs cimport IGNORED, NARROW, NUMBER, SORTED, Column, Columns, Span
from prunus._engine.prepare.presort cimport Presort


def have_ties(Presort presort):
    """Whether each column has rows that share a value."""
    cdef const Columns* columns = &presort.columns
    cdef const Column* column
    cdef const Span* span
    found = np.zeros(columns.count, bool)
    for j in range(columns.count):
        column = &columns.items[j]
        if column.layout != SORTED:
            found[j] = column.layout != IGNORED
            continue
        span = &presort.spans[column.slot]
        found[j] = column.n_ties or span_size(span) < columns.n_rows or needs_rounding(column, span)
    return found


def code_fields(Presort presort, chosen):
    """The fields of the `chosen` columns, by rows."""
    cdef const Columns* columns = &presort.columns
    result = np.zeros((len(chosen), columns.n_rows), np.uint16)
    cdef uint16_t[:, ::1] fields = result
    cdef uint16_t[::1] ranks = np.zeros(columns.most_bins + 1, np.uint16)
    cdef const Column* column
    cdef Py_ssize_t at, j
    for at, j in enumerate(chosen):
        column = &columns.items[j]
        with nogil:
            if column.layout == SORTED:
                rank_entries(column, &presort.spans[column.slot], columns.n_rows, &fields[at, 0])
            else:
                rank_bins(columns, column, &ranks[0], &fields[at, 0])
            check_interrupt(columns)
    return result


cdef void rank_bins(
    const Columns* columns, const Column* column, uint16_t* ranks, uint16_t* field
) noexcept nogil:
    cdef Py_ssize_t bin, i, n_rows = columns.n_rows, width = columns.n_narrow
    for bin in range(1, column.n_bins):
        ranks[bin] = ranks[bin - 1] + (
            column.meaning != NUMBER or bin == 1
            or <float>column.values[bin] != <float>column.values[bin - 1]
        )
    if column.layout == NARROW:
        for i in range(n_rows):
            field[i] = ranks[columns.narrow[i * width + column.slot]]
    else:
        for i in range(n_rows):
            field[i] = ranks[columns.wide[column.slot * n_rows + i]]


cdef void rank_entries(
    const Column* column, const Span* span, Py_ssize_t n_rows, uint16_t* field
) noexcept nogil:
    """Rows of the most frequent value have no entries, so all rows start with its rank."""
    cdef const uint32_t* entries = span.entries
    cdef Py_ssize_t listed = span.below + span.above, i
    cdef bint rounded = needs_rounding(column, span), has_frequent = span_size(span) < n_rows
    cdef uint16_t rank = 1
    if has_frequent:
        for i in range(span.below):
            rank += not ties(column, entries, i, rounded)
        for i in range(n_rows):
            field[i] = rank
    rank = 0
    for i in range(listed):
        rank += (not ties(column, entries, i, rounded)) + (has_frequent and i == span.below)
        field[entries[i] >> 2] = rank
    for i in range(listed, listed + span.missing):
        field[entries[i] >> 2] = 0


cdef inline bint ties(
    const Column* column, const uint32_t* entries, Py_ssize_t i, bint rounded
) noexcept nogil:
    """Whether an entry ties with the one before: exactly, or else as `rounded` to float32."""
    if not (rounded and i):
        return entries[i] & 1
    return <float>value_at(&column.source, entries[i] >> 2) == <float>value_at(
        &column.source, entries[i - 1] >> 2
    )


cdef bint needs_rounding(const Column* column, const Span* span) noexcept nogil:
    """Rounding reads every value again, so a few places must first show that it joins many."""
    cdef Py_ssize_t listed = span.below + span.above, place, i, joined = 0, places = 32
    if column.meaning != NUMBER or listed < 2 * places:
        return False
    for place in range(places):
        i = 1 + place * (listed - 2) // places
        i += place & 1 != i & 1  # pairs must not always fall between two places
        joined += not span.entries[i] & 1 and ties(column, span.entries, i, True)
    return joined > 1
