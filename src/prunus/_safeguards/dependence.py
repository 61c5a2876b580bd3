"""How much evidence rows hold when they are not independent.

A *design effect* is the number of rows that are worth one independent row.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Literal

import numpy as np

from prunus._data import Target
from prunus._growth.settings import Clusters, Settings
from prunus.tree.nodes import Floats, Integers, Nodes

Cause = Literal["groups", "copies", "shared columns", "time"]

_FEW_ROWS = 5


def centred(target: Target) -> Floats:
    """The target less its mean, from -1 to 1. A class counts as the commonest or not."""
    values = target.values
    if target.kind.n_classes:
        values = (values == target.class_weights().argmax()).astype(float)
    weights = None if target.weights is None else target.weights / target.weights.max()
    values = values - (
        values.sum() / len(values) if weights is None else values @ weights / weights.sum()
    )
    return np.asarray(values / (np.abs(values).max() or 1))


@dataclass(frozen=True)
class Clustering:
    """One way in which rows are alike, and the design effect of the target's mean."""

    cause: Cause
    effect: float
    likeness: Floats
    """How alike each column is within a cluster, from 0 to 1."""
    clusters: Clusters | None = None
    """None if the rows are not at hand."""
    columns: tuple[int, ...] = ()
    """That the rows of a cluster share, or the date."""
    identifiers: tuple[int, ...] = ()
    """The categories that name the clusters, and so say nothing about a new one."""
    size: float = 1.0
    """The mean number of rows in a cluster."""
    intact: float = 1.0
    """For a branch, the share of a cluster's pairs of rows that the splits above left together."""

    @property
    def is_by_node(self) -> bool:
        """Whether each node measures its own effect. Real changes would swell that of time."""
        return self.clusters is not None and self.cause != "time"

    def at(self, likeness: Floats) -> Floats:
        """Moulton's factor: the design effect of a split whose sides are so alike in a cluster."""
        return 1 + (self.effect - 1) * likeness

    def intact_in(self, nodes: Nodes) -> Floats:
        """``intact`` for each node. A split that parts clusters makes them smaller."""
        likeness, rows = self.likeness[nodes.feature[nodes.parent]], np.maximum(nodes.rows, 1e-150)
        step = np.log(likeness + (1 - likeness) * (rows / rows[nodes.parent]))
        step[0] = 0
        along_path = (step - np.bincount(nodes.end, step)[: len(nodes)]).cumsum()
        return np.asarray(self.intact * np.exp(along_path))


@dataclass(frozen=True)
class Dependence:
    """All the ways in which rows are alike. The greatest design effect counts."""

    clusterings: tuple[Clustering, ...]

    @cached_property
    def by_column(self) -> Floats:
        """The design effect of a split of all the rows, on each column."""
        return reduce(np.maximum, (each.at(each.likeness) for each in self.clusterings))

    @property
    def identifiers(self) -> list[int]:
        """The columns that are set aside."""
        return sorted({j for each in self.clusterings for j in each.identifiers})

    @property
    def copies(self) -> float:
        """How often a row occurs, on average."""
        return max((each.size for each in self.clusterings if each.cause == "copies"), default=1)

    @property
    def together(self) -> Integers | None:
        """A code for the rows that a fold or a resample must not part."""
        widest = max(self.clusterings, key=lambda each: (each.cause == "groups", each.effect))
        return widest.clusters.codes() if widest.clusters else None

    def below(self, nodes: Nodes, position: int, rows: Integers) -> Dependence:
        """For a branch at a node, which has these rows."""

        def part(each: Clustering) -> Clustering:
            clusters = each.clusters.take(rows) if each.clusters else None
            return replace(each, clusters=clusters, intact=each.intact_in(nodes)[position])

        return Dependence(tuple(map(part, self.clusterings)))

    def allowed_for(self, settings: Settings) -> Settings:
        """With the design effects. A leaf of a few rows must not be one row and its copies."""
        effects, by_node = np.ones(len(self.clusterings[0].likeness)), []
        for each in self.clusterings:
            least = each.effect
            if each.clusters and each.is_by_node:
                by_node.append((each.clusters, each.likeness))
                least = round(each.size) if each.cause == "copies" else 1
            effects = np.maximum(effects, 1 + (least - 1) * each.likeness)
        effects[self.identifiers] = np.inf
        min_leaf = max(settings.min_leaf, round(min(settings.min_leaf, _FEW_ROWS) * self.copies))
        return replace(
            settings, design_effects=effects, clusterings=tuple(by_node), min_leaf=min_leaf
        )

    def discounted(self, nodes: Nodes) -> Nodes:
        """With the effective rows that are left."""
        effects = [each.at(each.intact_in(nodes)) for each in self.clusterings]
        rows = nodes.effective_rows / reduce(np.maximum, effects)
        return nodes.replaced(effective_rows=np.maximum(rows, np.minimum(nodes.effective_rows, 1)))
