"""The nested sequence of trees that weakest-link pruning gives."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from prunus._engine.predict import walks
from prunus._engine.predict.weakest_link import find_steps
from prunus.tree.nodes import Floats, Integers, Stop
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
    expected: Floats | None = None
    """As ``loss``, but what the tests of the splits lead one to expect on new rows."""

    @classmethod
    def of(cls, tree: Tree, loss_name: str) -> Path:
        """The path from a grown tree to its root. Of many levels, only the reliable gain counts."""
        loss = node_losses(tree, loss_name)
        return cls.by_gain(tree, loss, tree.nodes.gains(loss) * tree.nodes.reliability**2)

    @classmethod
    def by_gain(cls, tree: Tree, loss: Floats, gain: Floats) -> Path:
        """The path on which each split is worth its ``gain``."""
        tie = _SHARE_OF_ROOT_LOSS * abs(loss[0])
        return cls(tree, loss, *find_steps(tree.nodes.right, gain, _RELATIVE_TIE, tie))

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

    def tree_at(self, step: int, reason: Stop = Stop.PRUNED) -> Tree:
        """The tree of one step."""
        return replace(self.tree, nodes=self.tree.nodes.collapsed(self.first_step <= step, reason))

    def table(self, loss: Floats | None = None, se: Floats | None = None) -> Table:
        """What users see as ``pruning_path_``, before a tree is marked as chosen."""
        unknown = np.full(len(self.alphas), np.nan)
        expected = unknown if self.expected is None else self.over_leaves(self.expected).clip(0)
        return Table(
            {
                "alpha": self.alphas,
                "leaves": self.n_leaves(),
                "train_loss": self.over_leaves(self.loss).clip(0),
                "expected_loss": expected,
                "validation_loss": unknown if loss is None else loss,
                "validation_se": unknown if se is None else se,
            }
        )


def node_losses(tree: Tree, loss_name: str) -> Floats:
    """What each node would add to the mean training loss as a leaf."""
    nodes = tree.nodes
    share: Floats = nodes.weight / nodes.weight[0]
    return tree.target.scoring.training_loss(nodes, loss_name) * share
