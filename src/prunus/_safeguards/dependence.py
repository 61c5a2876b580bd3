"""How much evidence rows hold when they come in clusters: copies, or the user's groups.

A *design effect* is the number of rows that are worth one independent row.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from prunus._data import Features, Target
from prunus._growth.settings import Settings
from prunus._safeguards.caps import MOST_DOMINANT, dominance_cap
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
    """The share of rows that are copies of another."""
    of_copies: float = 1.0
    """The part of ``effect`` that is due to copies, which no split parts."""

    @classmethod
    def of_groups(cls, groups: Integers, features: Features, target: Target) -> Dependence:
        """``groups`` are small codes."""
        groups = groups.astype(np.int64)
        known = _likeness_about_zero(groups, features) if sparse.issparse(features.values) else {}
        columns = range(len(features.schema.columns))
        likeness = [known[j] if j in known else _likeness(groups, features, j) for j in columns]
        return cls(design_effect(groups, target), np.array(likeness))

    @property
    def by_column(self) -> Floats:
        """The design effect of a split on each column: Moulton's factor."""
        return np.where(np.isinf(self.likeness), np.inf, self._at(self.likeness.clip(max=1)))

    def _at(self, likeness: Floats) -> Floats:
        return self.of_copies + max(self.effect - self.of_copies, 0) * likeness

    def allowed_for(self, settings: Settings) -> Settings:
        """With the design effects. A leaf of a few rows must not be one row and its copies."""
        least = min(settings.min_leaf, _FEW_ROWS) * self.of_copies
        min_leaf = max(settings.min_leaf, round(least))
        return replace(settings, design_effects=self.by_column, min_leaf=min_leaf)

    def discounted(self, nodes: Nodes) -> Nodes:
        """With the effective rows that are left. A split that parts clusters makes them smaller."""
        likeness = self.likeness.clip(max=1)[nodes.feature[nodes.parent[1:]]]
        share = (nodes.rows[1:] / nodes.rows[nodes.parent[1:]].clip(1e-300)).clip(1e-300)
        step = np.append(0, np.log(likeness + (1 - likeness) * share))
        along_path = np.cumsum(step - np.bincount(nodes.end, step)[: len(nodes)])
        rows = nodes.effective_rows / self._at(np.exp(along_path))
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
    # Exact copies put counts right on thresholds, where the order of a sum must not tip them.
    return max(round(float(between.sum() / (within.sum() or np.inf)), 9), 1.0)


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
    return float(_beyond_chance(cells @ (cells - 1), shares @ shares, groups))


def _likeness_about_zero(groups: Integers, features: Features) -> dict[int, float]:
    """``_likeness`` of the sparse columns whose median is 0, from their stored values alone."""
    matrix: Any = features.values
    n_rows, sizes = features.n_rows, np.bincount(groups).astype(float)
    members = sparse.csr_array((np.ones(n_rows), (groups, np.arange(n_rows))))
    by_code = [  # each is groups x columns
        members @ sparse.csc_array((has_code, matrix.indices, matrix.indptr), matrix.shape)
        for has_code in (matrix.data != matrix.data, matrix.data < 0, matrix.data > 0)
    ]
    stored = by_code[0] + by_code[1] + by_code[2]
    counts = np.array([cells.sum(axis=0) for cells in by_code] + [n_rows - stored.sum(axis=0)])
    # The squares of the zeros' cells follow from (sizes - stored) ** 2.
    squares = sum((cells**2).sum(axis=0) for cells in (*by_code, stored))
    pairs = squares + sizes @ sizes - 2 * (sizes @ stored) - n_rows
    likeness = _beyond_chance(pairs, ((counts / n_rows) ** 2).sum(axis=0), groups)
    is_number = np.array([not column.has_levels for column in features.schema.columns])
    about_zero = np.flatnonzero(is_number & (2 * counts[3] > n_rows))
    return dict(zip(about_zero.tolist(), likeness[about_zero].tolist(), strict=True))


def _beyond_chance(pairs: Floats, by_chance: Floats, groups: Integers) -> Floats:
    """``pairs`` counts the ordered pairs of rows that share a group and agree."""
    sizes = np.bincount(groups).astype(float)
    agree = pairs / (sizes @ (sizes - 1) or 1)
    return np.asarray(
        np.clip((agree - by_chance) / np.where(by_chance < 1, 1 - by_chance, 1), 0, 1)
    )
