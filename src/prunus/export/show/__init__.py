"""A tree for people: text, tables, plots and the report."""
