"""Sums up new rows in a tree, whether they are in memory or on a cluster."""

from collections.abc import Callable
from functools import partial
from typing import Any

from prunus._checks import is_dask
from prunus._routing.summing import tally_table
from prunus.tree.tally import Tally
from prunus.tree.tree import Tree


def summing(given: dict[str, Any], **reading: Any) -> Callable[[Tree], Tally]:
    """What sums up a table, its target and perhaps weights, which are ``given`` by name."""
    table_name, X = next(iter(given.items()))
    if is_dask(X):
        from prunus._dask.partitions import line_up
        from prunus._dask.predicting import sum_on_workers

        return partial(sum_on_workers, line_up(**given), table_name, reading)
    for name in filter(lambda name: is_dask(given[name]), given):
        raise TypeError(f"{name} is a Dask collection, so {table_name} must be one too.")
    return lambda tree: tally_table(tree, *given.values(), **reading)
