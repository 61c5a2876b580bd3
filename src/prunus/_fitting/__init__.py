"""The steps from the rows of a user to a fitted tree."""
