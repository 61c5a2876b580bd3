"""Step 2: each column's best split of a node."""
