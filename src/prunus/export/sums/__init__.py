"""Shows and ships a sum of trees, with the wording, tables and writers of the trees."""
