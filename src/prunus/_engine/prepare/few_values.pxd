# Gives each distinct value of a column a code, for as long as histograms would suit the column.

from libc.math cimport isnan
from libc.stdint cimport uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from prunus._engine.core.ordering cimport sort_spread
from prunus._engine.core.structs cimport Keyed


cdef extern from * nogil:
    bint unlikely(bint condition)  # Cython defines it for every compiler


cdef enum:
    NARROW_CODES = 256  # code 0 is for missing values
    MOST_CODES = 4096
    # If so few of the first NARROW_CODES values have come twice, there are over MOST_CODES in all.
    FEWEST_REPEATED = 6


cdef struct Dictionary:
    uint64_t* bits  # of each code's value
    uint16_t* slots  # codes; 0 marks a free slot
    int count, capacity, hash_bits


cdef inline int hash_bits(int capacity) noexcept nogil:
    return 12 if capacity <= 1024 else 14


cdef inline Py_ssize_t dictionary_words(int capacity) noexcept nogil:
    return capacity + (1 << hash_bits(capacity)) // 4


cdef inline Dictionary start_dictionary(uint64_t* words, int capacity) noexcept nogil:
    cdef Dictionary known = Dictionary(
        words, <uint16_t*>(words + capacity), 1, capacity, hash_bits(capacity)
    )
    memset(known.slots, 0, sizeof(uint16_t) << known.hash_bits)
    known.bits[0] = 0x7FF8000000000000ULL
    return known


cdef inline bint assign_codes(
    Dictionary* known, const double* values, Py_ssize_t start, Py_ssize_t count, uint16_t* codes
) noexcept nogil:
    """Code the rows from `start` on, in order of appearance. False if the column needs sorting."""
    cdef Dictionary own = known[0]
    cdef Py_ssize_t i
    cdef uint64_t bits, slot
    cdef uint16_t code
    for i in range(count):
        memcpy(&bits, &values[i], 8)
        slot = (bits * 0x9E3779B97F4A7C15ULL) >> (64 - own.hash_bits)
        code = own.slots[slot]
        while unlikely(own.bits[code] != bits):
            if code:
                slot = (slot + 1) & ((1 << own.hash_bits) - 1)
            elif known.count == own.capacity or (
                known.count == NARROW_CODES and not is_evenly_repeated(codes, start + i)
            ):
                return False
            else:
                own.bits[known.count], own.slots[slot] = bits, known.count
                known.count += 1
            code = own.slots[slot]
        codes[start + i] = code
    return True


cdef inline bint is_evenly_repeated(const uint16_t* codes, Py_ssize_t count) noexcept nogil:
    """Whether several values repeat, and none fills most rows: sorting would leave that one out."""
    cdef uint32_t sizes[NARROW_CODES]
    cdef Py_ssize_t i, repeated = 0, largest = 0
    memset(sizes, 0, sizeof(sizes))
    for i in range(count):
        sizes[codes[i]] += 1
    for i in range(1, NARROW_CODES):
        repeated, largest = repeated + (sizes[i] > 1), max(largest, <Py_ssize_t>sizes[i])
    return repeated >= FEWEST_REPEATED and 2 * largest < count


cdef inline int put_in_order(
    const Dictionary* known, Keyed* keyed, uint16_t* ranks, double* values
) noexcept nogil:
    """Write each code's bin and each bin's value, and return the number of bins.

    Codes go by bit pattern, so here -0.0 joins 0.0 and every NaN joins the missing values.
    `keyed` has room for three items a code.
    """
    cdef int i, count = 0, n_bins = 1
    for i in range(known.count):
        memcpy(&keyed[count].key, &known.bits[i], 8)
        keyed[count].item, ranks[i] = i, 0
        count += not isnan(keyed[count].key)
    sort_spread(keyed, keyed + count, count, <uint32_t*>(keyed + 2 * count))
    for i in range(count):
        if i == 0 or keyed[i].key != keyed[i - 1].key:
            values[n_bins] = keyed[i].key
            n_bins += 1
        ranks[keyed[i].item] = n_bins - 1
    return n_bins
