"""Groups the rows that are equal in some fields, and says how likely that is by chance.

A group of several rows is *repeated*. Those come first, and the results are about them alone.
Rows that differ from a group in a single field are its *near misses*, unless they lack the value.
A few of them, or rows that do lack it, have *strayed* from the group, and are linked with it.
"""

import numpy as np

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from prunus._engine.core.hints cimport AHEAD, prefetch
from prunus._engine.core.memory cimport Arena
from prunus._engine.safeguards.matching cimport GOLDEN, RAREST, Matcher, salt_of


cdef struct Place:  # the groups that are equal but for one field, in which they have values
    uint32_t check  # the high half of a key
    uint32_t rows  # 0 if free
    int32_t largest


cdef struct Near:
    Py_ssize_t group
    const Place* place


cdef struct Table:  # of the repeated groups' keys, less one field
    Place* places
    uint8_t* marks  # eight bits for each place; they rule out most other keys without a branch
    int bits


cdef class Groups:
    """Of the rows of `matcher`, by their `shared` fields."""

    cdef readonly Py_ssize_t count, n_repeated
    cdef readonly object codes, examples  # each row's group, and each group's first row
    cdef Matcher matcher
    cdef Arena arena
    cdef uint64_t shared
    cdef int32_t* code_of
    cdef int32_t* example_of
    cdef uint64_t* keys  # by group
    cdef int32_t* sizes  # by group
    cdef int32_t* hosts  # by group: the one that it has strayed from, or -1
    cdef uint16_t* own  # by group: its codes in the field that was counted last

    def __cinit__(self, Matcher matcher, uint64_t shared):
        self.matcher, self.shared, self.arena = matcher, shared, Arena()
        cdef Arena arena = Arena()
        cdef Py_ssize_t n_rows = matcher.n_rows
        cdef int bits = int(2 * n_rows + 1).bit_length()
        cdef uint64_t* keys = <uint64_t*>arena.hold(matcher.keys(shared), np.uint64)
        cdef int32_t* slots = <int32_t*>arena.take_zeroed(<Py_ssize_t>1 << bits, sizeof(int32_t))
        cdef int32_t* sizes = <int32_t*>arena.take_zeroed(n_rows, sizeof(int32_t))
        cdef int32_t* firsts = <int32_t*>arena.take(n_rows, sizeof(int32_t))
        self.codes = np.empty(n_rows, np.int32)
        self.code_of = <int32_t*>arena.hold(self.codes, np.int32)
        with nogil:
            self.find(keys, slots, bits, sizes, firsts)
        self.examples = np.empty(self.count, np.int32)
        self.example_of = <int32_t*>arena.hold(self.examples, np.int32)
        self.keys = <uint64_t*>self.arena.take(self.count, sizeof(uint64_t))
        self.own = <uint16_t*>self.arena.take(self.count, sizeof(uint16_t))
        self.sizes = <int32_t*>self.arena.take(2 * self.count, sizeof(int32_t))
        self.hosts = self.sizes + self.count
        memset(self.hosts, -1, self.count * sizeof(int32_t))
        with nogil:
            self.put_repeated_first(keys, sizes, firsts)

    cdef void find(
        self, uint64_t* keys, int32_t* slots, int bits, int32_t* sizes, int32_t* firsts
    ) noexcept nogil:
        """Number the groups as they appear. Their keys take the place of the rows'."""
        cdef Py_ssize_t n_rows = self.matcher.n_rows, row, count = 0, n_repeated = 0
        cdef uint64_t key, slot, last = (<uint64_t>1 << bits) - 1
        cdef int32_t group
        for row in range(n_rows):
            if row + AHEAD < n_rows:
                prefetch(slots + (keys[row + AHEAD] * GOLDEN >> (64 - bits)))
            key = keys[row]
            slot = key * GOLDEN >> (64 - bits)
            while slots[slot] and keys[slots[slot] - 1] != key:  # a slot holds a group plus 1
                slot = (slot + 1) & last
            if not slots[slot]:
                keys[count], firsts[count], slots[slot] = key, row, count + 1
                count += 1
            group = self.code_of[row] = slots[slot] - 1
            sizes[group] += 1
            n_repeated += sizes[group] == 2
        self.count, self.n_repeated = count, n_repeated

    cdef void put_repeated_first(
        self, const uint64_t* keys, int32_t* sizes, const int32_t* firsts
    ) noexcept nogil:
        cdef Py_ssize_t i, place, passed = 0, single, is_repeated
        for i in range(self.count):
            single, is_repeated = self.n_repeated + i - passed, sizes[i] > 1
            place, passed = single + (passed - single) * is_repeated, passed + is_repeated
            self.keys[place], self.example_of[place] = keys[i], firsts[i]
            self.sizes[place], sizes[i] = sizes[i], place
        for i in range(self.matcher.n_rows):
            self.code_of[i] = sizes[self.code_of[i]]

    cdef Py_ssize_t count_codes(self, Py_ssize_t field) noexcept nogil:
        """Fill `own` and the matcher's counts, and return how many codes occur."""
        cdef const uint16_t* codes = self.matcher.codes[field]
        cdef Py_ssize_t i, n_seen = 0
        for i in range(self.count):
            self.own[i] = codes[self.example_of[i]]
        self.matcher.count_codes(field, self.own, self.count)
        for i in range(self.matcher.n_codes[field]):
            n_seen += self.matcher.counts[i] > 0
        return n_seen

    def unlikely(self, uint64_t telling, double limit):
        """Two masks: whether chance would give under `limit` groups the same `telling` fields.

        The first takes all those fields as independent. The second uses only a group's rarest few
        values, none as rarer than the mean of its field. Missing values go together, and never
        count.
        """
        cdef Py_ssize_t n = self.n_repeated, field, i, k
        result = np.empty((2, n), np.bool_)
        cdef Arena arena = Arena()
        cdef uint8_t* masks = <uint8_t*>arena.hold(result, np.bool_)
        cdef double* products = <double*>arena.take((2 + RAREST) * n, sizeof(double))
        cdef double* shares = products + n
        cdef double* rarest = shares + n
        cdef uint32_t* counts = self.matcher.counts
        cdef double least, to_share = 1.0 / self.count
        with nogil:
            for i in range((2 + RAREST) * n):
                products[i] = 1
            for field in range(self.matcher.n_fields):
                if not telling >> field & 1:
                    continue
                least, counts[0] = 1.0 / self.count_codes(field), self.count
                for i in range(n):
                    shares[i] = counts[self.own[i]] * to_share
                self.matcher.clear_counts(field)
                for i in range(n):
                    products[i], shares[i] = products[i] * shares[i], max(shares[i], least)
                for k in range(RAREST):
                    keep_lower(rarest + k * n, shares, n)
            for i in range(n):
                for k in range(1, RAREST):
                    rarest[i] *= rarest[k * n + i]
                masks[i] = self.count * products[i] < limit
                masks[n + i] = self.count * rarest[i] < limit
        return result[0], result[1]

    def near_misses(self, double limit):
        """Judge what share of a group's rows chance would give, going by its near misses.

        Returns, for each field, the groups for which that is `limit` or more; and a mask of the
        groups for which it is less for all the fields together. This also finds the strays.
        """
        cdef Arena arena = Arena()
        cdef Py_ssize_t n = self.n_repeated, field, i, n_listed, n_doubted
        cdef Table table = Table(NULL, NULL, int(4 * n).bit_length())
        table.places = <Place*>arena.take(<Py_ssize_t>1 << table.bits, sizeof(Place))
        table.marks = <uint8_t*>arena.take(<Py_ssize_t>1 << table.bits, 1)
        cdef Near* listed = <Near*>arena.take(self.count + 1, sizeof(Near))
        totals, by_field = np.zeros(n), [0] * self.matcher.n_fields
        cdef double* total = <double*>arena.hold(totals, np.float64)
        cdef double chance
        cdef Near near
        for field in range(self.matcher.n_fields):
            if not self.shared >> field & 1:
                continue
            with nogil:
                self.count_codes(field)
                n_listed, n_doubted = self.list_near(salt_of(field), table, listed), 0
                for near in listed[:n_listed]:
                    i = near.group
                    if field < self.matcher.n_columns and self.has_strayed(near, limit):
                        self.hosts[i] = near.place.largest if self.hosts[i] < 0 else self.hosts[i]
                    elif i < n and self.own[i]:
                        chance = self.chance(i, near.place)
                        total[i], n_doubted = total[i] + chance, n_doubted + (chance >= limit)
                self.matcher.clear_counts(field)
            by_field[field] = n_doubted
        return by_field, totals < limit

    cdef inline double chance(self, Py_ssize_t group, const Place* place) noexcept nogil:
        cdef double size = self.sizes[group], equal = self.matcher.counts[self.own[group]]
        return (place.rows - size) * equal / (self.count * size)

    cdef inline bint has_strayed(self, Near near, double limit) noexcept nogil:
        """From a group that has over twice the rows of its near misses, and is no accident."""
        cdef Py_ssize_t host = near.place.largest
        return (
            host != near.group and near.place.rows > 0
            and 3 * <Py_ssize_t>self.sizes[host] > 2 * <Py_ssize_t>near.place.rows
            and self.chance(host, near.place) < limit
        )

    cdef Py_ssize_t list_near(self, uint64_t salt, Table table, Near* listed) noexcept nogil:
        """List the repeated groups, and the others that may equal one but for `own`."""
        cdef const uint16_t* own = self.own
        cdef const uint64_t* keys = self.keys
        cdef Py_ssize_t n = self.n_repeated, i, k, n_listed = n
        cdef uint64_t key, mark
        cdef Place* place
        memset(table.places, 0, sizeof(Place) << table.bits)
        memset(table.marks, 0, <size_t>1 << table.bits)
        for i in range(n):
            key = keys[i] - own[i] * salt
            mark, place = key * GOLDEN >> (61 - table.bits), look_up(table, key)
            listed[i] = Near(i, place)
            if own[i]:
                table.marks[mark >> 3] |= 1 << (mark & 7)
                if not place.rows or self.sizes[i] > self.sizes[place.largest]:
                    place.check, place.largest = <uint32_t>(key >> 32), i
                place.rows += self.sizes[i]
        for i in range(n):
            if not own[i]:  # its place may have been taken or filled since
                listed[i].place = look_up(table, keys[i])
        for i in range(n, self.count):
            listed[n_listed].group = i
            mark = (keys[i] - own[i] * salt) * GOLDEN >> (61 - table.bits)
            n_listed += table.marks[mark >> 3] >> (mark & 7) & 1
        for k in range(n, n_listed):
            i = listed[k].group
            place = listed[k].place = look_up(table, keys[i] - own[i] * salt)
            place.rows += (place.rows > 0) & (own[i] > 0)
        return n_listed

    def linked(self, chosen):
        """Each row's place among the `chosen` repeated groups, or -1; and how many those are."""
        if len(chosen) != self.n_repeated:
            raise ValueError("The mask must have one item for each repeated group.")
        cdef Arena arena = Arena()
        cdef const uint8_t* is_chosen = <const uint8_t*>arena.hold(chosen, np.bool_)
        cdef int32_t* places = <int32_t*>arena.take(self.count, sizeof(int32_t))
        result = np.empty(self.matcher.n_rows, np.int32)
        cdef int32_t* linked = <int32_t*>arena.hold(result, np.int32)
        cdef Py_ssize_t i, host, is_own, count = 0
        memset(places, -1, self.count * sizeof(int32_t))
        for i in range(self.n_repeated):
            is_own = is_chosen[i] & (self.hosts[i] < 0)
            count += is_own
            places[i] = count * is_own - 1
        for i in range(self.count):
            host = i
            while self.hosts[host] >= 0:  # each has fewer missing values, or else more rows
                host = self.hosts[host]
            places[i] = places[host]
        for i in range(self.matcher.n_rows):
            linked[i] = places[self.code_of[i]]
        return result, count


cdef inline void keep_lower(double* kept, double* others, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        kept[i], others[i] = min(kept[i], others[i]), max(kept[i], others[i])


cdef inline Place* look_up(Table table, uint64_t key) noexcept nogil:
    cdef uint64_t at = key * GOLDEN >> (64 - table.bits)
    while (table.places[at].rows != 0) & (table.places[at].check != <uint32_t>(key >> 32)):
        at = (at + 1) & ((<uint64_t>1 << table.bits) - 1)
    return table.places + at
