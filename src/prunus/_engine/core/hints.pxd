# Loops that look rows up in scattered places ask for them a few steps ahead.

cdef extern from * nogil:
    # setup.py makes this do nothing on compilers that lack it.
    void prefetch "__builtin_prefetch"(const void* address)


cdef enum:
    AHEAD = 32  # entries
    STREAM_AHEAD = 512  # the entries themselves, which scattered requests crowd out
    LINE = 16  # entries in a cache line
    ROWS_AHEAD = 16  # for loops that do more with each row
    CACHED_ROWS = 1 << 16  # a node this small is in the cache already
