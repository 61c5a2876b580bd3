# A stable sort for the short lists that arise inside compiled loops.

from libc.string cimport memcpy

from prunus._engine.structs cimport Keyed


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
