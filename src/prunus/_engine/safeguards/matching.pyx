"""Says how likely it is that rows share some fields by chance.

`fields` is fields x rows, as `fields.pyx` makes them. A set of fields is a bit mask. Rows that are
equal in such a set form a group, and `examples` holds one row of each.
"""

import numpy as np

from libc.stdint cimport int64_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from prunus._engine.core.memory cimport Arena

cdef enum:
    FEW_CODES = 256


cdef struct Place:
    uint32_t check  # the high half of a key
    uint32_t count  # 0 if free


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
        cdef Py_ssize_t field, i
        cdef const uint16_t* codes
        cdef uint64_t salt
        memset(keys, 0, count * sizeof(uint64_t))
        for field in range(self.n_fields):
            codes, salt = self.codes[field] + start, salt_of(field)
            for i in range(count if shared >> field & 1 else 0):
                keys[i] += codes[i] * salt

    cdef void count_all(self, Py_ssize_t field) noexcept nogil:
        """Few codes are counted four times over, since each count must wait for the last."""
        cdef const uint16_t* codes = self.codes[field]
        cdef uint32_t* counts = self.counts
        cdef Py_ssize_t i, k, whole = self.n_rows // 4 * 4 * (self.n_codes[field] <= FEW_CODES)
        for i in range(0, whole, 4):
            for k in range(4):
                counts[k * FEW_CODES + codes[i + k]] += 1
        for i in range(self.n_codes[field] if whole else 0):
            for k in range(1, 4):
                counts[i], counts[k * FEW_CODES + i] = counts[i] + counts[k * FEW_CODES + i], 0
        for i in range(whole, self.n_rows):
            counts[codes[i]] += 1

    cdef Py_ssize_t count_some(self, Py_ssize_t field, const int64_t[::1] rows) noexcept nogil:
        """Return how many codes occur."""
        cdef const uint16_t* codes = self.codes[field]
        cdef uint32_t* counts = self.counts
        cdef Py_ssize_t i, n_seen = 0
        for i in range(rows.shape[0]):
            n_seen += counts[codes[rows[i]]] == 0
            counts[codes[rows[i]]] += 1
        return n_seen

    cdef void clear_counts(self, Py_ssize_t field) noexcept nogil:
        memset(self.counts, 0, self.n_codes[field] * sizeof(uint32_t))

    def chances(self, uint64_t telling, const int64_t[::1] examples, const int64_t[::1] asked):
        """For the `asked` rows, how many examples chance would give the same `telling` fields.

        The first figure takes all those fields as independent. The second uses only a row's rarest
        few values, none as rarer than the mean of its field. Missing values go together, and never
        count.
        """
        result = np.ones((len(asked), 1 + RAREST))
        cdef double[:, ::1] shares = result
        cdef const uint16_t* codes
        cdef double* own
        cdef Py_ssize_t field, i, k
        cdef double share, least, to_share = 1.0 / len(examples)
        with nogil:
            for field in range(self.n_fields):
                if not telling >> field & 1:
                    continue
                codes, least = self.codes[field], 1.0 / self.count_some(field, examples)
                self.counts[0] = examples.shape[0]
                for i in range(asked.shape[0]):
                    share, own = self.counts[codes[asked[i]]] * to_share, &shares[i, 0]
                    own[0], share = own[0] * share, max(share, least)
                    for k in range(1, 1 + RAREST):
                        own[k], share = min(own[k], share), max(own[k], share)
                self.clear_counts(field)
            for i in range(asked.shape[0]):
                for k in range(2, 1 + RAREST):
                    shares[i, 1] *= shares[i, k]
        return len(examples) * result[:, :2].T

    def near_misses(
        self, uint64_t shared, const uint64_t[::1] keys, const int64_t[::1] examples,
        const int64_t[::1] asked,
    ):
        """Columns x `asked` rows: of the examples that differ in this shared field alone, how many
        chance would have given the same value in it too.
        """
        result = np.zeros((self.n_columns, len(asked)))
        cdef double[:, ::1] expected = result
        cdef int bits = int(4 * len(asked) + len(examples)).bit_length()
        cdef Arena arena = Arena()
        cdef Place* table = <Place*>arena.take(<Py_ssize_t>1 << bits, sizeof(Place))
        cdef Place* found
        cdef const uint16_t* codes
        cdef Py_ssize_t field, i
        cdef uint64_t salt, key
        with nogil:
            for field in range(self.n_columns):
                if not shared >> field & 1:
                    continue
                codes, salt = self.codes[field], salt_of(field)
                memset(table, 0, sizeof(Place) << bits)
                for i in range(asked.shape[0]):
                    key = keys[asked[i]] - codes[asked[i]] * salt
                    look_up(table, bits, key)[0] = Place(<uint32_t>(key >> 32), 1)
                for i in range(examples.shape[0]):
                    found = look_up(table, bits, keys[examples[i]] - codes[examples[i]] * salt)
                    found.count += found.count > 0
                    self.counts[codes[examples[i]]] += 1
                for i in range(asked.shape[0]):
                    found = look_up(table, bits, keys[asked[i]] - codes[asked[i]] * salt)
                    expected[field, i] = (found.count - 2.0) * self.counts[codes[asked[i]]]
                self.clear_counts(field)
        return result / len(examples)


cdef inline Place* look_up(Place* table, int bits, uint64_t key) noexcept nogil:
    cdef uint64_t place = key * GOLDEN >> (64 - bits)
    while (table[place].count != 0) & (table[place].check != <uint32_t>(key >> 32)):
        place = (place + 1) & ((<uint64_t>1 << bits) - 1)
    return table + place


cdef inline uint64_t salt_of(uint64_t field) noexcept nogil:
    cdef uint64_t salt = (field + 1) * GOLDEN
    salt = (salt ^ salt >> 30) * 0xBF58476D1CE4E5B9ULL
    return salt ^ salt >> 27 | 1
