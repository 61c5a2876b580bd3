"""Passes over a finished tree."""
