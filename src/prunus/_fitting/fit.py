"""The whole state of a fitted model, and the edits that need no rows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from prunus._checks import expect, is_number, is_whole
from prunus._planning.plan import Plan
from prunus.pruning import CostComplexity
from prunus.pruning._path import Path
from prunus.tree.nodes import Stop
from prunus.tree.table import Table
from prunus.tree.tree import Tree

HELD_OUT = "Held-out"
"""Starts the notes on how many leaves held-out rows supported, which an edit outdates."""


@dataclass(frozen=True)
class Fit:
    """The tree that users see, and the larger one that its pruning path starts from."""

    plan: Plan
    tree: Tree
    grown: Tree
    path: Table | None = None
    """The path's table, if held-out rows or a file gave one."""
    numbers_used: int = 0
    """By earlier trees, before an edit. A node's number is never given to another."""

    @property
    def next_number(self) -> int:
        """The first node number that has never been used."""
        return max(self.numbers_used, int(self.grown.nodes.number.max()) + 1)

    @property
    def pruning_path(self) -> Table:
        """The weakest-link sequence, with the visible tree marked."""
        table = self._weakest_links().table() if self.path is None else self.path
        return Table({**table, "chosen": table["leaves"] == self.tree.n_leaves})

    @property
    def se_rule(self) -> float | None:
        """The rule that chose the tree, if held-out rows did."""
        pruner = self.plan.pruner
        return (
            pruner._errors
            if is_validated(self.path) and isinstance(pruner, CostComplexity)
            else None
        )

    def pruned(self, n_leaves: int | None, alpha: float | None) -> Fit:
        """Another tree of the path."""
        if (n_leaves is None) == (alpha is None):
            raise ValueError("Give prune either n_leaves or alpha.")
        path, table = self._weakest_links(), self.pruning_path
        leaves = np.asarray(table["leaves"])
        if n_leaves is not None:
            expect(is_whole(n_leaves) and n_leaves >= 1, "n_leaves", n_leaves, "at least 1")
            row = int(np.argmax(leaves <= n_leaves))
        elif alpha is not None:
            expect(is_number(alpha) and alpha >= 0, "alpha", alpha, "a number of at least 0")
            row = int(replace(path, alphas=np.asarray(table["alpha"])).step_at(alpha))
        if leaves[row] > self.grown.n_leaves:
            raise ValueError(
                f"A loaded model prunes only downward: it has {self.grown.n_leaves} leaves, and "
                f"the tree of {leaves[row]} was not saved. Fit again to get it."
            )
        step = int(np.argmax(path.n_leaves() <= leaves[row]))
        return replace(self, tree=_unjudged(path.tree_at(step)), path=table)

    def collapsed(self, node: int) -> Fit:
        """With a node made a leaf."""
        nodes = self.tree.nodes
        marked = np.arange(len(nodes)) == nodes.position(node)
        return self.edited(replace(self.tree, nodes=nodes.collapsed(marked, Stop.MANUAL)))

    def edited(self, tree: Tree, plan: Plan | None = None) -> Fit:
        """With another tree, from which the path starts anew, and the ``plan`` that made it."""
        tree = _unjudged(tree)
        return Fit(plan or self.plan, tree, tree, None, self.next_number)

    def _weakest_links(self) -> Path:
        return (self.plan.pruner or CostComplexity())._path(self.grown)


def _unjudged(tree: Tree) -> Tree:
    return replace(tree, notes=tuple(note for note in tree.notes if not note.startswith(HELD_OUT)))


def is_validated(path: Table | None) -> bool:
    """Whether held-out rows judged the trees of a path."""
    return path is not None and not np.isnan(path["validation_loss"]).all()
