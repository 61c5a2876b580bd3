"""Sums of trees: the search of a leaf for a new response, and the rows of the joint fit."""
