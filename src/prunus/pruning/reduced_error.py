"""Reduced-error pruning."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from prunus._engine.predict.weakest_link import worth_collapsing
from prunus._fitting.held_out import Trial
from prunus.pruning._base import Evidence, Pruned, Pruner
from prunus.pruning._losses import held_out_loss
from prunus.tree.tree import Tree


class ReducedError(Pruner):
    """Bottom up, keep a branch only if it does better than a leaf on held-out rows.

    It counts errors, priced by the estimator's ``costs``, or squared error. With no validation
    set, the tree is grown on the training rows of the last split of ``cv`` and pruned on that
    split's test rows; then both sets are counted in the nodes that remain.
    """

    def _check(self, classify: bool) -> Evidence:
        return Evidence.HOLDOUT

    def _prune(self, tree: Tree, trials: Sequence[Trial], tune_smoothing: bool) -> Pruned:
        if not trials:  # a single row leaves none to hold out
            return Pruned(tree)
        loss = held_out_loss(
            replace(tree, nodes=trials[0].nodes),
            trials[0].held_out,
            "squared_error" if tree.target.classes is None else "error",
        )
        collapse = worth_collapsing(tree.nodes.right, loss, 1e-12 * loss[0])
        return Pruned(replace(tree, nodes=tree.nodes.collapsed(collapse)))
