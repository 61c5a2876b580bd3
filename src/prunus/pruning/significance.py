"""Pruning by the tests of the splits, with no rows held out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import log

import numpy as np

from prunus._checks import expect, is_number
from prunus._engine.predict import walks
from prunus._engine.predict.weakest_link import worth_collapsing
from prunus.pruning._base import ROOT_LEVEL, Holdout, Pruned, Pruner, Trial
from prunus.pruning._path import Path, node_losses
from prunus.tree.nodes import Floats, Mask, Nodes
from prunus.tree.target import TargetKind, credibility
from prunus.tree.tree import Tree

# So many leaves are easy to read, and need only be significant.
_FREE_LEAVES = 16
# Past those, each e-fold of leaves must remove this share of the root's loss, times -log(level).
_PRICE = 0.0025
# Of the root's loss. A split that gained nothing would be on no tree of the path.
_LEAST_GAIN = 1e-10


class Significance(Pruner):
    """Keep the branches that are significant, for as long as more leaves pay.

    Parameters
    ----------
    level : float
        A branch stays if the geometric mean of its splits' p-values is below this, so strong
        splits can pay for a weak one above them. For the root it is at most 0.01. A higher
        level also asks less of each further leaf: 0.5 gives a larger, slightly more accurate tree.
    """

    _keeps_grown = True

    def __init__(self, level: float = 0.05):
        self.level = level

    def _check(self, kind: TargetKind) -> Holdout:
        level = self.level
        expect(is_number(level) and 0 < level <= 1, "level", level, "above 0 and at most 1")
        return "none"

    def _prune(self, tree: Tree, trials: Sequence[Trial]) -> Pruned:
        tree = replace(tree, nodes=tree.nodes.collapsed(self._unpaid(tree.nodes)))
        if tree.n_leaves <= _FREE_LEAVES:
            return Pruned(tree)
        loss, expected, gain = _expectations(tree)
        path, price = Path.by_gain(tree, loss, gain), -log(self.level) * _PRICE * loss[0]
        size = np.log(np.maximum(path.n_leaves(), _FREE_LEAVES))
        return Pruned(path.tree_at(int(np.argmin(path.over_leaves(expected) + price * size))))

    def _path(self, tree: Tree) -> Path:
        """The branches that are not significant go first, whatever they might gain."""
        (loss, expected, gain), unpaid = _expectations(tree), self._unpaid(tree.nodes)
        paid = tree.nodes.survivors(unpaid) & ~unpaid
        least = Path.by_gain(tree, loss, gain * paid).alphas[1:].min(initial=np.inf)
        most = gain[~paid].max(initial=0)
        if 2 * most > least:
            gain = np.where(paid, gain, gain * (least / most / 2))
        path = Path.by_gain(tree, loss, gain)
        return path if tree.nodes.are_refitted else replace(path, expected=expected)

    def _unpaid(self, nodes: Nodes) -> Mask:
        """Each split earns its evidence and costs -log(level). Mark the branches that lose."""
        surplus = nodes.evidence + log(self.level)
        surplus[0] += log(min(ROOT_LEVEL / self.level, 1))
        forgone = walks.sum_upward(nodes.parent, surplus * ~nodes.is_leaf)
        return worth_collapsing(nodes.right, forgone, 0.0)


def _expectations(tree: Tree) -> tuple[Floats, Floats, Floats]:
    """Each node's training loss; and on new rows, its loss and the gain of its split."""
    nodes, loss = tree.nodes, node_losses(tree, tree.target.scoring.losses[0])
    # A gain is the square of a step, of which only a share holds.
    share = np.minimum(*nodes.of_children(credibility(tree.target, nodes, "auto")))
    gain = np.maximum(nodes.gains(loss) * share**2, _LEAST_GAIN * (loss[0] or 1)) * ~nodes.is_leaf
    # Over the leaves of any subtree, these add up to the root's loss less the gains.
    forgone = walks.sum_upward(nodes.parent, gain)
    return loss, forgone + (loss[0] - forgone[0]) * (nodes.weight / nodes.weight[0]), gain
