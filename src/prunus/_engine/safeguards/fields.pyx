"""Codes the columns in which rows tie, so that rows can be compared.

A *field* is one 16-bit code for each row: the rank of its value in a column (0 if missing), or a
hash of several columns. Numbers that are equal as float32 share a rank. Codes depend on neither
the order of the rows nor how a column is stored.
"""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from prunus._engine.core.interrupts cimport check_interrupt
from prunus._engine.core.source cimport value_at
from prunus._engine.core.spans cimport span_size
from prunus._engine.core.structs cimport NARROW, NUMBER, SORTED, WIDE, Column, Columns, Span
from prunus._engine.prepare.presort cimport Presort

cdef enum:
    TILE = 1024  # rows whose narrow codes stay in the cache
    FEW_ROWS = 2048  # get hashes of 12 bits, since tables are indexed by code
    GLANCES = 32  # places at which a sorted column is checked for values that float32 would join


cdef struct Coder:  # turns a rank into what it adds to a field
    uint64_t salt  # 0 for a column that has its field to itself
    int shift


def count_tied_pairs(Presort presort, Py_ssize_t n_columns):
    """For each of the first columns, the pairs of rows that share a value."""
    cdef const Columns* columns = unspent(presort)
    result = np.zeros(n_columns)
    cdef double[::1] pairs = result
    cdef uint32_t[::1] counts = np.zeros(
        columns.most_bins + columns.first_bin[columns.n_narrow], np.uint32
    )
    cdef uint32_t* own
    cdef const Column* column
    cdef Py_ssize_t i, j
    with nogil:
        count_narrow(columns, &counts[0] + columns.most_bins)
        for j in range(n_columns):
            column, own = &columns.items[j], &counts[0]
            if column.layout == SORTED:
                pairs[j] = pairs_in_span(column, &presort.spans[column.slot], columns.n_rows)
            elif column.layout == WIDE:
                for i in range(columns.n_rows):
                    own[columns.wide[column.slot * columns.n_rows + i]] += 1
                pairs[j] = take_pairs(column, own)
            elif column.layout == NARROW:
                pairs[j] = take_pairs(
                    column, own + columns.most_bins + columns.first_bin[column.slot]
                )
    return result


def code_fields(
    Presort presort, const int64_t[::1] chosen, Py_ssize_t n_alone, uint16_t[:, ::1] fields,
    Py_ssize_t n_fields, int shift=0,
):
    """Add the `chosen` columns to the first `n_fields` of `fields`, which start as zeros.

    The first `n_alone` get one each, and the rest are dealt among the others. Ranks lose their last
    `shift` bits. A column that only recodes another, as its logarithm does, is left as zeros.
    """
    cdef const Columns* columns = unspent(presort)
    cdef Py_ssize_t n_rows = columns.n_rows, count = len(chosen), at, i, start = 0
    if fields.shape[1] != n_rows or not n_alone + (count > n_alone) <= n_fields <= len(fields):
        raise ValueError("The fields do not fit the presort.")
    cdef uint16_t[::1] tables = np.empty(
        columns.most_bins + columns.first_bin[columns.n_narrow], np.uint16
    )
    cdef uint16_t[::1] offsets = np.zeros(n_fields, np.uint16)
    cdef const Column* column
    cdef Coder coder
    cdef uint16_t* codes
    cdef uint16_t* table
    with nogil:
        for at in range(count):
            column, i = &columns.items[chosen[at]], field_of(at, n_alone, n_fields)
            coder, codes = Coder(at + 1 if at >= n_alone else 0, shift), &fields[i, 0]
            if column.layout == SORTED:
                offsets[i] += add_span(column, &presort.spans[column.slot], n_rows, &coder, codes)
            elif column.layout == WIDE:
                code_bins(column, &coder, &tables[0])
                for i in range(n_rows):
                    codes[i] += tables[columns.wide[column.slot * n_rows + i]]
            elif column.layout == NARROW:
                table = &tables[columns.most_bins + columns.first_bin[column.slot]]
                code_bins(column, &coder, table)
            if n_rows > 100000:
                check_interrupt(columns)
        while start < n_rows and columns.n_narrow:
            for at in range(count):
                column = &columns.items[chosen[at]]
                if column.layout == NARROW:
                    table = &tables[columns.most_bins + columns.first_bin[column.slot]]
                    codes = &fields[field_of(at, n_alone, n_fields), 0]
                    add_narrow(columns, column.slot, table, start, codes)
            start += TILE
        for at in range(n_fields):
            finish(&fields[at, 0], n_rows, offsets[at], at >= n_alone)
        for at in range(n_alone - 1, 0, -1):
            for i in range(at):
                if is_recoding(&fields[at, 0], &fields[i, 0], n_rows):
                    memset(&fields[at, 0], 0, n_rows * sizeof(uint16_t))
                    break


def code_numbers(const double[::1] values, uint16_t[::1] codes, bint is_whole_table):
    """Fill a field with hashes of `values`. Those of the parts of a table must be of one length."""
    cdef int shift = 4 * (is_whole_table and len(values) < FEW_ROWS)
    cdef Coder coder = Coder(1, 0)
    cdef Py_ssize_t i
    cdef float rounded
    cdef uint32_t bits
    with nogil:
        for i in range(min(values.shape[0], codes.shape[0])):
            rounded = <float>values[i] + <float>0
            memcpy(&bits, &rounded, 4)
            codes[i] = code_of(&coder, bits) >> shift


cdef const Columns* unspent(Presort presort) except NULL:
    """Only until the first split do entries say which of them tie."""
    if presort.spent:
        raise RuntimeError("The presort was used up by an earlier tree.")
    return &presort.columns


cdef inline Py_ssize_t field_of(
    Py_ssize_t at, Py_ssize_t n_alone, Py_ssize_t n_fields
) noexcept nogil:
    return at if at < n_alone else n_alone + at % (n_fields - n_alone)


cdef inline uint16_t code_of(const Coder* coder, uint64_t rank) noexcept nogil:
    if not coder.salt:
        return <uint16_t>((rank + (1 << coder.shift) - 1) >> coder.shift)
    cdef uint64_t mixed = (coder.salt << 32 | rank) * 0x9E3779B97F4A7C15ULL
    return <uint16_t>((mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15ULL >> 48) * (rank > 0)


cdef inline void finish(
    uint16_t* codes, Py_ssize_t n_rows, uint16_t offset, bint hashed
) noexcept nogil:
    cdef uint16_t mask = 0x0FFF if hashed and n_rows < FEW_ROWS else 0xFFFF
    cdef Py_ssize_t i
    for i in range(n_rows):
        codes[i] = (codes[i] + offset) & mask


cdef bint is_recoding(const uint16_t* a, const uint16_t* b, Py_ssize_t n_rows) noexcept nogil:
    """Whether the ranks are the same, or run the opposite way."""
    cdef bint same = True, opposite = True
    cdef Py_ssize_t i, total = 0
    for i in range(n_rows):
        total = total or a[i] + b[i]
        same, opposite = same and a[i] == b[i], opposite and a[i] + b[i] in (0, total)
        if not (same or opposite):
            return False
    return True


cdef void count_narrow(const Columns* columns, uint32_t* counts) noexcept nogil:
    cdef const uint8_t* bins = columns.narrow
    cdef const uint32_t* first_bin = columns.first_bin
    cdef Py_ssize_t slot, width = columns.n_narrow
    for _ in range(columns.n_rows if width else 0):
        for slot in range(width):
            counts[first_bin[slot] + bins[slot]] += 1
        bins += width


cdef inline bint joins_last_bin(const Column* column, Py_ssize_t bin) noexcept nogil:
    return column.meaning == NUMBER and bin > 1 and (
        <float>column.values[bin] == <float>column.values[bin - 1]
    )


cdef double take_pairs(const Column* column, uint32_t* counts) noexcept nogil:
    """The counts are left as zeros."""
    cdef double pairs = 0, run = 0
    cdef Py_ssize_t bin
    for bin in range(column.n_bins):
        run = run if joins_last_bin(column, bin) else 0
        pairs += counts[bin] * (run + (counts[bin] - 1.0) / 2)
        run += counts[bin]
        counts[bin] = 0
    return pairs


cdef void code_bins(const Column* column, const Coder* coder, uint16_t* table) noexcept nogil:
    cdef Py_ssize_t bin, rank = -1
    for bin in range(column.n_bins):
        rank += not joins_last_bin(column, bin)
        table[bin] = code_of(coder, rank)


cdef inline void add_narrow(
    const Columns* columns, int slot, const uint16_t* table, Py_ssize_t start, uint16_t* codes
) noexcept nogil:
    cdef const uint8_t* bins = columns.narrow + slot
    cdef Py_ssize_t i, stride = columns.n_narrow
    for i in range(start, min(start + TILE, columns.n_rows)):
        codes[i] += table[bins[i * stride]]


cdef inline bint ties(
    const Column* column, const uint32_t* entries, Py_ssize_t i, bint rounded
) noexcept nogil:
    """Whether an entry ties with the one before: exactly, or else as `rounded` to float32."""
    if entries[i] & 1 or not (rounded and i):
        return entries[i] & 1
    return <float>value_at(&column.source, entries[i] >> 2) == <float>value_at(
        &column.source, entries[i - 1] >> 2
    )


cdef bint needs_rounding(const Column* column, const Span* span) noexcept nogil:
    """Rounding reads every value again, so a few places must first show that it joins many."""
    cdef Py_ssize_t listed = span.below + span.above, place, i, joined = 0
    if column.meaning != NUMBER or listed < 2 * GLANCES:
        return False
    for place in range(GLANCES):
        i = 1 + place * (listed - 2) // GLANCES
        i += place & 1 != i & 1  # pairs must not always fall between two glances
        joined += not span.entries[i] & 1 and ties(column, span.entries, i, True)
    return joined > 1


cdef double pairs_in_span(const Column* column, const Span* span, Py_ssize_t n_rows) noexcept nogil:
    cdef double frequent = n_rows - span_size(span), missing = span.missing
    cdef bint rounded = needs_rounding(column, span)
    cdef int64_t pairs = 0, run = 0
    cdef Py_ssize_t i
    for i in range(span.below + span.above if column.n_ties or rounded else 0):
        run = (run + 1) * ties(column, span.entries, i, rounded)
        pairs += run
    return pairs + (frequent * (frequent - 1) + missing * (missing - 1)) / 2


cdef uint16_t add_span(
    const Column* column, const Span* span, Py_ssize_t n_rows, const Coder* coder, uint16_t* codes
) noexcept nogil:
    """Rows of the most frequent value have no entries, so return its code for all rows to add."""
    cdef const uint32_t* entries = span.entries
    cdef Py_ssize_t listed = span.below + span.above, i
    cdef bint rounded = needs_rounding(column, span)
    cdef uint16_t frequent = 0
    cdef uint64_t rank = 0
    for i in range(span.below):
        rank += not ties(column, entries, i, rounded)
        codes[entries[i] >> 2] += code_of(coder, rank)
    if span_size(span) < n_rows:
        rank += 1
        frequent = code_of(coder, rank)
    for i in range(span.below, listed):
        rank += not ties(column, entries, i, rounded)
        codes[entries[i] >> 2] += code_of(coder, rank)
    for i in range(listed, listed + span.missing):
        codes[entries[i] >> 2] += code_of(coder, 0)
    for i in range(listed + span.missing if frequent else 0):
        codes[entries[i] >> 2] -= frequent
    return frequent
