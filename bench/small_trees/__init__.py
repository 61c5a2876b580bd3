"""The best tree of a given size: its skill, its gap to the optimum, and its cost."""
