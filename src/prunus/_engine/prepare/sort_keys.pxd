# Sorts a column exactly, by a 32-bit key that NumPy can sort together with the row.
#
# The key is the value as a float32, less a centre. Values that it fails to tell apart are put
# in order afterwards.

from libc.math cimport NAN, fabs, isfinite
from libc.stdint cimport int32_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from prunus._engine.core.hints cimport AHEAD, prefetch
from prunus._engine.core.memory cimport allocate
from prunus._engine.core.ordering cimport sort_keyed, sort_spread
from prunus._engine.core.source cimport FLOAT32, value_at
from prunus._engine.core.structs cimport Column, Keyed


cdef enum:
    TILE = 256  # rows read at a time
    PROBES = 64
    STRETCH = 32  # sorted keys that are checked for ties at once


cdef struct Keying:
    double centre
    bint lossy  # different values may share a key
    Py_ssize_t n_missing, n_frequent


cdef inline Keying probe(Column* column, Py_ssize_t n_rows) noexcept nogil:
    """Guess the centre and the most frequent value from a few rows. They affect only speed."""
    cdef Keyed seen[2 * PROBES]
    cdef uint32_t ends[PROBES + 1]
    cdef int i, count = 0
    cdef double middle, centre = 0
    for i in range(PROBES):
        seen[count].key = value_at(
            &column.source, (<uint64_t><uint32_t>(i * 2654435769u) * n_rows) >> 32
        )
        count += isfinite(seen[count].key) != 0
    sort_spread(seen, seen + PROBES, count, ends)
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
    cdef int32_t bits, missing, n_missing = 0, n_frequent = 0, lost = 0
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
        for i in range(count):  # by way of a float32, so that the compiler uses vectors
            lost |= <float>(1.0 if fabs(rounded[i] + centre - values[i]) > 0 else 0.0) != 0
        keying.lossy = lost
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
        packed[i] = <uint64_t>keys[i] << 32 | entry
    if has_frequent:
        for i in range(count):
            packed[kept] = packed[i]
            kept += keys[i] != 0


cdef inline int unpack(
    Column* column, const uint64_t* packed, Py_ssize_t count, bint lossy, uint32_t* entries
) except -1 nogil:
    """Write the entries, ordering those that share a key by their values, and count the ties.

    Until the first split, an entry's scratch bit says that it ties with the one before.
    """
    cdef Py_ssize_t start, stop = 1, i, run = 1, longest = 1, ties = 0
    for i in range(count):
        entries[i] = <uint32_t>packed[i]
    while stop < count:
        start, stop = stop, min(stop + STRETCH, count)
        if run == 1 and stop - start == STRETCH and not has_tie(packed + start - 1):
            continue
        for i in range(start, stop):
            if lossy and run > 1 and not same_key(packed[i - 1], packed[i]):
                ties -= sort_run(column, entries + i - run, run, count - i + run)
            run = 1 + (run & -<Py_ssize_t>same_key(packed[i - 1], packed[i]))
            entries[i] |= run > 1
            ties, longest = ties + (run > 1), max(longest, run)
    if lossy and run > 1:
        ties -= sort_run(column, entries + count - run, run, run)
    column.n_ties, column.longest_tie = ties, longest
    return 0


cdef inline bint same_key(uint64_t a, uint64_t b) noexcept nogil:
    return <uint32_t>(a >> 32) == <uint32_t>(b >> 32)


cdef inline bint has_tie(const uint64_t* packed) noexcept nogil:
    """Whether any of the next STRETCH items has the key of the one before."""
    cdef int i, ties = 0
    for i in range(STRETCH):
        ties += same_key(packed[i], packed[i + 1])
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
    const Column* column, uint32_t* entries, Py_ssize_t count, Py_ssize_t readable
) except -1 nogil:
    """Return how many values differ from the last. Entries up to `readable` are fetched ahead."""
    cdef Keyed few[2 * PROBES]
    cdef Keyed* keyed = few
    cdef double first = value_at(&column.source, entries[0] >> 2)
    cdef Py_ssize_t i, differing = 0, steps = 0
    cdef bint tied
    for i in range(1, count):
        if i + AHEAD < readable:
            prefetch(column.source.data + (entries[i + AHEAD] >> 2) * column.source.stride)
        differing += value_at(&column.source, entries[i] >> 2) != first
    if not differing:
        return 0
    if count > PROBES:
        keyed = <Keyed*>allocate(2 * count * sizeof(Keyed), False)
    for i in range(count):
        keyed[i] = Keyed(value_at(&column.source, entries[i] >> 2), entries[i])
    sort_keyed(keyed, keyed + count, count)
    for i in range(count):
        tied = i > 0 and keyed[i].key == keyed[i - 1].key
        entries[i], steps = keyed[i].item >> 1 << 1 | tied, steps + (not tied)
    if keyed != few:
        free(keyed)
    return steps - 1
