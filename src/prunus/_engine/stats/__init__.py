"""Step 3: the test of a split."""
