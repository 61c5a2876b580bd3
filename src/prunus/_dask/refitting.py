"""Estimates a tree again from the rows of Dask collections."""

from functools import partial
from typing import Any

from prunus._dask.blocks import read_partition
from prunus._dask.class_weights import WeighingCluster
from prunus._dask.partitions import Cluster, line_up
from prunus._editing.refitting import replacing
from prunus._fitting.estimating import summarised
from prunus._fitting.notes import BY_CLASS_WEIGHT
from prunus._planning.plan import Plan
from prunus._routing.summing import tally_training
from prunus.tree.tally import Tally
from prunus.tree.tree import Tree

_Part = tuple[Tally, float]
"""The sums of some rows, and their lowest target."""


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
    kind, by_class = tree.target.learnt_from(lowest), plan.class_weight is not None
    nodes, notes = summarised(tree.nodes, kind, tally), (BY_CLASS_WEIGHT,) * by_class
    fresh = Tree(tree.schema, kind, nodes, plan.resolved_smoothing, 1.0, notes)
    return replacing(plan, tree, fresh, by_class or weights is not None)


def _tally(_: int, X: Any, y: Any, weights: Any, *, tree: Tree, counted: bool) -> _Part | None:
    unit = None if weights is None else 1.0
    features, target = read_partition(tree.schema, tree.target, unit, X, y, weights)
    if not features.n_rows:
        return None
    return tally_training(tree, features, target, counted), float(target.values.min())


def _added(parts: list[_Part]) -> _Part:
    tallies, lowest = zip(*parts, strict=True)
    return Tally.added(tallies), min(lowest)
