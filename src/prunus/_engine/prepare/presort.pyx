"""Puts each column in the form that the search reads, once for all the trees of a fit.

The steps take ranges of columns or rows, so that the caller can share them among threads:
`find_layouts`, `place`, `gather_codes`, `reserve_entries`, `sort`.
"""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free

from prunus._engine.core.hints cimport prefetch
from prunus._engine.core.memory cimport Arena, allocate
from prunus._engine.core.source cimport Source, Sources, read_values
from prunus._engine.core.structs cimport (
    CATEGORY, DAY, IGNORED, INSTANT, NARROW, NUMBER, RANK, SORTED, THIN_LEVEL, WIDE, Column,
    Meaning, Span,
)
from prunus._engine.prepare.few_values cimport (
    MAX_CODES, Dictionary, assign_codes, put_in_order, start_dictionary,
)
from prunus._engine.prepare.sort_keys cimport (
    TILE, Keying, count_below_frequent, make_keys, pack, probe, settle_ties, unpack,
)

cdef enum:
    GROUP = 32  # columns read side by side, so that a row-major matrix is read only once
    ROWS_BETWEEN_CHECKS = 1 << 19

THIN_ROWS = THIN_LEVEL

cdef dict MEANINGS = {
    "number": NUMBER,
    "boolean": RANK,
    "ordered": RANK,
    "date": DAY,
    "datetime": INSTANT,
    "duration": INSTANT,
    "category": CATEGORY,
}


cdef Meaning meaning_of(kind) except *:
    return MEANINGS[kind]


cdef class Presort:
    """The columns of `values`. Entries carry `class_bits`, the labels of a two-class target."""

    def __cinit__(self, values, Py_ssize_t n_rows, kinds, level_counts, class_bits, cancelled):
        self.arena = Arena()
        self.cancelled = <const char*>self.arena.hold(cancelled)
        self.sources = Sources(values, n_rows, range(len(kinds)), kinds)
        cdef Py_ssize_t j, count = len(kinds)
        cdef Column* column
        self.columns.count, self.columns.n_rows = count, n_rows
        self.columns.items = <Column*>self.arena.take_zeroed(count, sizeof(Column))
        self.values = <double*>self.arena.take(count * MAX_CODES, sizeof(double))
        self.ranks = <uint8_t*>self.arena.take(count * MAX_CODES, 1)
        if class_bits is not None:
            self.class_bits = <const uint16_t*>self.arena.hold(class_bits)
        self.first_code_array = np.empty(count * n_rows + 1, np.uint8)
        self.first_codes = <uint8_t*>Arena().hold(self.first_code_array)
        for j in range(count):
            column = &self.columns.items[j]
            column.source, column.meaning = self.sources.columns[j], meaning_of(kinds[j])
            column.layout = NARROW
            if column.meaning == CATEGORY:
                column.n_bins = level_counts[j] + 2
                column.layout = NARROW if column.n_bins <= MAX_CODES else WIDE

    @property
    def n_sorted(self):
        return self.columns.n_sorted

    cdef int check_interrupt(self) except -1 nogil:
        """Only the main thread hears Ctrl-C; it then sets the byte that stops the others."""
        with gil:
            PyErr_CheckSignals()
            if self.cancelled[0]:
                raise KeyboardInterrupt
        return 0

    def find_layouts(self, Py_ssize_t first, Py_ssize_t last):
        """Code the narrow ones among these columns, and find which need sorting instead."""
        cdef Dictionary* known = <Dictionary*>allocate(
            min(<Py_ssize_t>GROUP, last - first) * sizeof(Dictionary), False
        )
        cdef Py_ssize_t start
        try:
            for start in range(first, last, GROUP):
                with nogil:
                    code_group(self, known, start, min(start + GROUP, last))
        finally:
            free(known)

    def place(self, bint pools):
        """Give each column its slot. If thin levels are pooled, an identifier has no use."""
        cdef Py_ssize_t j, n_rows = self.columns.n_rows, count = self.columns.count, n_wide = 0
        cdef uint32_t* first_bin = <uint32_t*>self.arena.take_zeroed(count + 1, sizeof(uint32_t))
        cdef Column* column
        for j in range(count):
            n_wide += self.columns.items[j].layout == WIDE
        self.columns.wide = <int32_t*>self.arena.take(n_wide * n_rows, sizeof(int32_t))
        self.columns.first_bin, self.columns.most_bins, n_wide = first_bin, MAX_CODES, 0
        for j in range(count):
            column = &self.columns.items[j]
            if column.layout == SORTED:
                column.slot = self.columns.n_sorted
                self.columns.n_sorted += 1
            elif column.layout == NARROW:
                column.slot = self.columns.n_narrow
                first_bin[column.slot + 1] = first_bin[column.slot] + column.n_bins
                self.columns.n_narrow += 1
            else:
                column.slot = n_wide
                n_wide += 1
                self.code_levels(j, pools)
        self.columns.narrow = <uint8_t*>self.arena.take(self.columns.n_narrow * n_rows, 1)

    cdef int code_levels(self, Py_ssize_t j, bint pools) except -1:
        cdef Column* column = &self.columns.items[j]
        cdef Py_ssize_t n_rows = self.columns.n_rows, start = 0, count, i
        cdef int32_t* codes = <int32_t*>self.columns.wide + column.slot * n_rows
        cdef double tile[TILE]
        with nogil:
            while start < n_rows:
                count = min(<Py_ssize_t>TILE, n_rows - start)
                read_values(&column.source, start, count, tile)
                for i in range(count):
                    codes[start + i] = max(<int32_t>tile[i] + 1, 0)
                start += count
        if pools and column.n_bins * THIN_LEVEL > n_rows:
            sizes = np.bincount(<int32_t[:n_rows]>codes)
            if sizes[0] == 0 and sizes.max() < THIN_LEVEL:
                column.layout = IGNORED
                return 0
        self.columns.most_bins = max(self.columns.most_bins, column.n_bins)
        return 0

    def gather_codes(self, Py_ssize_t first, Py_ssize_t last):
        """Lay these rows' narrow codes side by side, since histograms are built a row at a time."""
        cdef Py_ssize_t width = self.columns.n_narrow, j, i, stop
        cdef const uint8_t* codes
        cdef const uint8_t* ranks
        cdef uint8_t* target
        with nogil:
            while first < last and width:
                stop = min(first + 128, last)
                for j in range(self.columns.count):
                    if self.columns.items[j].layout == NARROW:
                        codes = self.first_codes + j * self.columns.n_rows
                        ranks = self.ranks + j * MAX_CODES
                        target = <uint8_t*>self.columns.narrow + self.columns.items[j].slot
                        for i in range(first, stop):
                            target[i * width] = ranks[codes[i]]
                first = stop

    def reserve_entries(self):
        self.first_code_array, self.first_codes = None, NULL
        cdef Py_ssize_t slot, count = self.columns.n_sorted, n_rows = self.columns.n_rows
        cdef uint32_t* entries = <uint32_t*>self.arena.take(count * n_rows, sizeof(uint32_t))
        self.spans = <Span*>self.arena.take(count, sizeof(Span))
        for slot in range(count):
            self.spans[slot].entries = entries + slot * n_rows

    def sort(self, Py_ssize_t first, Py_ssize_t last):
        """Fill the entries of the sorted columns with these slots."""
        cdef Column* group[GROUP]
        cdef Keying keyings[GROUP]
        cdef Py_ssize_t j, i, count = 0
        cdef Column* column
        if first == last:
            return
        packed = np.empty(self.columns.n_rows + 1, np.uint64)
        for j in range(self.columns.count):
            column = &self.columns.items[j]
            if column.layout != SORTED or not first <= column.slot < last:
                continue
            group[count] = column
            count += 1
            if count == GROUP or column.slot == last - 1:
                with nogil:
                    key_group(self, group, keyings, count)
                for i in range(count):
                    self.check_interrupt()
                    sort_column(self, group[i], &keyings[i], packed)
                count = 0


cdef inline void fetch_rows(
    const Source* source, Py_ssize_t start, Py_ssize_t n_rows, Py_ssize_t part, Py_ssize_t parts
) noexcept nogil:
    """Ask for a part of a row-major matrix's next tile, so that it arrives during this one."""
    cdef const char* tile = source.data + start * source.stride
    cdef Py_ssize_t line, n_lines = TILE * source.stride // 64
    if 16 <= source.stride <= 256 and start + TILE < n_rows:
        for line in range(n_lines * part // parts, n_lines * (part + 1) // parts):
            prefetch(tile + 64 * line)


cdef int code_group(
    Presort self, Dictionary* known, Py_ssize_t first, Py_ssize_t last
) except -1 nogil:
    cdef Py_ssize_t n_rows = self.columns.n_rows, start = 0, count, i, j
    cdef double tile[TILE]
    cdef Column* column
    cdef uint8_t* codes
    for j in range(first, last):
        start_dictionary(&known[j - first])
    while start < n_rows:
        count = min(<Py_ssize_t>TILE, n_rows - start)
        for j in range(first, last):
            column, codes = &self.columns.items[j], self.first_codes + j * n_rows + start
            if column.layout != NARROW:
                continue
            fetch_rows(&column.source, start + TILE, n_rows, j - first, last - first)
            read_values(&column.source, start, count, tile)
            if column.meaning == CATEGORY:
                for i in range(count):
                    codes[i] = max(<int32_t>tile[i] + 1, 0)
            elif not assign_codes(&known[j - first], tile, count, codes):
                column.layout = SORTED
        start += count
        if start % ROWS_BETWEEN_CHECKS == 0:
            self.check_interrupt()
    for j in range(first, last):
        column = &self.columns.items[j]
        if column.layout == NARROW and column.meaning != CATEGORY:
            column.values = self.values + j * MAX_CODES
            column.n_bins = put_in_order(
                &known[j - first], self.ranks + j * MAX_CODES, <double*>column.values
            )
        elif column.layout == NARROW:
            for i in range(MAX_CODES):
                self.ranks[j * MAX_CODES + i] = i
    return 0


cdef int key_group(Presort self, Column** group, Keying* keyings, Py_ssize_t size) except -1 nogil:
    """Write each column's keys where its entries will go."""
    cdef Py_ssize_t n_rows = self.columns.n_rows, start = 0, count, j
    cdef double tile[TILE]
    for j in range(size):
        keyings[j] = probe(group[j], n_rows)
    while start < n_rows:
        count = min(<Py_ssize_t>TILE, n_rows - start)
        for j in range(size):
            fetch_rows(&group[j].source, start + TILE, n_rows, j, size)
            read_values(&group[j].source, start, count, tile)
            make_keys(group[j], &keyings[j], tile, count, self.spans[group[j].slot].entries + start)
        start += count
        if start % ROWS_BETWEEN_CHECKS == 0:
            self.check_interrupt()
    return 0


cdef int sort_column(Presort self, Column* column, const Keying* keying, packed) except -1:
    cdef uint64_t* items = <uint64_t*>Arena().hold(packed)
    cdef Span* span = &self.spans[column.slot]
    cdef Py_ssize_t n_rows = self.columns.n_rows, count = n_rows - keying.n_frequent
    cdef Py_ssize_t listed = count - keying.n_missing, ties, i
    with nogil:
        pack(span.entries, self.class_bits, n_rows, keying.n_frequent > 0, items)
    packed[:count].sort()
    with nogil:
        ties = unpack(items, listed, span.entries)
        for i in range(listed, count):
            span.entries[i] = <uint32_t>items[i]
        if ties and keying.lossy:
            ties = settle_ties(column, items, listed, span.entries)
    column.tie_share = ties / max(<double>listed, 1.0)
    column.mostly_frequent = 2 * keying.n_frequent > n_rows
    span.below = count_below_frequent(column, span.entries, listed) if keying.n_frequent else listed
    span.above, span.missing = listed - span.below, keying.n_missing
    return 0
