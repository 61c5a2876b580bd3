"""Checks the parameters, and resolves them for one fit."""
