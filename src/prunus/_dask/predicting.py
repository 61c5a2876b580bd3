"""Sends the rows of Dask collections down a fitted tree."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prunus._dask.partitions import Cluster, Partitions, as_table, is_array
from prunus._data.target import weights_as_given
from prunus._extras import require
from prunus._routing.predicting import look_up
from prunus._routing.summing import tally_table
from prunus.tree.tally import Tally
from prunus.tree.tree import Tree


def look_up_lazily(tree: Tree, by_node: NDArray[Any], X: Any, owner: str) -> Any:
    """Each row's item of ``by_node``: an array for an array, or else a series or a frame."""
    X = as_table(X, "X")
    # Looking up no rows names a missing column now, and not on computing.
    if not is_array(X):
        with_index = partial(_with_index, tree, by_node, owner)
        return X.map_partitions(with_index, meta=with_index(X._meta))
    on_block = partial(look_up, tree, by_node, owner=owner)
    meta = on_block(np.empty((0, X.shape[1]), X.dtype))
    if by_node.ndim == 1:
        return X.map_blocks(on_block, drop_axis=1, meta=meta)
    return X.map_blocks(on_block, chunks=(X.chunks[0], by_node.shape[1:]), meta=meta)


def _with_index(tree: Tree, by_node: NDArray[Any], owner: str, X: Any) -> Any:
    pandas, found = require("pandas", "dask"), look_up(tree, by_node, X, owner)
    if found.ndim == 2:
        return pandas.DataFrame(found, X.index, tree.target.classes)
    return pandas.Series(found, X.index, found.dtype if found.dtype.kind in "fiubm" else object)


def sum_on_workers(partitions: Partitions, name: str, reading: Any, tree: Tree) -> Tally:
    """As ``tally_table``, for the partitions of the table that users know by ``name``."""
    cluster = Cluster()
    parts = cluster.on_partitions(partial(_sum_partition, tree=tree, **reading), partitions)
    total: Tally | None = cluster.total(Tally.added, parts)
    if total is None:
        raise ValueError(f"{name} has no rows of any weight.")
    return total


def _sum_partition(
    _: int, X: Any, y: Any, weights: Any = None, *, tree: Tree, **reading: Any
) -> Tally | None:
    if weights is not None and not weights_as_given(weights, len(X)).any():
        return None
    # Read as counts, weights keep their scale, which all partitions must share.
    return tally_table(tree, X, y, weights, frequency_weights=True, **reading)
