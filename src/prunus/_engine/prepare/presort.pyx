"""Puts each column in the form that the search reads, once for all the trees of a fit."""

import numpy as np

from libc.math cimport NAN, isnan
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t

from prunus._engine.core.hints cimport prefetch
from prunus._engine.core.interrupts cimport check_interrupt
from prunus._engine.core.memory cimport Arena
from prunus._engine.core.source cimport FLOAT64, SPARSE, Source, Sources, read_values, value_at
from prunus._engine.core.structs cimport (
    CATEGORY, DAY, IGNORED, INSTANT, NARROW, NUMBER, RANK, SORTED, THIN_LEVEL, WIDE, Column,
    Keyed, Meaning, Span, find_flag,
)
from prunus._engine.prepare.few_values cimport (
    MOST_CODES, NARROW_CODES, Dictionary, assign_codes, dictionary_words, put_in_order,
    start_dictionary,
)
from prunus._engine.prepare.sort_keys cimport (
    TILE, Keying, count_below_frequent, make_keys, pack, probe, unpack,
)

cdef enum:
    GROUP = 32  # columns read side by side, so that a row-major matrix is read only once
    ROWS_BETWEEN_CHECKS = 1 << 19
    ROWS_A_STORED_VALUE = 16  # a sparser column is sorted, since codes take a byte for every row
    ROWS_A_WIDE_VALUE = 16  # with fewer, a wide histogram is slower than sorted entries

THIN_ROWS = THIN_LEVEL
MOST_NARROW_LEVELS = NARROW_CODES - 2  # missing values and pooled levels have a bin each

cdef dict MEANINGS = {
    "number": NUMBER,
    "boolean": RANK,
    "ordered": RANK,
    "date": DAY,
    "datetime": INSTANT,
    "duration": INSTANT,
    "category": CATEGORY,
    "cycle": CATEGORY,
}


cdef Meaning meaning_of(kind) except *:
    return MEANINGS[kind]


cdef class Presort:
    """The columns of `values`, of which those `set_aside` are neither read nor searched.

    Entries carry `class_bits`, the labels of a two-class target. `workers` share the work.
    Only with `wide_numbers` may a column of numbers be wide.
    """

    def __cinit__(
        self, values, Py_ssize_t n_rows, kinds, level_counts, set_aside, class_bits,
        bint wide_numbers, workers,
    ):
        self.arena = Arena()
        cancelled = np.frombuffer(workers.cancelled, np.uint8)
        self.columns.cancelled = <const uint8_t*>self.arena.hold(cancelled, np.uint8)
        self.sources = Sources(values, n_rows, range(len(kinds)), kinds)
        cdef Py_ssize_t j, count = len(kinds)
        cdef Column* column
        self.columns.count, self.columns.n_rows = count, n_rows
        self.columns.items = <Column*>self.arena.take_zeroed(count, sizeof(Column))
        self.n_missing = <double*>self.arena.take_zeroed(count, sizeof(double))
        if class_bits is not None:
            self.class_bits = <const uint16_t*>self.arena.hold(class_bits, np.uint16)
        for j in range(count):
            column = &self.columns.items[j]
            column.source, column.meaning = self.sources.columns[j], meaning_of(kinds[j])
            column.layout, column.is_cyclic = NARROW, kinds[j] == "cycle"
            if column.meaning == CATEGORY:
                column.n_bins = level_counts[j] + 2
                column.layout = NARROW if column.n_bins <= NARROW_CODES else WIDE
            elif ROWS_A_STORED_VALUE * count_stored(&column.source, n_rows) < n_rows:
                column.layout = SORTED
            if j in set_aside:
                column.layout, self.n_missing[j] = IGNORED, NAN
        self.capacity = NARROW_CODES
        if wide_numbers:
            self.capacity = min(max(n_rows // ROWS_A_WIDE_VALUE, NARROW_CODES), MOST_CODES)
        self.reserve_codes()
        workers.share(self._find_layouts, self.n_coded)
        self.place()
        workers.share(self._gather_codes, n_rows)
        self.reserve_entries()
        workers.share(self._sort, self.columns.n_sorted)
        for j in range(count):
            if self.columns.items[j].layout == SORTED:
                self.n_missing[j] = self.spans[self.columns.items[j].slot].missing
        self.missing_shares = tuple([self.n_missing[j] / n_rows for j in range(count)])

    cdef int reserve_codes(self) except -1:
        cdef Py_ssize_t j
        self.coded = <Column**>self.arena.take(self.columns.count, sizeof(Column*))
        for j in range(self.columns.count):
            self.coded[self.n_coded] = &self.columns.items[j]
            self.n_coded += self.columns.items[j].layout == NARROW
        self.values = <double*>self.arena.take(self.n_coded * self.capacity, sizeof(double))
        self.ranks = <uint16_t*>self.arena.take(self.n_coded * self.capacity, sizeof(uint16_t))
        self.first_code_array = np.empty(self.n_coded * self.columns.n_rows + 1, np.uint16)
        self.first_codes = <uint16_t*>Arena().hold(self.first_code_array, np.uint16)
        return 0

    def _find_layouts(self, Py_ssize_t first, Py_ssize_t last):
        """Code those of `coded` that have few values, and find which need sorting instead."""
        cdef Py_ssize_t size = min(<Py_ssize_t>GROUP, last - first), start
        cdef Arena arena = Arena()
        cdef uint64_t* words = <uint64_t*>arena.take(
            size * dictionary_words(self.capacity), sizeof(uint64_t)
        )
        cdef Keyed* keyed = <Keyed*>arena.take(3 * self.capacity, sizeof(Keyed))
        for start in range(first, last, GROUP):
            with nogil:
                code_group(self, words, keyed, start, min(start + GROUP, last))

    cdef int place(self) except -1:
        """Give each column its slot."""
        cdef Py_ssize_t j, n_rows = self.columns.n_rows, count = self.columns.count, n_wide = 0
        cdef uint32_t* first_bin = <uint32_t*>self.arena.take_zeroed(count + 1, sizeof(uint32_t))
        cdef Column* column
        for j in range(count):
            n_wide += self.columns.items[j].layout == WIDE
        self.columns.wide = <int32_t*>self.arena.take(n_wide * n_rows, sizeof(int32_t))
        self.columns.first_bin, self.columns.most_bins, n_wide = first_bin, NARROW_CODES, 0
        for j in range(count):
            column = &self.columns.items[j]
            if column.layout == SORTED:
                column.slot = self.columns.n_sorted
                self.columns.n_sorted += 1
            elif column.layout == NARROW:
                column.slot = self.columns.n_narrow
                first_bin[column.slot + 1] = first_bin[column.slot] + column.n_bins
                self.columns.n_narrow += 1
            elif column.layout == WIDE:
                column.slot = n_wide
                n_wide += 1
                self.columns.most_bins = max(self.columns.most_bins, column.n_bins)
                if column.meaning == CATEGORY:
                    self.code_levels(column)
        self.columns.narrow = <uint8_t*>self.arena.take(self.columns.n_narrow * n_rows, 1)
        return 0

    cdef int code_levels(self, const Column* column) except -1:
        cdef Py_ssize_t n_rows = self.columns.n_rows, start = 0, n_missing = 0, count, i
        cdef int32_t* codes = <int32_t*>self.columns.wide + column.slot * n_rows
        cdef double tile[TILE]
        with nogil:
            while start < n_rows:
                count = min(<Py_ssize_t>TILE, n_rows - start)
                read_values(&column.source, start, count, tile)
                for i in range(count):
                    codes[start + i] = max(<int32_t>tile[i] + 1, 0)
                    n_missing += codes[start + i] == 0
                start += count
        self.n_missing[column - self.columns.items] = n_missing
        return 0

    def _gather_codes(self, Py_ssize_t first, Py_ssize_t last):
        """Give these rows their bins. Narrow ones lie side by side, as histograms read them."""
        cdef Py_ssize_t width = self.columns.n_narrow, n_rows = self.columns.n_rows, j, i, stop
        cdef const uint16_t* codes
        cdef const uint16_t* ranks
        cdef uint8_t* narrow
        cdef int32_t* wide
        with nogil:
            while first < last and self.columns.n_sorted < self.columns.count:
                stop = min(first + 128, last)
                for j in range(self.n_coded):
                    codes, ranks = self.first_codes + j * n_rows, self.ranks + j * self.capacity
                    if self.coded[j].layout == NARROW:
                        narrow = <uint8_t*>self.columns.narrow + self.coded[j].slot
                        for i in range(first, stop):
                            narrow[i * width] = <uint8_t>ranks[codes[i]]
                    elif self.coded[j].layout == WIDE:
                        wide = <int32_t*>self.columns.wide + self.coded[j].slot * n_rows
                        for i in range(first, stop):
                            wide[i] = ranks[codes[i]]
                first = stop

    cdef int reserve_entries(self) except -1:
        self.first_code_array, self.first_codes = None, NULL
        cdef Py_ssize_t j, total = 0, n_rows = self.columns.n_rows
        cdef const Column* items = self.columns.items
        for j in range(self.columns.count):
            total += count_stored(&items[j].source, n_rows) if items[j].layout == SORTED else 0
        cdef uint32_t* entries = <uint32_t*>self.arena.take(total, sizeof(uint32_t))
        self.spans = <Span*>self.arena.take(self.columns.n_sorted, sizeof(Span))
        for j in range(self.columns.count):
            if items[j].layout == SORTED:
                self.spans[items[j].slot].entries = entries
                entries += count_stored(&items[j].source, n_rows)
        return 0

    def _sort(self, Py_ssize_t first, Py_ssize_t last):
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
            if column.source.storage == SPARSE:
                check_interrupt(&self.columns)
                sort_sparse(self, column, packed)
            else:
                group[count] = column
                count += 1
            if count == GROUP or (count and column.slot == last - 1):
                with nogil:
                    key_group(self, group, keyings, count)
                for i in range(count):
                    check_interrupt(&self.columns)
                    sort_column(
                        group[i], &self.spans[group[i].slot], &keyings[i], self.class_bits,
                        self.columns.n_rows, packed,
                    )
                count = 0


cdef inline Py_ssize_t count_stored(const Source* source, Py_ssize_t n_rows) noexcept nogil:
    return source.n_stored if source.storage == SPARSE else n_rows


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
    Presort self, uint64_t* words, Keyed* keyed, Py_ssize_t first, Py_ssize_t last
) except -1 nogil:
    cdef Py_ssize_t n_rows = self.columns.n_rows, start = 0, count, i, j
    cdef Py_ssize_t n_read = last - first, n_open  # the columns that share the fetching of a tile
    cdef double tile[TILE]
    cdef Column* column
    cdef uint16_t* codes
    cdef Dictionary known[GROUP]
    for j in range(last - first):
        known[j] = start_dictionary(words + j * dictionary_words(self.capacity), self.capacity)
    while start < n_rows and n_read:
        count, n_open, n_read = min(<Py_ssize_t>TILE, n_rows - start), n_read, 0
        for j in range(first, last):
            column, codes = self.coded[j], self.first_codes + j * n_rows
            if column.layout != NARROW:
                continue
            fetch_rows(&column.source, start + TILE, n_rows, n_read, n_open)
            n_read += 1
            read_values(&column.source, start, count, tile)
            if column.meaning == CATEGORY:
                for i in range(count):
                    codes[start + i] = max(<int32_t>tile[i] + 1, 0)
            elif not assign_codes(&known[j - first], tile, start, count, codes):
                column.layout = SORTED
        start += count
        if start % ROWS_BETWEEN_CHECKS == 0:
            check_interrupt(&self.columns)
    for j in range(first, last):
        column = self.coded[j]
        if column.layout == NARROW and column.meaning != CATEGORY:
            column.values = self.values + j * self.capacity
            column.n_bins = put_in_order(
                &known[j - first], keyed, self.ranks + j * self.capacity, <double*>column.values
            )
            column.layout = NARROW if column.n_bins <= NARROW_CODES else WIDE
            find_flag(column, column.n_bins - 1)
        elif column.layout == NARROW:
            for i in range(column.n_bins):
                self.ranks[j * self.capacity + i] = i
        if column.layout != SORTED:
            count_missing(self, j, known[j - first].count)
    return 0


cdef void count_missing(Presort self, Py_ssize_t j, int n_codes) noexcept nogil:
    """Of a coded column. NaNs with different bits have different codes, but all have bin 0."""
    cdef const uint16_t* codes = self.first_codes + j * self.columns.n_rows
    cdef uint32_t count = 0
    cdef uint16_t code
    cdef Py_ssize_t i
    for code in range(n_codes):
        if self.ranks[j * self.capacity + code] == 0:
            for i in range(self.columns.n_rows):
                count += codes[i] == code
    self.n_missing[self.coded[j] - self.columns.items] = count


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
            check_interrupt(&self.columns)
    return 0


cdef int sort_sparse(Presort self, Column* column, packed) except -1:
    """Sort the stored values as a short dense column, then give each entry its true row."""
    cdef Source source = column.source
    cdef Span* span = &self.spans[column.slot]
    cdef Keying keying = Keying(0, False, 0, 0)
    cdef Py_ssize_t start, count, i
    cdef uint32_t row
    cdef double tile[TILE]
    column.source.storage, column.source.stride, column.most_frequent = FLOAT64, sizeof(double), 0
    for start in range(0, source.n_stored, TILE):
        count = min(<Py_ssize_t>TILE, source.n_stored - start)
        read_values(&column.source, start, count, tile)
        make_keys(column, &keying, tile, count, span.entries + start)
    sort_column(column, span, &keying, NULL, source.n_stored, packed)
    column.is_flag = (
        column.meaning == NUMBER and span.below == 0 and span.above == column.n_ties + 1
        and value_at(&column.source, span.entries[0] >> 2) == 1
    )
    column.source = source
    for i in range(span.below + span.above + span.missing):
        row = source.stored_rows[span.entries[i] >> 2]
        span.entries[i] &= 1
        span.entries[i] |= row << 2 | (self.class_bits[row] << 1 if self.class_bits else 0)
    return 0


cdef int sort_column(
    Column* column, Span* span, const Keying* keying, const uint16_t* class_bits,
    Py_ssize_t n_rows, packed,
) except -1:
    """Turn the keys in `span` into sorted entries."""
    cdef uint64_t* items = <uint64_t*>Arena().hold(packed, np.uint64)
    cdef Py_ssize_t count = n_rows - keying.n_frequent
    cdef Py_ssize_t listed = count - keying.n_missing, i
    with nogil:
        pack(span.entries, class_bits, n_rows, keying.n_frequent > 0, items)
    packed[:count].sort()
    with nogil:
        unpack(column, items, listed, keying.lossy, span.entries)
        for i in range(listed, count):
            span.entries[i] = <uint32_t>items[i]
    column.tie_share = column.n_ties / max(listed - 1.0, 1.0)  # 1 if all entries tie
    span.below = listed
    if not isnan(column.most_frequent):
        span.below = count_below_frequent(column, span.entries, listed)
    span.above, span.missing = listed - span.below, keying.n_missing
    return 0
