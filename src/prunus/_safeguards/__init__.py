"""Copies, dependent rows, and extreme targets and weights.

What the table proves may change the fit. A suspicion may only choose which rows to hold out.
"""

LEVEL = 0.01
"""Of every test here."""
SLIGHT = 0.1
"""An effect below this is ignored, however significant: a correlation, the excess of a design
effect, a share of the variance, or a shift in standard deviations."""
