"""Finds the rows that must not count at face value."""
