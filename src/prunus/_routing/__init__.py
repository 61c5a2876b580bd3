"""Sends rows in memory down a finished tree."""
