"""Settings, threads, and the sources of rows that trees are grown from."""
