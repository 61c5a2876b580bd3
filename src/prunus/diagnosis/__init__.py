"""Tells which kinds of noise are in a table."""

from prunus.diagnosis.verdict import Diagnosis, diagnose

__all__ = ["Diagnosis", "diagnose"]
