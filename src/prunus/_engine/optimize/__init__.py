"""Searches past the greedy split."""
