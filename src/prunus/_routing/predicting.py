"""Sends rows in memory down a fitted tree, or through the parts of a sum."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from prunus._data import read_features
from prunus._workers import Workers
from prunus.tree.nodes import Floats
from prunus.tree.sums import TreeSum, scores_of
from prunus.tree.tree import Tree

_BATCH_ROWS = 50_000
_CACHED_ROWS = 10_000  # which every part of a sum reads in turn


def look_up(
    tree: Tree, by_node: NDArray[Any], X: Any, owner: str, n_jobs: int | None = 1
) -> NDArray[Any]:
    """For each row of ``X``, its leaf's item of ``by_node``. Errors name the ``owner``."""
    features = read_features(
        X, tree.schema, tree.used_features, owner=owner, batch_rows=_BATCH_ROWS
    )
    router, values, n_rows = tree.router, features.values, features.n_rows
    if n_rows <= _BATCH_ROWS:
        return by_node.take(router.leaves(values, n_rows), axis=0)
    result = np.empty((n_rows, *by_node.shape[1:]), by_node.dtype)
    by_node = np.ascontiguousarray(by_node)

    def fill(start: int, stop: int) -> None:
        # In batches, so that the leaves and any copies stay in the cache and Ctrl-C is heard.
        for first in range(start, stop, _BATCH_ROWS):
            rows = range(first, min(first + _BATCH_ROWS, stop))
            if issparse(values):  # which is slow to slice
                leaves = router.leaves(values, n_rows, rows)
            else:
                leaves = router.leaves(features.take(slice(first, rows.stop)).values, len(rows))
            by_node.take(leaves, axis=0, out=result[first : rows.stop], mode="clip")

    with Workers(n_jobs, 2 * n_rows) as workers:
        workers.share(fill, n_rows)
    return result


def sum_parts(model: TreeSum, X: Any, owner: str, n_jobs: int | None) -> Floats:
    """The score of each row of ``X``. Errors name the ``owner``."""
    features = read_features(
        X, model.schema, model.used_features, owner=owner, batch_rows=_BATCH_ROWS
    )
    if (n_rows := features.n_rows) <= _BATCH_ROWS or issparse(features.values):
        return scores_of(model.parts, features.values, n_rows)
    scores = np.empty(n_rows)

    def fill(start: int, stop: int) -> None:
        for first in range(start, stop, _CACHED_ROWS):
            batch = features.take(rows := slice(first, min(first + _CACHED_ROWS, stop)))
            scores[rows] = scores_of(model.parts, batch.values, batch.n_rows)

    with Workers(n_jobs, len(model.parts) * n_rows) as workers:
        workers.share(fill, n_rows)
    return scores
