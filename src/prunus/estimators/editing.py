"""The methods that return a changed copy of a fitted model."""

from __future__ import annotations

from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from prunus._checks import expect, is_number, is_whole
from prunus.estimators import guiding
from prunus.tree.nodes import Stop
from prunus.tree.table import Table
from prunus.tree.tree import Tree

if TYPE_CHECKING:
    from prunus.estimators.parameters import Plan
    from prunus.pruning import CostComplexity
    from prunus.pruning._path import Path


class EditingMixin:
    """Each edit leaves this model as it is. Nodes that remain keep their numbers."""

    if TYPE_CHECKING:
        _grown: Tree
        _path: Table | None
        _next_number: int
        _pruner: CostComplexity
        _criterion: str
        pruning: Any

        def _plan(self) -> Plan: ...
        def _fitted_tree(self) -> Tree: ...
        def _weakest_links(self) -> Path: ...
        def _adopt(self, tree: Tree, path: Table | None, grown: Tree | None = None) -> None: ...

    def prune(self, n_leaves: int | None = None, alpha: float | None = None) -> Self:
        """Another tree of ``pruning_path_``, without refitting. Give one of the parameters.

        Parameters
        ----------
        n_leaves : int, optional
            Take the largest tree with at most this many leaves.
        alpha : float, optional
            Take the tree of least cost at this price for a leaf.
        """
        self._fitted_tree()
        if (n_leaves is None) == (alpha is None):
            raise ValueError("Give prune either n_leaves or alpha.")
        path = self._weakest_links()
        table = path.table(chosen=0) if self._path is None else self._path
        leaves = np.asarray(table["leaves"])
        if n_leaves is not None:
            expect(is_whole(n_leaves) and n_leaves >= 1, "n_leaves", n_leaves, "at least 1")
            row = int(np.argmax(leaves <= n_leaves))
        elif alpha is not None:
            expect(is_number(alpha) and alpha >= 0, "alpha", alpha, "a number of at least 0")
            row = int(replace(path, alphas=np.asarray(table["alpha"])).step_at(alpha))
        if leaves[row] > self._grown.n_leaves:
            raise ValueError(
                f"A loaded model prunes only downward: it has {self._grown.n_leaves} leaves, and "
                f"the tree of {leaves[row]} was not saved. Fit again to get it."
            )
        tree = path.tree_at(int(np.argmax(path.over_leaves(None) <= leaves[row])))
        chosen = np.arange(len(leaves)) == row
        return self._with(tree, Table({**table, "chosen": chosen}), self._grown)

    def collapse(self, node: int) -> Self:
        """Make a node a leaf."""
        tree = self._fitted_tree()
        marked = np.arange(len(tree)) == tree.nodes.position(node)
        return self._with(replace(tree, nodes=tree.nodes.collapsed(marked, Stop.MANUAL)))

    def candidates(self, node: int, X: Any, y: Any, *, sample_weight: Any = None) -> Table:
        """Every column's best split of the rows that reach a node, best first.

        ``gain`` is the fall in impurity for each of those rows, in bits for entropy.
        ``too_small`` marks a column that can only be split by breaking ``min_samples_leaf``.
        """
        return self._guide(node, X, y, sample_weight).candidates()

    def split(
        self,
        node: int,
        feature: str | int,
        X: Any,
        y: Any,
        at: Any = None,
        *,
        sample_weight: Any = None,
    ) -> Self:
        """Force a split, in place of whatever lies below the node.

        Parameters
        ----------
        node : int
            The node's number.
        feature : str or int
            The column's name or position.
        X, y, sample_weight
            The training data.
        at : optional
            The greatest value, date or ordered level that goes left; or, for a category, the
            level or levels that go right. By default, the column's best split.
        """
        return self._with(self._guide(node, X, y, sample_weight).split(feature, at))

    def grow(
        self, node: int, X: Any, y: Any, *, sample_weight: Any = None, groups: Any = None
    ) -> Self:
        """Continue from every leaf at or below a node, as ``fit`` would on that leaf's rows.

        ``X``, ``y``, ``sample_weight`` and ``groups`` are the training data.
        """
        return self._with(self._guide(node, X, y, sample_weight, groups).grow())

    def _guide(self, node: int, X: Any, y: Any, weights: Any, groups: Any = None) -> guiding.Guide:
        tree = self._fitted_tree()
        return guiding.Guide.at(self._plan(), tree, node, self._next_number, X, y, weights, groups)

    def _with(self, tree: Tree, path: Table | None = None, grown: Tree | None = None) -> Self:
        edited = copy(self)
        edited._adopt(tree, path, grown)
        edited.pruning = copy(self.pruning)
        edited._pruner, edited._criterion = self._pruner, self._criterion
        edited._next_number = max(edited._next_number, self._next_number)
        return edited
