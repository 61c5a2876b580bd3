from libc.stdint cimport uint16_t

from prunus._engine.core.memory cimport Arena
from prunus._engine.core.source cimport Sources
from prunus._engine.core.structs cimport Column, Columns, Meaning, Span


cdef class Presort:
    cdef Columns columns
    cdef Span* spans  # of all rows, in each sorted column
    cdef Arena arena
    cdef Sources sources
    cdef const uint16_t* class_bits
    cdef Column** coded  # the columns that may have few values
    cdef Py_ssize_t n_coded
    cdef int capacity  # the most codes of one of them
    cdef uint16_t* first_codes  # those columns x rows, in order of appearance
    cdef uint16_t* ranks  # the bin of each of those codes
    cdef double* values
    cdef object first_code_array
    cdef bint spent
    cdef double* n_missing  # in each column
    cdef readonly tuple missing_shares

    cdef int reserve_codes(self) except -1
    cdef int place(self) except -1
    cdef int code_levels(self, const Column* column) except -1
    cdef int reserve_entries(self) except -1


cdef Meaning meaning_of(kind) except *
