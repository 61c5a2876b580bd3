"""A tree for other programs."""
