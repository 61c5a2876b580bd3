"""The nested sequence of trees that weakest-link pruning gives."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from prunus._engine.predict import walks
from prunus._engine.predict.weakest_link import find_steps
from prunus.tree.nodes import Floats, Integers
from prunus.tree.table import Table
from prunus.tree.tree import Tree

# Alphas this close are one tie that rounding has pulled apart.
_RELATIVE_TIE = 1e-9
_SHARE_OF_ROOT_LOSS = 1e-14


@dataclass(frozen=True)
class Path:
    """Step ``i`` is the smallest tree of least cost from ``alphas[i]`` up to the next alpha."""

    tree: Tree
    loss: Floats
    alphas: Floats
    first_step: Integers
    """The step at which each node becomes a leaf, or vanishes."""
    last_step: Integers
    """One past the last step at which each node is a leaf."""

    @classmethod
    def of(cls, tree: Tree, loss_name: str) -> Path:
        """The path from a grown tree to its root."""
        share = tree.nodes.weight / tree.nodes.weight[0]
        loss = tree.target.training_loss(tree.nodes, loss_name) * share
        steps = find_steps(tree.nodes, loss, _RELATIVE_TIE, _SHARE_OF_ROOT_LOSS * loss[0])
        return cls(tree, loss, *steps)

    def over_leaves(self, amounts: Floats) -> Floats:
        """For each step, the sum over its leaves of an amount, or of each row of amounts."""
        rows = amounts.reshape(-1, amounts.shape[-1])
        sums = walks.sum_by_step(self.first_step, self.last_step, rows, len(self.alphas))
        return sums.reshape(*amounts.shape[:-1], -1)

    def n_leaves(self) -> Integers:
        """The leaves of each step."""
        return self.over_leaves(np.ones(len(self.loss))).astype(np.int64)

    def step_at(self, alpha: Floats | float) -> Integers:
        """The step that is best at each alpha."""
        nudged = alpha * (1 + _RELATIVE_TIE / 2)
        return np.asarray(self.alphas[1:].searchsorted(nudged, side="right"))

    def splits_with(self, significance: Floats | float) -> Integers:
        """For each step, the splits of its tree that forward pruning at this level would keep."""
        nodes = self.tree.nodes
        stops = nodes.is_leaf | ~(nodes.log_p <= np.log(significance))
        kept = nodes.survivors(stops) & ~stops
        gone = np.bincount(self.first_step[kept], minlength=len(self.alphas)).cumsum()
        return np.asarray(gone[-1] - gone)

    def tree_at(self, step: int) -> Tree:
        """The tree of one step."""
        return replace(self.tree, nodes=self.tree.nodes.collapsed(self.first_step <= step))

    def table(self, chosen: int, loss: Floats | None = None, se: Floats | None = None) -> Table:
        """What users see as ``pruning_path_``."""
        unknown = np.full(len(self.alphas), np.nan)
        return Table(
            {
                "alpha": self.alphas,
                "leaves": self.n_leaves(),
                "train_loss": self.over_leaves(self.loss).clip(0),
                "validation_loss": unknown if loss is None else loss,
                "validation_se": unknown if se is None else se,
                "chosen": np.arange(len(self.alphas)) == chosen,
            }
        )
