# Sorts a column exactly, by a 32-bit key that NumPy can sort together with the row.
#
# The key is the value as a float32, less a centre. Values that it fails to tell apart are put
# in order afterwards.

from libc.math cimport NAN, fabs, isfinite
from libc.stdint cimport int32_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from prunus._engine.core.hints cimport ROWS_AHEAD, prefetch
from prunus._engine.core.memory cimport allocate
from prunus._engine.core.ordering cimport sort_keyed
from prunus._engine.core.source cimport FLOAT32, value_at
from prunus._engine.core.structs cimport Column, Keyed


cdef enum:
    TILE = 256  # rows read at a time
    PROBES = 64


cdef struct Keying:
    double centre
    bint lossy  # different values may share a key
    Py_ssize_t n_missing, n_frequent


cdef inline Keying probe(Column* column, Py_ssize_t n_rows) noexcept nogil:
    """Guess the centre and the most frequent value from a few rows. They affect only speed."""
    cdef Keyed seen[2 * PROBES]
    cdef int i, count = 0
    cdef double middle, centre = 0
    for i in range(PROBES):
        seen[count].key = value_at(
            &column.source, (<uint64_t><uint32_t>(i * 2654435769u) * n_rows) >> 32
        )
        count += isfinite(seen[count].key) != 0
    sort_keyed(seen, seen + PROBES, count)
    column.most_frequent = NAN
    for i in range(PROBES // 4, count):
        if seen[i].key == seen[i - PROBES // 4].key:
            column.most_frequent = seen[i].key + 0.0
    if count and column.source.storage != FLOAT32:
        middle = seen[count // 2].key
        if fabs(middle) > 16 * (seen[count - 1 - count // 8].key - seen[count // 8].key):
            centre = middle
    return Keying(centre, False, 0, 0)


cdef inline void make_keys(
    const Column* column, Keying* keying, const double* values, int count, uint32_t* keys
) noexcept nogil:
    """A missing value's key has every bit set, and the most frequent value's is zero."""
    cdef float rounded[TILE]
    cdef double centre = keying.centre, frequent = column.most_frequent
    cdef int32_t bits, missing, n_missing = 0, n_frequent = 0
    cdef int i
    for i in range(count):
        rounded[i] = <float>(values[i] - centre) + <float>0
    for i in range(count):
        memcpy(&bits, &rounded[i], 4)
        missing = (bits & 0x7FFFFFFF) > 0x7F800000
        keys[i] = <uint32_t>(bits ^ (bits >> 31 | ~0x7FFFFFFF)) | <uint32_t>-missing
        n_missing += missing
    keying.n_missing += n_missing
    if column.source.storage != FLOAT32 and not keying.lossy:
        for i in range(count):
            if fabs(rounded[i] + centre - values[i]) > 0:
                keying.lossy = True
                break
    if frequent == frequent:
        for i in range(count):
            rounded[i] = <float>(0.0 if values[i] == frequent else 1.0)
        for i in range(count):
            keys[i] &= -<uint32_t>(rounded[i] != 0)
            n_frequent += rounded[i] == 0
        keying.n_frequent += n_frequent


cdef inline void pack(
    const uint32_t* keys, const uint16_t* class_bits, Py_ssize_t count, bint has_frequent,
    uint64_t* packed,
) noexcept nogil:
    """Join each key to its row's entry, leaving out the most frequent value."""
    cdef Py_ssize_t i, kept = 0
    cdef uint32_t entry
    for i in range(count):
        entry = <uint32_t>i << 2 | (class_bits[i] << 1 if class_bits else 0)
        packed[kept if has_frequent else i] = <uint64_t>keys[i] << 32 | entry
        kept += keys[i] != 0


cdef inline Py_ssize_t unpack(
    const uint64_t* packed, Py_ssize_t count, uint32_t* entries
) noexcept nogil:
    """Return how many keys equal the one before."""
    cdef Py_ssize_t i
    cdef uint32_t ties = 0
    for i in range(1, count):
        entries[i] = <uint32_t>packed[i]
        ties += <uint32_t>(packed[i] >> 32) == <uint32_t>(packed[i - 1] >> 32)
    if count:
        entries[0] = <uint32_t>packed[0]
    return ties


cdef inline Py_ssize_t longest_tie(const uint64_t* packed, Py_ssize_t count) noexcept nogil:
    """The length of the longest run of one key."""
    cdef Py_ssize_t start = 0, longest = 1, middle
    while start + longest < count:
        middle = start + longest // 2
        if (packed[middle] ^ packed[start + longest]) >> 32:
            start = middle + 1  # a longer run that began any sooner would hold both
        elif (packed[start] ^ packed[start + longest]) >> 32:
            start += 1
        else:
            longest += 1
    return longest


cdef inline Py_ssize_t settle_ties(
    const Column* column, const uint64_t* packed, Py_ssize_t count, uint32_t* entries
) except -1 nogil:
    """Order the entries that share a key by their true values. Return how many still tie."""
    cdef Py_ssize_t start = 0, stop, ties = 0
    for stop in range(1, count + 1):
        if stop == count or (packed[stop] ^ packed[start]) >> 32:
            if stop - start > 1:
                ties += sort_run(column, entries + start, stop - start)
            start = stop
    return ties


cdef inline Py_ssize_t count_below_frequent(
    const Column* column, const uint32_t* entries, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t low = 0, middle
    while low < count:
        middle = (low + count) // 2
        if value_at(&column.source, entries[middle] >> 2) < column.most_frequent:
            low = middle + 1
        else:
            count = middle
    return low


cdef inline Py_ssize_t sort_run(
    const Column* column, uint32_t* entries, Py_ssize_t count
) except -1 nogil:
    cdef Keyed few[2 * PROBES]
    cdef Keyed* keyed = few
    cdef double first = value_at(&column.source, entries[0] >> 2)
    cdef Py_ssize_t i, differing = 0, ties = 0
    for i in range(1, count):
        if i + ROWS_AHEAD < count:
            prefetch(column.source.data + (entries[i + ROWS_AHEAD] >> 2) * column.source.stride)
        differing += value_at(&column.source, entries[i] >> 2) != first
    if not differing:
        return count - 1
    if count > PROBES:
        keyed = <Keyed*>allocate(2 * count * sizeof(Keyed), False)
    for i in range(count):
        keyed[i] = Keyed(value_at(&column.source, entries[i] >> 2), entries[i])
    sort_keyed(keyed, keyed + count, count)
    for i in range(count):
        entries[i] = keyed[i].item
        ties += i > 0 and keyed[i].key == keyed[i - 1].key
    if keyed != few:
        free(keyed)
    return ties
