"""The table behind the ceilings of entropy gains with weights."""

from prunus._engine.core.scoring cimport x_log_x

cdef double low, high
cdef int i
for i in range(2 * CHORDS_A_UNIT + 1):
    low, high = <double>i / CHORDS_A_UNIT, <double>(i + 1) / CHORDS_A_UNIT
    CHORDS[i].slope = (x_log_x(high) - x_log_x(low)) * CHORDS_A_UNIT
    CHORDS[i].intercept = x_log_x(low) - CHORDS[i].slope * low
