"""Codes a text column straight from its Arrow buffers, which pandas, Polars and Arrow all export.

On a table with text, the libraries' general hashing took as long as growing the tree.
"""

import numpy as np

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from prunus._engine.core.memory cimport Arena


# The three structures of the Arrow C data interface.
cdef struct ArrowSchema:
    const char* format
    const char* name
    const char* metadata
    int64_t flags, n_children
    void* children
    void* dictionary
    void (*release)(ArrowSchema*) noexcept
    void* private_data


cdef struct ArrowArray:
    int64_t length, null_count, offset, n_buffers, n_children
    const char** buffers
    void* children
    void* dictionary
    void (*release)(ArrowArray*) noexcept
    void* private_data


cdef struct ArrowArrayStream:
    int (*get_schema)(ArrowArrayStream*, ArrowSchema*) noexcept
    int (*get_next)(ArrowArrayStream*, ArrowArray*) noexcept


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


cdef Py_ssize_t MAX_LABELS = 12000  # past this, the column is best sorted by its own library
cdef uint64_t MIX = 0x9E3779B97F4A7C15ULL
cdef uint8_t MASKS[32]  # from index 16 - n, the bytes that keep the first n
memset(MASKS, 255, 16)


def code_text(column, Py_ssize_t n_rows):
    """Each row's code (-1 if missing) and the sorted labels; None if there are over MAX_LABELS."""
    capsule = column.__arrow_c_stream__()
    cdef ArrowArrayStream* stream = <ArrowArrayStream*>PyCapsule_GetPointer(
        capsule, "arrow_array_stream"
    )
    cdef ArrowSchema schema
    cdef ArrowArray chunk
    if stream.get_schema(stream, &schema):
        raise ValueError("The column's Arrow type cannot be read.")
    cdef char layout = schema.format[0]
    schema.release(&schema)
    cdef Arena arena = Arena()
    cdef int bits = min(int(4 * n_rows + 1).bit_length(), 15)
    cdef Labels labels = Labels(NULL, NULL, 0, min(MAX_LABELS, n_rows), bits)
    labels.known = <Label*>arena.take(labels.most, sizeof(Label))
    labels.slots = <int16_t*>arena.take(1 << bits, sizeof(int16_t))
    memset(labels.slots, -1, sizeof(int16_t) << bits)
    codes, copies = np.empty(n_rows, np.int16), []
    cdef int16_t* out = <int16_t*>arena.hold(codes, np.int16)
    while n_rows:
        if stream.get_next(stream, &chunk) or not chunk.release:
            raise ValueError("The column's Arrow data cannot be read.")
        try:
            chunk.length = min(chunk.length, n_rows)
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
    cdef const uint8_t* valid = <const uint8_t*>chunk.buffers[0] if chunk.null_count else NULL
    cdef int64_t row
    cdef int16_t code
    cdef Label label
    for row in range(first, chunk.offset + chunk.length):
        code = -1
        if not valid or (valid[row >> 3] >> (row & 7)) & 1:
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
