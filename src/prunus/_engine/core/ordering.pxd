# A stable sort for the short lists that arise inside compiled loops.

from libc.stdint cimport uint32_t
from libc.string cimport memcpy, memset

from prunus._engine.core.structs cimport Keyed


cdef inline void sort_keyed(Keyed* items, Keyed* spare, Py_ssize_t count) noexcept nogil:
    """Sort by key, which must not be NaN. `spare` has room for as many items."""
    cdef Py_ssize_t run = 8, i, j, start
    cdef Keyed item
    cdef Keyed* source = items
    cdef Keyed* target = spare
    for i in range(1, count):
        item, j = items[i], i
        while j % 8 and items[j - 1].key > item.key:
            items[j] = items[j - 1]
            j -= 1
        items[j] = item
    while run < count:
        start = 0
        while start < count:
            _merge(source + start, min(run, count - start), min(2 * run, count - start),
                   target + start)
            start += 2 * run
        source, target = target, source
        run *= 2
    if source != items:
        memcpy(items, source, count * sizeof(Keyed))


cdef inline void sort_spread(
    Keyed* items, Keyed* spare, Py_ssize_t count, uint32_t* ends
) noexcept nogil:
    """As `sort_keyed`, but in linear time if the keys are fairly evenly spread.

    `ends` has room for `count + 1` numbers.
    """
    if count <= 16:
        _sort_few(items, spare, count)
        return
    cdef double low = items[0].key, high = low, scale
    cdef Py_ssize_t i, j, start = 0
    cdef Keyed item
    for i in range(count):
        low, high = min(low, items[i].key), max(high, items[i].key)
    if not high - low < 1e300:
        sort_keyed(items, spare, count)
        return
    scale = (count - 1) / max(high - low, 1e-290)
    memset(ends, 0, (count + 1) * sizeof(uint32_t))
    for i in range(count):
        ends[<Py_ssize_t>((items[i].key - low) * scale) + 1] += 1
    for i in range(count):
        ends[i + 1] += ends[i]
    for i in range(count):
        j = <Py_ssize_t>((items[i].key - low) * scale)
        spare[ends[j]] = items[i]
        ends[j] += 1
    for i in range(count):
        if ends[i] - start > 16 and not _is_sorted(spare + start, ends[i] - start):
            sort_keyed(spare + start, items, ends[i] - start)
        start = ends[i]
    for i in range(count):  # no item is now more than a few places out
        item, j = spare[i], i
        while j and items[j - 1].key > item.key:
            items[j] = items[j - 1]
            j -= 1
        items[j] = item


cdef inline void _sort_few(Keyed* items, Keyed* spare, Py_ssize_t count) noexcept nogil:
    """Counting each item's predecessors takes more steps than inserting it, but no guesses."""
    cdef Py_ssize_t i, j, place
    cdef double key
    memcpy(spare, items, count * sizeof(Keyed))
    for i in range(count):
        key, place = spare[i].key, 0
        for j in range(count):
            place += (spare[j].key < key) | ((spare[j].key == key) & (j < i))
        items[place] = spare[i]


cdef inline bint _is_sorted(const Keyed* items, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(1, count):
        if items[i].key < items[i - 1].key:
            return False
    return True


cdef inline void _merge(
    const Keyed* source, Py_ssize_t middle, Py_ssize_t end, Keyed* target
) noexcept nogil:
    cdef Py_ssize_t i = 0, j = middle, second
    while i < middle and j < end:
        second = source[j].key < source[i].key
        target[i + j - middle] = source[i + ((j - i) & -second)]
        i += 1 - second
        j += second
    memcpy(target + i + j - middle, source + i, (middle - i) * sizeof(Keyed))
    memcpy(target + j, source + j, (end - j) * sizeof(Keyed))
