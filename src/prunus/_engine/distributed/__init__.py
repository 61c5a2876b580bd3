"""The same steps, on blocks of rows that Dask workers hold."""
