"""Grows trees from rows that stay on the workers of a Dask cluster.

partition  A piece of the caller's collections. Each is read twice: to survey it and to code it.
block      The codes of some neighbouring partitions. Every later pass reads only these.
pass       One reading of the blocks, which sums up the histograms of some pending nodes.
branch     The subtree of a node with so few rows that moving them costs less than its histograms.
           One worker is sent its coded rows and grows it in memory.

Every task is a pure function of the blocks, so Dask can repeat whatever a lost worker held.
"""
