"""Small, trustworthy decision trees from noisy tables."""
