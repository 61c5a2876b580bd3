"""Step 4: one split carried out."""
