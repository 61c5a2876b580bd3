# Long loops run without the GIL, so they must ask now and then whether to stop.

from cpython.exc cimport PyErr_CheckSignals

from prunus._engine.core.structs cimport Columns


cdef inline int check_interrupt(const Columns* columns) except -1 nogil:
    """Only the main thread hears Ctrl-C; it then sets the byte that stops the others."""
    with gil:
        PyErr_CheckSignals()
        if columns.cancelled and columns.cancelled[0]:
            raise KeyboardInterrupt
    return 0
