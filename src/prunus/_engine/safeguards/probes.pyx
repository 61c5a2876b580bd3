"""Finds the fields that some rows share, by comparing a few *probes* with all the other rows.

`fields` is fields x rows, as `fields.pyx` makes them. A set of fields is a bit mask. A value's
*surprise* is minus the log of its share of the rows.
"""

import numpy as np

from libc.math cimport M_LN2, log
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from prunus._engine.core.memory cimport Arena
from prunus._engine.safeguards.matching cimport FIELDS, GOLDEN, RAREST, TILE, Matcher

cdef enum:
    PROBES = 32
    WORDS = PROBES // 8
    PARTNERS = 4  # the probes with which each one's agreement is intersected
    FULL = 127  # a probe's score with itself, at most

cdef uint64_t HIGH_BITS = 0x8080808080808080ULL
# Shares of the rows only screen for what is then judged on shares of the groups, so ask for less.
cdef double MARGIN = log(4)


cdef union Scores:  # a byte for each probe. None overflows, so whole words can be added.
    uint8_t of[PROBES]
    uint64_t words[WORDS]


cdef struct Probe:
    Py_ssize_t row, nearest
    uint64_t agreement  # the fields that it shares with the nearest row
    int full  # its score with itself
    double surprise[FIELDS]


cdef class Probes:
    """Evenly spaced in an order that follows from the rows' content."""

    cdef Matcher matcher
    cdef Probe probes[PROBES]
    cdef int count
    cdef double least
    cdef readonly Py_ssize_t n_repeats  # rows that equal another in all the columns

    def __cinit__(self, Matcher matcher, double least_surprise):
        self.matcher, self.least = matcher, least_surprise
        cdef Py_ssize_t n_rows = matcher.n_rows, i, repeats = 0
        cdef uint64_t last_row = (<uint64_t>1 << int(n_rows).bit_length()) - 1, key
        cdef uint64_t low_bits = last_row << 8 | 255
        cdef int shift = max(int(low_bits).bit_length(), 32)
        cdef Arena arena = Arena()
        drawn = matcher.keys((<uint64_t>1 << matcher.n_columns) - 1)
        hashes = np.empty(n_rows, np.uint32)  # which sort far faster than whole lots
        cdef uint64_t* lots = <uint64_t*>arena.hold(drawn, np.uint64)
        cdef uint32_t* ordered = <uint32_t*>arena.hold(hashes, np.uint32)
        cdef const uint16_t* last = matcher.codes[matcher.n_fields - 1]
        for i in range(n_rows):  # the columns, then the target, then the row's number
            key = (lots[i] ^ lots[i] >> 32) * GOLDEN
            lots[i] = key & ~low_bits | (last[i] & 255) * (last_row + 1) | i
            ordered[i] = key >> shift
        hashes.sort()
        for i in range(1, n_rows):
            repeats += ordered[i] == ordered[i - 1]
        self.count, self.n_repeats = min(n_rows, <Py_ssize_t>PROBES), repeats
        self.choose(lots, ordered, shift, last_row)
        self.find_nearest(lots)

    cdef int choose(
        self, const uint64_t* lots, const uint32_t* ordered, int shift, uint64_t last_row
    ) except -1:
        """Only the lots whose hashes end as a probe's does need sorting."""
        cdef Py_ssize_t n_rows = self.matcher.n_rows, i, k, n_listed = 0
        cdef Py_ssize_t ranks[PROBES]
        cdef uint8_t is_wanted[4096]
        memset(is_wanted, 0, sizeof(is_wanted))
        for k in range(self.count):
            ranks[k] = (2 * k + 1) * n_rows // (2 * self.count)
            is_wanted[ordered[ranks[k]] & 4095] = True
        wanted = np.empty(n_rows + 1, np.uint64)
        cdef uint64_t* listed = <uint64_t*>Arena().hold(wanted, np.uint64)
        for i in range(n_rows):
            listed[n_listed] = lots[i]
            n_listed += is_wanted[lots[i] >> shift & 4095]
        wanted[:n_listed].sort()
        for k in range(self.count):
            i = ranks[k]
            while listed[0] >> shift != ordered[i]:
                listed += 1
            while i and ordered[i - 1] == ordered[i]:
                i -= 1
            self.probes[k].row = listed[ranks[k] - i] & last_row
        return 0

    cdef int find_nearest(self, const uint64_t* lots) except -1:
        """The nearest row shares the most surprise with the probe. The lowest lot wins a tie."""
        cdef Matcher matcher = self.matcher
        cdef Py_ssize_t n_fields = matcher.n_fields, n_telling, field
        cdef Arena arena = Arena()
        cdef Scores* gains = <Scores*>arena.take_zeroed(n_fields * (PROBES + 1), sizeof(Scores))
        cdef uint8_t* places[FIELDS]  # of each code among a field's gains; 0 if no probe has it
        cdef Probe* probe
        for field in range(n_fields):
            places[field] = <uint8_t*>arena.take_zeroed(matcher.n_codes[field], 1)
        with nogil:
            self.weigh(matcher, places, gains)
            scan(matcher, places, gains, lots, self.probes, self.count)
        for probe in self.probes[:self.count]:
            # A target that most rows have, as with no claim, is no sign of a copy.
            n_telling = n_fields if probe.surprise[n_fields - 1] > M_LN2 else matcher.n_columns
            for field in range(n_telling if probe.nearest >= 0 else 0):
                if matcher.codes[field][probe.row] == matcher.codes[field][probe.nearest]:
                    probe.agreement |= <uint64_t>1 << field
        return 0

    cdef void weigh(self, Matcher matcher, uint8_t** places, Scores* gains) noexcept nogil:
        """What a row gains with each probe for having a code: a share of the probe's surprise."""
        cdef double totals[PROBES]
        cdef Py_ssize_t field, code, k
        cdef uint8_t gain
        memset(totals, 0, sizeof(totals))
        for field in range(matcher.n_fields):
            matcher.count_codes(field, matcher.codes[field], matcher.n_rows)
            for k in range(self.count):
                code = matcher.codes[field][self.probes[k].row]
                self.probes[k].surprise[field] = log(<double>matcher.n_rows / matcher.counts[code])
                totals[k] += self.probes[k].surprise[field]
                places[field][code] = k + 1
            matcher.clear_counts(field)
        for field in range(matcher.n_fields):
            for k in range(self.count):
                gain = <uint8_t>(FULL * self.probes[k].surprise[field] / max(totals[k], 1.0))
                code = matcher.codes[field][self.probes[k].row]
                gains[field * (PROBES + 1) + places[field][code]].of[k] = gain
                self.probes[k].full += gain

    def most_telling(self):
        """The fields in which probes share the most with their nearest rows; 0 if none do.

        A nearest row also shares some by luck, so what two probes have in common is tried too.
        """
        cdef uint64_t best = 0, shared
        cdef double most = 0, total, own
        cdef int a, b, k, n_backing
        for a in range(self.count):
            for b in range(a, a + PARTNERS):
                shared = self.probes[a].agreement & self.probes[b % self.count].agreement
                total, n_backing = 0, 0
                for k in range(self.count if shared != best else 0):
                    if self.probes[k].agreement & shared == shared:
                        # Some row had to have the rarest value, so that one is no evidence.
                        own = surprise_of(&self.probes[k], shared) - rarest(&self.probes[k], shared)
                        total += max(own - self.least, 0.0)
                        n_backing += own > self.least
                if total > most and n_backing > 1:
                    best, most = shared, total
        return best

    def may_link(self, uint64_t shared, double many):
        """A screen: whether far more rows than chance gives equal the probes in these fields.

        That must hold for a share `many` of the probes, or for one by its rarest values alone.
        """
        cdef Matcher matcher = self.matcher
        cdef uint64_t keys[TILE]
        cdef uint64_t own[PROBES]
        cdef Py_ssize_t sizes[PROBES]
        cdef uint8_t is_wanted[1024]
        cdef Py_ssize_t start = 0, count, i, k, n_unlikely = 0
        cdef double needed
        memset(is_wanted, 0, sizeof(is_wanted))
        for k in range(self.count):
            matcher.hash_rows(shared, self.probes[k].row, 1, &own[k])
            is_wanted[own[k] >> 54], sizes[k] = True, 0
        with nogil:
            while start < matcher.n_rows:
                count = min(<Py_ssize_t>TILE, matcher.n_rows - start)
                matcher.hash_rows(shared, start, count, keys)
                start += count
                for i in range(count):
                    for k in range(self.count if is_wanted[keys[i] >> 54] else 0):
                        sizes[k] += keys[i] == own[k]
        for k in range(self.count):
            needed = self.least - MARGIN + log(<double>matcher.n_rows / sizes[k])
            if sizes[k] > 1 and surprise_of(&self.probes[k], shared) > needed:
                n_unlikely += 1
                if rarest(&self.probes[k], shared, RAREST) > needed:
                    return True
        return n_unlikely > many * self.count


cdef void scan(
    Matcher matcher, uint8_t** places, const Scores* gains, const uint64_t* lots, Probe* probes,
    int count,
) noexcept nogil:
    """A score starts so far below its high bit that it sets it by equalling the best so far."""
    cdef Py_ssize_t n_fields = matcher.n_fields, field, i, k
    cdef const uint16_t** codes = matcher.codes
    cdef const uint64_t* gain
    cdef uint64_t a, b, c, d
    cdef Scores start, score
    for k in range(PROBES):
        start.of[k], probes[k].nearest = FULL if k < count else 0, -1
    for i in range(matcher.n_rows):
        a, b, c, d = start.words[0], start.words[1], start.words[2], start.words[3]
        for field in range(n_fields):
            gain = gains[field * (PROBES + 1) + places[field][codes[field][i]]].words
            a, b, c, d = a + gain[0], b + gain[1], c + gain[2], d + gain[3]
        if not (a | b | c | d) & HIGH_BITS:
            continue
        score.words[0], score.words[1], score.words[2], score.words[3] = a, b, c, d
        for k in range(count):
            if score.of[k] > FULL and i != probes[k].row and (
                score.of[k] > FULL + 1 or probes[k].nearest < 0 or lots[i] < lots[probes[k].nearest]
            ):
                start.of[k] -= score.of[k] - FULL - 1
                probes[k].nearest = i
                if FULL + 1 - start.of[k] == probes[k].full and is_copy(matcher, i, probes[k].row):
                    start.of[k] = 0  # no other row can do better


cdef inline bint is_copy(Matcher matcher, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    cdef Py_ssize_t field
    for field in range(matcher.n_fields):
        if matcher.codes[field][a] != matcher.codes[field][b]:
            return False
    return True


cdef inline double surprise_of(const Probe* probe, uint64_t shared) noexcept nogil:
    cdef double total = 0
    cdef int field = 0
    while shared >> field:
        total, field = total + probe.surprise[field] * (shared >> field & 1), field + 1
    return total


cdef inline double rarest(const Probe* probe, uint64_t shared, int count=1) noexcept nogil:
    """The surprise of so many of the probe's rarest values in the shared fields."""
    cdef double most = 0
    cdef int field = 0, found = 0
    while shared >> field:
        if shared >> field & 1 and probe.surprise[field] > most:
            most, found = probe.surprise[field], field
        field += 1
    return most + (rarest(probe, shared & ~(<uint64_t>1 << found), count - 1) if count > 1 else 0)
