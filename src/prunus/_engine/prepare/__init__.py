"""Step 1: columns into the form that the search reads."""
