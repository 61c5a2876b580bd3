"""Grows trees, and their folds, from rows in memory."""
