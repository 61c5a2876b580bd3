"""Looks for rows that depend on one another, and for extreme targets."""
