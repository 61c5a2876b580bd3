"""Counts, costs and monotone risk."""
