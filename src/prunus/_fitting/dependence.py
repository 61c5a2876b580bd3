"""How much evidence rows hold when they come in clusters: copies, or the user's groups.

A *design effect* is the number of rows that are worth one independent row.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from prunus._data import Features, Target
from prunus._fitting.caps import MOST_DOMINANT, dominance_cap
from prunus._fitting.settings import Settings
from prunus.tree.nodes import Floats, Integers, Nodes

# More classes are taken as their codes, which spares a matrix of rows x classes.
_MOST_OUTPUTS = 32
# A column names the groups if its levels lie in hardly more than one group each.
_NESTED = 1.05
_FEW_ROWS = 5


@dataclass(frozen=True)
class Dependence:
    """The design effect of the target's mean, and how alike each column is within a cluster."""

    effect: float
    likeness: Floats
    """From 0 to 1; infinity for a category that names the clusters."""
    copied: float = 0.0
    """The share of rows that repeat another, if the clusters are copies."""

    @classmethod
    def of_groups(cls, groups: Integers, features: Features, target: Target) -> Dependence:
        """``groups`` are small codes."""
        groups = groups.astype(np.int64)
        likeness = [_likeness(groups, features, j) for j in range(len(features.schema.columns))]
        return cls(design_effect(groups, target), np.array(likeness))

    @property
    def by_column(self) -> Floats:
        """The design effect of a split on each column: Moulton's factor."""
        finite = 1 + (self.effect - 1) * self.likeness.clip(max=1)
        return np.where(np.isinf(self.likeness), np.inf, finite)

    def allowed_for(self, settings: Settings) -> Settings:
        """With the design effects. A leaf of a few rows must not be one row and its copies."""
        least = min(settings.min_leaf, _FEW_ROWS) * (self.effect if self.copied else 1)
        min_leaf = max(settings.min_leaf, round(least))
        return replace(settings, design_effects=self.by_column, min_leaf=min_leaf)

    def discounted(self, nodes: Nodes) -> Nodes:
        """With the effective rows that are left. A split that parts clusters makes them smaller."""
        likeness = self.likeness.clip(max=1)[nodes.feature[nodes.parent[1:]]]
        share = nodes.rows[1:] / nodes.rows[nodes.parent[1:]]
        step = np.append(0, np.log(likeness + (1 - likeness) * share))
        along_path = np.cumsum(step - np.bincount(nodes.end, step)[: len(nodes)])
        rows = nodes.effective_rows / (1 + (self.effect - 1) * np.exp(along_path))
        return replace(nodes, effective_rows=np.maximum(rows, nodes.effective_rows.clip(max=1)))


def design_effect(clusters: Integers, target: Target, trimmed: bool = False) -> float:
    """The variance of the target's mean over clusters, relative to that over rows.

    If ``trimmed``, a few large clusters do not decide it.
    """
    kind, values, weights = target.kind, target.values, target.weights
    outputs = kind.as_outputs(values) if kind.n_classes <= _MOST_OUTPUTS else values[:, None]
    residuals = outputs - np.average(outputs, axis=0, weights=weights)
    residuals /= np.abs(residuals).max() or 1
    residuals *= 1 if weights is None else weights[:, None]
    between = np.sum([np.bincount(clusters, column) ** 2 for column in residuals.T], axis=0)
    within = np.bincount(clusters, np.einsum("ij,ij->i", residuals, residuals))
    if trimmed:
        cap = dominance_cap(np.sort(between)[::-1][:MOST_DOMINANT], between.sum())
        within *= np.divide(cap, between, out=np.ones(len(between)), where=between > cap) ** 0.5
        between = between.clip(max=cap)
    return max(float(between.sum() / (within.sum() or np.inf)), 1.0)


def _likeness(groups: Integers, features: Features, j: int) -> float:
    """How much more often two rows of a group agree than any two: in level, or about the median."""
    values, is_category = features.column(j), features.schema.columns[j].kind == "category"
    if is_category:
        codes = values.astype(np.int64).clip(-1) + 1
    else:
        present = values == values
        median = np.quantile(values[present] + 0.0, 0.5, method="lower") if present.any() else 0
        codes = 1 * present + (values >= median) + (values > median)
    shares = np.bincount(codes) / len(codes)
    cells = np.unique(groups * len(shares) + codes, return_counts=True)[1].astype(float)
    n_levels = np.count_nonzero(shares)
    if is_category and n_levels > 1 and len(cells) <= _NESTED * n_levels:
        return np.inf
    sizes = np.bincount(groups).astype(float)
    agree, by_chance = cells @ (cells - 1) / (sizes @ (sizes - 1) or 1), shares @ shares
    return float(np.clip((agree - by_chance) / (1 - by_chance or 1), 0, 1))
