"""Fitting on a Dask cluster: memory, scaling, and speed beside the boosters."""
