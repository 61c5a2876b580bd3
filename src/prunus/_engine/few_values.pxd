# Gives each distinct value of a column a one-byte code, until there are too many.

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy, memset

from prunus._engine.ordering cimport sort_keyed
from prunus._engine.structs cimport Keyed


cdef enum:
    MAX_CODES = 256  # code 0 is for gaps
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
    Dictionary* known, double* values, Py_ssize_t count, uint8_t* codes
) noexcept nogil:
    """Code values in order of appearance. Return False if the codes run out."""
    cdef Py_ssize_t i
    cdef uint64_t bits, slot
    cdef double gap
    memcpy(&gap, &known.bits[0], 8)
    for i in range(count):  # one pattern of bits for each value: no -0.0, and a single NaN
        values[i] = values[i] + 0.0 if values[i] == values[i] else gap
    for i in range(count):
        memcpy(&bits, &values[i], 8)
        slot = ((bits ^ (bits >> 29)) * 0x9E3779B97F4A7C15ULL) >> (64 - HASH_BITS)
        while known.bits[known.slots[slot]] != bits:
            if known.slots[slot]:
                slot = (slot + 1) % HASH_SLOTS
            elif known.count == MAX_CODES:
                return False
            else:
                known.bits[known.count], known.slots[slot] = bits, known.count
                known.count += 1
        codes[i] = known.slots[slot]
    return True


cdef inline void put_in_order(
    const Dictionary* known, uint8_t* codes, Py_ssize_t count, double* values
) noexcept nogil:
    """Renumber the codes by rising value, and write each code's value to `values`."""
    cdef Keyed keyed[2 * MAX_CODES]
    cdef uint8_t rank[MAX_CODES]
    cdef Py_ssize_t i
    for i in range(1, known.count):
        memcpy(&keyed[i].key, &known.bits[i], 8)
        keyed[i].item = i
    sort_keyed(keyed + 1, keyed + MAX_CODES, known.count - 1)
    rank[0] = 0
    for i in range(1, known.count):
        rank[keyed[i].item], values[i] = i, keyed[i].key
    for i in range(count):
        codes[i] = rank[codes[i]]
