"""Rows that are not independent, and extreme targets and weights."""

LEVEL = 0.003
"""Of the tests for clusters, for drift and for faults. Together they err in under 1% of fits."""
