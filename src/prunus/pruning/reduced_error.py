"""Reduced-error pruning."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from prunus._engine.predict.weakest_link import worth_collapsing
from prunus.pruning._base import Holdout, Pruned, Pruner, Trial
from prunus.tree.target import TargetKind
from prunus.tree.tree import Tree


class ReducedError(Pruner):
    """Bottom up, keep a branch only if it does better than a leaf on held-out rows.

    It counts errors, priced by the estimator's ``costs``, or squared error. With no validation
    set, the tree is grown on the training rows of the last split of ``cv`` and pruned on that
    split's test rows; then both sets are counted in the nodes that remain.
    """

    def _check(self, kind: TargetKind) -> Holdout:
        return "last"

    def _loss(self, kind: TargetKind) -> str:
        return kind.scoring.losses[-1]

    def _prune(self, tree: Tree, trials: Sequence[Trial]) -> Pruned:
        if not trials:  # a single row leaves none to hold out
            return Pruned(tree)
        kind, (trial,) = tree.target, trials
        estimate = replace(tree, nodes=trial.nodes).estimate
        loss = kind.scoring.held_out_loss(trial.nodes, estimate, trial.held_out, self._loss(kind))
        collapse = worth_collapsing(tree.nodes.right, loss, 1e-12 * loss[0])
        return Pruned(replace(tree, nodes=tree.nodes.collapsed(collapse)))
