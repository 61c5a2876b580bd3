# Gives each distinct value of a column a one-byte code, until there are too many.

from libc.math cimport fabs, isnan
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from prunus._engine.core.ordering cimport sort_keyed, sort_spread
from prunus._engine.core.structs cimport Keyed


cdef extern from * nogil:
    bint unlikely(bint condition)  # Cython defines it for every compiler


cdef enum:
    MAX_CODES = 256  # code 0 is for missing values
    HASH_BITS = 12
    HASH_SLOTS = 4096


cdef struct Dictionary:
    uint64_t bits[MAX_CODES]  # of each code's value
    uint8_t slots[HASH_SLOTS]  # codes; 0 marks a free slot
    int count


cdef inline void start_dictionary(Dictionary* known) noexcept nogil:
    memset(known.slots, 0, HASH_SLOTS)
    known.bits[0], known.count = 0x7FF8000000000000ULL, 1


cdef inline bint assign_codes(
    Dictionary* known, const double* values, Py_ssize_t count, uint8_t* codes
) noexcept nogil:
    """Code values in order of appearance. Return False if the codes run out."""
    cdef Py_ssize_t i
    cdef uint64_t bits, slot
    cdef uint8_t code
    for i in range(count):
        memcpy(&bits, &values[i], 8)
        slot = (bits * 0x9E3779B97F4A7C15ULL) >> (64 - HASH_BITS)
        code = known.slots[slot]
        while unlikely(known.bits[code] != bits):
            if code:
                slot = (slot + 1) % HASH_SLOTS
            elif known.count == MAX_CODES:
                return False
            else:
                known.bits[known.count], known.slots[slot] = bits, known.count
                known.count += 1
            code = known.slots[slot]
        codes[i] = code
    return True


cdef inline int put_in_order(
    const Dictionary* known, uint8_t* ranks, double* values
) noexcept nogil:
    """Write each code's bin and each bin's value, and return the number of bins.

    Codes go by bit pattern, so here -0.0 joins 0.0 and every NaN joins the missing values.
    """
    cdef Keyed keyed[2 * MAX_CODES]
    cdef uint32_t ends[MAX_CODES]
    cdef int i, count = 0, n_bins = 1
    cdef bint finite = True
    for i in range(known.count):
        memcpy(&keyed[count].key, &known.bits[i], 8)
        keyed[count].item, ranks[i] = i, 0
        finite &= not fabs(keyed[count].key) > 1e300
        count += not isnan(keyed[count].key)
    if finite:
        sort_spread(keyed, keyed + MAX_CODES, count, ends)
    else:
        sort_keyed(keyed, keyed + MAX_CODES, count)
    for i in range(count):
        if i == 0 or keyed[i].key != keyed[i - 1].key:
            values[n_bins] = keyed[i].key
            n_bins += 1
        ranks[keyed[i].item] = n_bins - 1
    return n_bins
