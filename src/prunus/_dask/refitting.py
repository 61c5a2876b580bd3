"""Estimates a tree again from the rows of Dask collections."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from prunus._dask.blocks import read_partition
from prunus._dask.class_weights import WeighingCluster
from prunus._dask.partitions import Cluster, line_up
from prunus._editing.refitting import refit
from prunus._planning.plan import Plan
from prunus._routing.summing import tally_training
from prunus._safeguards.caps import Caps
from prunus.tree.tally import Cases, Tally
from prunus.tree.tree import Tree

_Part = tuple[Tally, float]
"""The sums of some rows, and their lowest target."""


@dataclass(frozen=True)
class _Summed:
    """Rows that were summed up without caps, so that none lies beyond them."""

    sums: Tally
    counted: bool
    notes: tuple[str, ...] = ()

    def tally(self, tree: Tree, caps: Caps) -> Tally:
        return self.sums

    def beyond(self, tree: Tree, limits: tuple[float, float]) -> Cases:
        return Cases(np.empty(0, np.intp), np.empty(0), np.empty(0))


def refit_on_workers(plan: Plan, tree: Tree, X: Any, y: Any, weights: Any, groups: Any) -> Tree:
    """One reading of the rows, which are taken at face value."""
    if groups is not None:
        raise ValueError("groups is not supported on Dask collections; refit in memory.")
    partitions = line_up(X=X, y=y, sample_weight=weights)
    cluster = Cluster() if plan.class_weight is None else WeighingCluster(plan, partitions)
    work = partial(_tally, tree=tree, counted=plan.frequency_weights)
    total: _Part | None = cluster.total(_added, cluster.on_partitions(work, partitions))
    if total is None:
        raise ValueError("X has no rows of any weight.")
    tally, lowest = total
    unit = None if weights is None and plan.class_weight is None else 1.0
    tree = replace(tree, target=tree.target.learnt_from(lowest))
    return refit(plan, tree, _Summed(tally, plan.frequency_weights), unit, Caps(), None)


def _tally(_: int, X: Any, y: Any, weights: Any, *, tree: Tree, counted: bool) -> _Part | None:
    unit = None if weights is None else 1.0
    features, target = read_partition(X, y, weights, tree.schema, tree.target, unit)
    if not features.n_rows:
        return None
    return tally_training(tree, features, target, counted), float(target.values.min())


def _added(parts: list[_Part]) -> _Part:
    tallies, lowest = zip(*parts, strict=True)
    return Tally.added(tallies), min(lowest)
