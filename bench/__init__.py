"""Benchmarks of prunus. Run each from the top of a clone as ``python -m bench.<name>``."""
