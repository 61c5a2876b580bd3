"""Changes a finished tree, given rows."""
