"""Step 5: whole trees, stumps and resampled splits, and their records."""
