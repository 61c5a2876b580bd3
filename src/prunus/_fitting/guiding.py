"""Guided induction: rank, force or continue the splits at one node.

Each of these is an ordinary small fit on the node's rows, so one search serves them all.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import log
from typing import Any

import numpy as np

from prunus._checks import is_whole
from prunus._data import Features, extend_schema, read_features, read_target
from prunus._data.cuts import read_cut, read_levels
from prunus._fitting.flow import fit_tree
from prunus._fitting.folds import NoFoldsError
from prunus._fitting.memory import MemorySource
from prunus._fitting.plan import Plan
from prunus._fitting.settings import Settings
from prunus._fitting.training import Training
from prunus._fitting.workers import Workers
from prunus.tree.conditions import edge_condition
from prunus.tree.nodes import Floats, Integers, Nodes, Stop
from prunus.tree.schema import MISSING, Column, Schema
from prunus.tree.table import Table
from prunus.tree.tree import Tree


@dataclass(frozen=True)
class Guide:
    """A node of a tree, with the data that passes through the tree."""

    plan: Plan
    settings: Settings
    tree: Tree
    position: int
    next_number: int
    data: Training
    leaves: Integers
    """The position of each row's leaf."""
    rows: Integers
    """The rows that reach the node."""

    @classmethod
    def at(
        cls,
        plan: Plan,
        tree: Tree,
        node: int,
        next_number: int,
        X: Any,
        y: Any,
        weights: Any,
        groups: Any,
    ) -> Guide:
        """Send the data down to a node."""
        position = tree.nodes.position(node)
        tree = replace(tree, schema=extend_schema(tree.schema, X))
        features = read_features(X, tree.schema)
        counted = plan.frequency_weights
        target = read_target(y, features.n_rows, tree.target, weights, frequency_weights=counted)
        rows = Training(features, target, X, y, groups, features.n_rows).with_weight()
        leaves = tree.router.leaves(rows.features.values, rows.features.n_rows)
        below = (position <= leaves) & (leaves < tree.nodes.end[position])
        if not below.any():
            raise ValueError(f"No row of X reaches node {node}.")
        settings = plan.settings(tree.nodes.rows[0])
        if position and settings.correction:
            priors = MemorySource(rows.features, rows.target, settings, Workers()).root_priors()
            settings = replace(settings, priors=priors)
        return cls(plan, settings, tree, position, next_number, rows, leaves, np.flatnonzero(below))

    def candidates(self) -> Table:
        """Every column's best split, in the order in which growth would prefer them."""
        stumps, too_small = self._stumps()
        names = self.tree.schema.names
        gain = np.array([self._gain(stump) for stump in stumps])
        log_p = np.array([stump.log_p[0] for stump in stumps])
        log_p += self._log_columns(stumps, too_small)
        rank = log_p if self.settings.correction else np.zeros(len(stumps))
        order = np.lexsort((-_rounded(gain), _rounded(rank), too_small, np.isnan(log_p)))
        log_p = np.minimum(log_p, 0)[order]
        return Table(
            {
                "feature": [names[j] for j in order],
                "condition": [self._condition(stumps[j]) for j in order],
                "gain": gain[order],
                "statistic": np.array([stumps[j].statistic[0] for j in order]),
                "p_value": np.exp(log_p),
                "log10_p": log_p / log(10),
                "too_small": too_small[order],
            }
        )

    def split(self, feature: Any, at: Any) -> Tree:
        """The tree with a forced split at the node."""
        j = self._column_position(feature)
        if at is None:
            stumps, too_small = self._stumps()
            log_p = np.minimum(stumps[j].log_p + self._log_columns(stumps, too_small)[j], 0)
            stump = replace(stumps[j], log_p=log_p)
        else:
            stump = self._stump_at(j, at)
        if len(stump) == 1:
            where = "" if at is None else f" at {at!r}"
            raise ValueError(
                f"Column {self.tree.schema.names[j]!r} cannot split this node{where}: its rows "
                "would all go one way, or already share one target."
            )
        stump = replace(
            stump,
            forced=np.array([True, False, False]),
            stop=np.where(stump.stop == Stop.MAX_DEPTH, Stop.MANUAL, stump.stop),
        )
        nodes = self._graft(self.tree.nodes, self.position, stump, self.next_number)
        return replace(self.tree, nodes=nodes)

    def grow(self) -> Tree:
        """The tree with a fitted branch in place of each leaf below the node."""
        nodes, settings, number = self.tree.nodes, self.settings, self.next_number
        for leaf in np.unique(self.leaves[self.rows])[::-1].tolist():  # a graft shifts later ones
            depth, leaves = settings.max_depth, settings.max_leaves
            remaining = replace(
                settings,
                max_depth=depth and max(depth - int(nodes.depth[leaf]), 0),
                max_leaves=leaves and max(leaves - len(nodes) // 2, 1),
            )
            rows = self.data.where(self.leaves == leaf)
            try:
                branch = fit_tree(self.plan, rows, settings=remaining).tree.nodes
            except NoFoldsError:  # one group or one period, so no split of it can be validated
                if len(rows.target.values) == len(self.rows):
                    raise
                continue
            nodes = self._graft(nodes, leaf, branch, number)
            number += len(branch) - 1
        return replace(self.tree, nodes=nodes)

    def _graft(self, nodes: Nodes, position: int, branch: Nodes, number: int) -> Nodes:
        # Below the root, other rows would leave the nodes above with totals that do not add up.
        spread = np.sqrt(nodes.variance[position])
        same = np.allclose(branch.value[0], nodes.value[position], 1e-9, 1e-9 * spread + 1e-12)
        if position and not (same and np.isclose(branch.rows[0], nodes.rows[position], 1e-9)):
            raise ValueError(
                f"The rows that reach node {nodes.number[position]} differ in number, target or "
                "weight from those that it was grown on. Pass the training X, y and sample_weight."
            )
        weight = branch.weight * (nodes.weight[position] / branch.weight[0] if position else 1)
        return nodes.grafted(position, replace(branch, weight=weight), number)

    def _column_position(self, feature: Any) -> int:
        names = self.tree.schema.names
        if is_whole(feature) and 0 <= feature < len(names):
            return int(feature)
        if isinstance(feature, str) and feature in names:
            return names.index(feature)
        raise ValueError(f"feature must be a column's name or position, not {feature!r}.")

    def _stump(self, j: int, column: Column, values: Any, min_leaf: float) -> Nodes:
        """The best single split of ``values``, recorded as a split on column ``j``."""
        settings = replace(self.settings, level=None, min_leaf=min_leaf, max_depth=1)
        settings = replace(settings, max_leaves=None, lookahead=0, priors=None)
        features = Features(Schema((column,), named=False), len(values), [values])
        # The whole column decides how it is searched and tested, as it did in the fit.
        source = MemorySource(features, self.data.target, settings, Workers())
        stump = source.grow_on(self.rows, self.data.target.weights, source.workers)
        return replace(stump, feature=np.where(stump.is_leaf, -1, j))

    def _stumps(self) -> tuple[list[Nodes], Any]:
        stumps, too_small = [], []
        for j, column in enumerate(self.tree.schema.columns):
            values = self.data.features.column(j)
            allowed = self._stump(j, column, values, self.settings.min_leaf)
            stumps.append(allowed if len(allowed) > 1 else self._stump(j, column, values, 1))
            too_small.append(len(stumps[-1]) > len(allowed))
        return stumps, np.array(too_small)

    def _log_columns(self, stumps: list[Nodes], too_small: Any) -> Floats:
        """What the search over columns adds to each one's log p-value."""
        if not self.settings.correction:
            return np.zeros(len(stumps))
        priors = np.array(self.settings.priors or [1] * len(stumps))
        tested = np.array([len(stump) > 1 for stump in stumps]) & ~too_small
        return np.asarray(np.log(np.maximum(priors @ tested / priors, 1)))

    def _stump_at(self, j: int, at: Any) -> Nodes:
        """The split that the user describes. Gaps go to the side where they fit better."""
        column, values = self.tree.schema.columns[j], self.data.features.column(j)
        gaps = values == MISSING if column.has_levels else np.isnan(values)
        has_gaps = gaps[self.rows].any()
        cut, listed = np.nan, np.empty(0, np.int32)
        if column.kind == "category":
            listed = read_levels(at, column)
            right = np.isin(values, listed)
        else:
            cut = read_cut(at, column)
            right = values.astype(np.float64) > cut
        divides = right[self.rows].any() and not (right | gaps)[self.rows].all()
        sides = [right, right | gaps] if has_gaps and divides else [right]
        stumps = [self._stump(j, Column("", "boolean"), side, 1) for side in sides]
        best = int(np.argmax([self._gain(stump) for stump in stumps]))
        stump = stumps[best]
        if len(stump) == 1:
            return stump
        return replace(
            stump,
            cut=np.array([cut, np.nan, np.nan]),
            missing_left=np.array([best == 0, False, False]) if has_gaps else stump.missing_left,
            level_count=np.array([len(listed), 0, 0]),
            levels=listed,
        )

    def _gain(self, stump: Nodes) -> float:
        impurity = self.tree.target.impurity(stump)
        gain = (impurity[0] - impurity[1:]) @ stump.weight[1:] / stump.weight[0]
        return max(float(gain), 0.0) / self.tree.target.gain_unit

    def _condition(self, stump: Nodes) -> str | None:
        return edge_condition(replace(self.tree, nodes=stump), 1) if len(stump) > 1 else None


def _rounded(values: Any) -> Any:
    """So that columns which differ only by rounding keep their order, as they do in growth."""
    return np.round(values / (np.abs(np.nan_to_num(values)).max() or 1), 11)
