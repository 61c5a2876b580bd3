"""Bottom-up significance pruning."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prunus._checks import expect, is_number
from prunus._engine.predict import walks
from prunus.pruning._base import Evidence, Pruned, Pruner, Trial
from prunus.tree.target import TargetKind
from prunus.tree.tree import Tree


class Significance(Pruner):
    """Keep a split if it, or any split below it, is significant.

    Parameters
    ----------
    level : float
        The chance of keeping any split when the target is pure noise. It is shared among the
        splits of the grown tree in proportion to their rows.
    """

    def __init__(self, level: float = 0.01):
        self.level = level

    def _check(self, kind: TargetKind) -> Evidence:
        level = self.level
        expect(is_number(level) and 0 < level <= 1, "level", level, "above 0 and at most 1")
        return Evidence.NONE

    def _prune(self, tree: Tree, trials: Sequence[Trial], tune_smoothing: bool) -> Pruned:
        nodes, inner = tree.nodes, ~tree.nodes.is_leaf
        share = nodes.rows / (nodes.rows[inner].sum() or 1)
        significant = inner & (nodes.log_p <= np.log(self.level * share))
        collapse = walks.sum_upward(nodes.parent, significant) == 0
        return Pruned(replace(tree, nodes=nodes.collapsed(collapse)))
