"""Codes a text column straight from its Arrow buffers, or from its Python strings.

On a table with text, the libraries' general hashing took as long as growing the tree.
"""

import numpy as np

from cpython.buffer cimport PyBUF_STRIDED_RO, PyBuffer_Release, PyObject_GetBuffer
from cpython.ref cimport PyObject
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from prunus._engine.core.memory cimport Arena
from prunus._engine.prepare.arrow cimport ArrowArray, is_valid, layout_of, next_chunk, validity


cdef struct Text:
    const char* start
    int64_t length
    const char* readable_to


cdef struct Label:
    uint64_t head[2]  # its first 16 bytes, padded with zeros
    int64_t length
    const char* start


cdef struct Labels:
    Label* known
    int16_t* slots  # codes; -1 marks a free slot
    int count, most, bits


cdef enum:
    SEEN_BITS = 10


cdef Py_ssize_t MAX_LABELS = 12000  # past this, the column is best sorted by its own library
cdef uint64_t MIX = 0x9E3779B97F4A7C15ULL
cdef uint8_t MASKS[32]  # from index 16 - n, the bytes that keep the first n
memset(MASKS, 255, 16)


def code_strings(objects, missing):
    """Each row's code and the labels; None unless all are str, or else None, NaN or `missing`.

    Readers of files give most equal labels one object, whose address spares the hashing.
    """
    cdef PyObject* seen[1 << SEEN_BITS]
    cdef PyObject* address
    cdef int32_t code_seen[1 << SEEN_BITS]
    cdef Py_ssize_t row, slot
    cdef dict code_of = {}
    if objects.dtype != object:
        raise TypeError("The array must hold objects.")
    codes = np.empty(len(objects), np.int32)
    cdef int32_t[::1] out = codes
    cdef Py_buffer view
    PyObject_GetBuffer(objects, &view, PyBUF_STRIDED_RO)
    cdef const char* first = <const char*>view.buf
    cdef Py_ssize_t stride = view.strides[0]
    PyBuffer_Release(&view)
    memset(seen, 0, sizeof(seen))
    for row in range(out.shape[0]):
        memcpy(&address, first + row * stride, sizeof(address))
        slot = (<uint64_t><size_t>address * MIX) >> (64 - SEEN_BITS)
        if seen[slot] != address:
            item = <object>address
            if type(item) is str:
                code = code_of.get(item)
                if code is None:
                    code = code_of[item] = len(code_of)
                code_seen[slot] = code
            elif item is None or item is missing or (type(item) is float and item != item):
                code_seen[slot] = -1
            else:
                return None
            seen[slot] = address
        out[row] = code_seen[slot]
    return codes, list(code_of)


def code_text(column, Py_ssize_t n_rows):
    """Each row's code (-1 if missing) and the sorted labels; None if there are over MAX_LABELS."""
    capsule = column.__arrow_c_stream__()
    cdef char layout = layout_of(capsule)
    cdef ArrowArray chunk
    cdef Arena arena = Arena()
    cdef int bits = min(int(4 * n_rows + 1).bit_length(), 15)
    cdef Labels labels = Labels(NULL, NULL, 0, min(MAX_LABELS, n_rows), bits)
    labels.known = <Label*>arena.take(labels.most, sizeof(Label))
    labels.slots = <int16_t*>arena.take(1 << bits, sizeof(int16_t))
    memset(labels.slots, -1, sizeof(int16_t) << bits)
    codes, copies = np.empty(n_rows, np.int16), []
    cdef int16_t* out = <int16_t*>arena.hold(codes, np.int16)
    while n_rows:
        next_chunk(capsule, n_rows, &chunk)
        try:
            if not code_chunk(&chunk, layout, &labels, copies, out):
                return None
            out, n_rows = out + chunk.length, n_rows - chunk.length
        finally:
            chunk.release(&chunk)
    order = sorted(range(labels.count), key=copies.__getitem__)  # UTF-8 sorts as its text does
    renumber(out - len(codes), len(codes), order, labels.slots)
    return codes, [copies[code].decode() for code in order]


cdef int renumber(int16_t* codes, Py_ssize_t count, list order, int16_t* spare) except -1:
    """Give each code its place in `order`. `spare` has room for one more than those."""
    cdef Py_ssize_t i
    spare[0] = -1
    for i in range(len(order)):
        spare[1 + <Py_ssize_t>order[i]] = i
    for i in range(count):
        codes[i] = spare[1 + codes[i]]
    return 0


cdef int code_chunk(
    const ArrowArray* chunk, char layout, Labels* labels, list copies, int16_t* out
) except -1:
    cdef int64_t row = chunk.offset, stop = chunk.offset + chunk.length
    cdef Label label
    cdef Py_ssize_t slot
    while True:
        if layout == b"U":  # each layout gets a loop of its own
            row = code_known(chunk[0], b"U", labels[0], row, out)
        elif layout == b"u":
            row = code_known(chunk[0], b"u", labels[0], row, out)
        else:
            row = code_known(chunk[0], b"v", labels[0], row, out)
        if row == stop or labels.count == labels.most:
            return row == stop
        slot = find(labels, text_at(chunk, layout, row), &label)
        copies.append(label.start[:label.length])  # the chunk will not outlive this call
        label.start = <bytes>copies[labels.count]
        labels.known[labels.count], labels.slots[slot] = label, labels.count
        labels.count += 1


cdef inline int64_t code_known(
    ArrowArray chunk, char layout, Labels labels, int64_t first, int16_t* out
) noexcept:
    """Code the rows from `first` on, and return the first whose label is new."""
    cdef const uint8_t* valid = validity(&chunk)
    cdef int64_t row
    cdef int16_t code
    cdef Label label
    for row in range(first, chunk.offset + chunk.length):
        code = -1
        if not valid or is_valid(valid, row):
            code = labels.slots[find(&labels, text_at(&chunk, layout, row), &label)]
            if code < 0:
                return row
        out[row - chunk.offset] = code
    return chunk.offset + chunk.length


cdef inline Text text_at(const ArrowArray* chunk, char layout, int64_t row) noexcept:
    cdef const int32_t* short_ends = <const int32_t*>chunk.buffers[1]
    cdef const int64_t* ends = <const int64_t*>chunk.buffers[1]
    cdef int64_t last = chunk.offset + chunk.length
    cdef const char* data = chunk.buffers[2]
    if layout == b"U":
        return Text(data + ends[row], ends[row + 1] - ends[row], data + ends[last])
    if layout == b"u":
        return Text(
            data + short_ends[row], short_ends[row + 1] - short_ends[row], data + short_ends[last]
        )
    # A view is a length, then up to 12 bytes of text or else a prefix, a buffer and an offset.
    cdef const int32_t* view = short_ends + 4 * row
    if view[0] <= 12:
        return Text(<const char*>(view + 1), view[0], <const char*>(short_ends + 4 * last))
    data = chunk.buffers[2 + view[2]]
    ends = <const int64_t*>chunk.buffers[chunk.n_buffers - 1]
    return Text(data + view[3], view[0], data + ends[view[2]])


cdef inline Py_ssize_t find(const Labels* labels, Text text, Label* label) noexcept:
    """The slot that holds the text's code, or the free one where it belongs."""
    cdef uint64_t head[2]
    cdef uint64_t mask[2]
    cdef uint64_t last_bytes[2]
    cdef uint64_t word, mixed
    cdef int64_t size = min(text.length, 16), at = 16
    cdef const Label* other
    if text.readable_to - text.start >= 16:  # then no branch depends on the length
        memcpy(head, text.start, 16)
        memcpy(mask, MASKS + 16 - size, 16)
        label.head[0], label.head[1] = head[0] & mask[0], head[1] & mask[1]
    else:
        memset(last_bytes, 0, 16)  # a copy, so that `label` can stay in registers
        if size:
            memcpy(last_bytes, text.start, size)
        label.head[0], label.head[1] = last_bytes[0], last_bytes[1]
    label.length, label.start = text.length, text.start if size else <const char*>MASKS
    mixed = (label.head[0] * MIX) ^ label.head[1]
    while at < text.length:
        memcpy(&word, text.start + min(at, text.length - 8), 8)
        mixed, at = ((mixed ^ (mixed >> 32)) * MIX) ^ word, at + 8
    cdef Py_ssize_t slot = ((mixed ^ (mixed >> 32)) * MIX) >> (64 - labels.bits)
    while labels.slots[slot] >= 0:
        other = &labels.known[labels.slots[slot]]
        if (
            other.head[0] == label.head[0] and other.head[1] == label.head[1]
            and other.length == text.length
            and (text.length <= 16 or memcmp(other.start, text.start, text.length) == 0)
        ):
            break
        slot = (slot + 1) & ((1 << labels.bits) - 1)
    return slot
